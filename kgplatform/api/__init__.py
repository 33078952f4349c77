"""The public API. Each command is a method of `Database` or `Graph`.

A method imports the heavy libraries that only it needs, so that the others start quickly.
"""

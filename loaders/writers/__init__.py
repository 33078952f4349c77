"""The formats that can be written. Each `write` returns sentences on what it left out."""

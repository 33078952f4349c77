"""Linking."""

PARTS: dict = {}

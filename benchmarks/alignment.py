"""Alignment."""

PARTS: dict = {}

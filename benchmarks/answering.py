"""Answering."""

PARTS: dict = {}

"""Keep users' names apart from ours, in a way that can be undone."""

from collections.abc import Container


def escape(name: str, reserved: Container[str]) -> str:
    """`id` becomes `id_`, and so `id_` becomes `id__`. Other names stay as they are."""
    return name + "_" if name in reserved or name.rstrip("_") in reserved else name


def unescape(name: str, reserved: Container[str]) -> str:
    return name.removesuffix("_") if name.rstrip("_") in reserved else name

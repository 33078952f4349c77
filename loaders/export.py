"""Write `Contents` to a file, whole or not at all."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.contents import Contents
from kgplatform.loaders.writers import benchmark, ntriples, parquet, tsv

WRITERS: dict[str, Callable[[Contents, Path], list[str]]] = {
    "tsv": tsv.write,
    "parquet": parquet.write,
    "ntriples": ntriples.write,
    "benchmark": benchmark.write,
}
SUFFIXES = {".tsv": "tsv", ".txt": "tsv", ".parquet": "parquet", ".nt": "ntriples", "": "benchmark"}


def export(contents: Contents, path: Path, format: str | None = None) -> list[str]:
    """Write in the format given, or else the suffix's, and say what that format left out."""
    format = format or SUFFIXES.get(path.suffix.lower())
    if format not in WRITERS:
        raise KGPlatformError(
            f"Cannot tell how to write {path}. End its name with .tsv, .parquet or .nt, name a "
            f"folder for a benchmark, or give --format: {', '.join(WRITERS)}."
        )
    path = path.expanduser().resolve()
    is_folder = format == "benchmark"
    if is_folder and path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise KGPlatformError(f"{path} is in the way. A benchmark needs a new or empty folder.")
    if not is_folder and path.exists() and not path.is_file():
        raise KGPlatformError(f"{path} is not a file. Name a file to write.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
            partial = Path(folder, path.name)
            left_out = WRITERS[format](contents, partial)
            partial.replace(path)
    except OSError as error:
        raise KGPlatformError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
    return left_out

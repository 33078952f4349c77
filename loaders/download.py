"""Fetch a file whole or not at all."""

import hashlib
import http.client
import tempfile
import urllib.request
from collections.abc import Callable
from pathlib import Path

from kgplatform.errors import KGPlatformError

TIMEOUT_SECONDS = 60


def download(
    url: str,
    target: Path,
    sha256: str | None = None,
    advance: Callable[[int], object] = lambda _: None,
) -> Path:
    """Save `url` as `target`, which appears only once it is complete and matches `sha256`.

    `advance` is told the size of each piece that arrives.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        partial = Path(folder, target.name)
        digest = hashlib.sha256()
        try:
            with (
                urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response,
                partial.open("wb") as file,
            ):
                while piece := response.read(1 << 18):
                    file.write(piece)
                    digest.update(piece)
                    advance(len(piece))
                if file.tell() != int(response.headers.get("Content-Length", file.tell())):
                    raise ConnectionError("the transfer was cut short")
        except (OSError, http.client.HTTPException) as error:
            raise KGPlatformError(
                f"Could not download {url}: {error}. Check the network and try again."
            ) from error
        if sha256 and digest.hexdigest() != sha256:
            raise KGPlatformError(
                f"{url} does not match its checksum, so it was discarded. Try again; "
                "if it repeats, the file was changed at its source or on the way."
            )
        partial.replace(target)
    return target

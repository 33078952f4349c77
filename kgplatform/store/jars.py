"""Neo4j's own jars, fetched once into the cache. They are GPL, so they are never bundled."""

from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from kgplatform import progress, settings
from kgplatform.loaders.download import download


class Jar(NamedTuple):
    sha256: str
    location: str
    """Its path within a Maven repository."""

    @property
    def path(self) -> Path:
        return settings.cache() / "jars" / self.location


def pinned() -> list[Jar]:
    jars = []
    for line in files(__package__).joinpath("jars.txt").read_text().splitlines():
        if not line.startswith("#"):
            sha256, coordinates = line.split()
            group, artifact, version, *classifier = coordinates.split(":")
            file = "-".join([artifact, version, *classifier]) + ".jar"
            jars.append(Jar(sha256, "/".join([*group.split("."), artifact, version, file])))
    return jars


def class_path() -> list[Path]:
    """Every jar's place in the cache, after fetching those that are not there yet."""
    jars = pinned()
    if missing := [jar for jar in jars if not jar.path.exists()]:
        from jgo.constants import MAVEN_CENTRAL_URL  # slow to import, and needed once

        progress.log.info("Fetching Neo4j Community into %s (once).", settings.cache())
        with progress.bar("Neo4j", len(missing), "jar") as bar, ThreadPoolExecutor(8) as pool:
            for _ in pool.map(
                lambda jar: download(f"{MAVEN_CENTRAL_URL}/{jar.location}", jar.path, jar.sha256),
                missing,
            ):
                bar.update()
    return [jar.path for jar in jars]

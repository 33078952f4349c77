"""The models by name, and a trained one on disk."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import msgspec
import torch

from kgplatform.errors import KGPlatformError
from kgplatform.generation.ccm import CCM
from kgplatform.generation.graphwriter import GraphWriter
from kgplatform.generation.mhpgm import MHPGM
from kgplatform.generation.writer import Shape, Writer
from kgplatform.learning.runs import Arrays, Run, pack, unpack

WRITERS: dict[str, type[Writer]] = {"graphwriter": GraphWriter, "ccm": CCM, "mhpgm": MHPGM}


def parts(writer: Writer) -> dict[str, Arrays]:
    weights = {name: part.cpu().numpy() for name, part in writer.state_dict().items()}
    return {"weights": weights, "shape": {"shape": pack(asdict(writer.shape))}}


def load(run: Run, device: torch.device) -> Writer:
    """It is read once, unless the folder has been written again."""
    return _load(run.folder.resolve(), (run.folder / "run.json").stat().st_mtime_ns, device)


@lru_cache(4)
def _load(folder: Path, written: int, device: torch.device) -> Writer:
    run = Run.open(folder)
    try:
        shape = msgspec.convert(unpack(run.read("shape")["shape"]), Shape)
        with torch.random.fork_rng([]):  # Reading a model must not use up the caller's randomness.
            writer = WRITERS[run.model](shape)
        writer.load_state_dict({n: torch.tensor(array) for n, array in run.read("weights").items()})
    except (KeyError, RuntimeError, msgspec.ValidationError) as error:
        raise KGPlatformError(
            f"The files in {folder} are not of one model. Train again."
        ) from error
    return writer.to(device)

"""A data frame as a CSV file that a spreadsheet opens safely."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from kgplatform.loaders.spreadsheet import defuse


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    texts = frame.select_dtypes(exclude="number").columns
    safe = {name: defuse(pa.array(frame[name], pa.string())).to_pylist() for name in texts}
    # Excel reads a file as UTF-8 only if it has a byte-order mark.
    frame.assign(**safe).to_csv(path, index=False, encoding="utf-8-sig")

"""Cells written so that a spreadsheet shows them as text and never runs them."""

import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.loaders.arrays import some

SPACE = r"[\s\v\x1c-\x1f\x85\pZ]"
"""What a reader trims from a cell that is not quoted."""


def defuse(column: pa.Array) -> pa.Array:
    """Put an apostrophe before whatever would be taken for a formula."""
    is_number = pc.match_substring_regex(column, r"^[+-]\d[\d.]*$")
    return pc.if_else(is_number, column, pc.replace_substring_regex(column, r"^('*[=+@-])", r"'\1"))


def restore(column: pa.Array) -> pa.Array:
    """Undo `defuse`."""
    if not some(pc.starts_with(column, "'")):
        return column
    return pc.replace_substring_regex(column, r"^'('*[=+@-])", r"\1")


def quote(column: pa.Array) -> pa.Array:
    """Quote the cells that a tab-separated line could not otherwise hold."""
    special = pc.match_substring_regex(column, rf'["\t\r\n]|^{SPACE}|{SPACE}$')
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(column, '"', '""'), '"', "")
    return pc.if_else(special, quoted, column)


def joined(columns: list[pa.Array], separator: str = "\t") -> bytes:
    """Columns of text as lines, with an empty cell for a null."""
    lines = pc.binary_join_element_wise(*columns, separator, null_handling="replace")
    return "".join(f"{line}\n" for line in lines.to_pylist()).encode()

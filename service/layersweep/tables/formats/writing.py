"""CSV that a spreadsheet opens without running any of it."""

import codecs
from collections.abc import Iterable
from typing import IO

import polars as pl

_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
# A spreadsheet shows a number, or a label like + or --, and computes nothing.
_HARMLESS = r"^(?:[-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]+)$"


def write_csv(frames: pl.DataFrame | Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Write frames of the same columns as one UTF-8 table."""
    for index, frame in enumerate([frames] if isinstance(frames, pl.DataFrame) else frames):
        lines = _lines(pl.DataFrame([_defuse(cells) for cells in frame]))
        if index == 0:
            names = _defuse(pl.Series(frame.columns, dtype=pl.String))
            lines = _lines(names.to_frame().transpose()) + lines
            # Excel needs the mark to show other letters whole. Some programs trip over it.
            file.write(b"" if lines.isascii() else codecs.BOM_UTF8)
        file.write(lines)


def _lines(frame: pl.DataFrame) -> bytes:
    return frame.write_csv(include_header=False).encode()


def _defuse(cells: pl.Series) -> pl.Series:
    """Put an apostrophe, the spreadsheets' sign of text, before what would be a formula."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return text.str.replace("^", "'").zip_with(is_formula, text) if is_formula.any() else text

"""CSV that a spreadsheet opens without running any of it."""

import codecs
import shutil
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

import polars as pl

_HELD_IN_MEMORY = 2**24
_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
# A spreadsheet shows a number, or a label like + or --, and computes nothing.
_HARMLESS = r"^(?:[-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]+)$"


def write_csv(frames: pl.DataFrame | Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Write frames of the same columns as one UTF-8 table."""
    pieces = _pieces([frames] if isinstance(frames, pl.DataFrame) else frames)
    # Excel needs a byte-order mark to show other letters whole, and some programs trip over it.
    # So the text is held back until that is known, unless a pipe is waiting for it.
    with SpooledTemporaryFile(_HELD_IN_MEMORY) as held:
        for piece in pieces:
            held.write(piece)
            if not piece.isascii():
                file.write(codecs.BOM_UTF8)
                break
            if not file.seekable():
                break
        held.seek(0)
        shutil.copyfileobj(held, file)
    file.writelines(pieces)
    file.flush()  # A closed pipe must show now, and not as Python exits.


def _pieces(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for index, frame in enumerate(frames):
        names = _defuse(pl.Series(frame.columns, dtype=pl.String))
        header = b"" if index else _lines(names.to_frame().transpose())
        yield header + _lines(pl.DataFrame([_defuse(cells) for cells in frame]))


def _lines(frame: pl.DataFrame) -> bytes:
    return frame.write_csv(include_header=False).encode()


def _defuse(cells: pl.Series) -> pl.Series:
    """Put an apostrophe, the spreadsheets' sign of text, before what would be a formula."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return text.str.replace("^", "'").zip_with(is_formula, text) if is_formula.any() else text

"""Cells as text: tidying them, and telling which are missing."""

import re
import unicodedata
from collections.abc import Collection

import polars as pl

MISSING_MARKERS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "<null>", "\\N", "NaT"}
    | {"#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}
)
"""Missing in any column."""

ABSENCE_WORDS = frozenset({"none", "unknown", "missing"})
GAP_MARKERS = (
    frozenset(marker.lower() for marker in MISSING_MARKERS)
    | {".", "..", "...", "-", "--", "---", "–", "—", "*", "n.a.", "n.a", "nd", "n.d.", "n/d"}
    | ABSENCE_WORDS
)
"""Missing among numbers or dates, in any letter case. Among other text they may be values."""

VALUE = r"[-+−－(<>]?[$€£]?[.,]?\d[-+\d.,．，:/ \xa0'%€)eETZ]*|[-+]?[Ii]nf"
"""What looks like a number or a date, as a name seldom does."""

_VALUE = re.compile(VALUE)
_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
_PADDING = " \t\r\n\0\xa0\ufeff\u200b\u2009\u202f\u3000"


def strip(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars(_PADDING)


def narrow(text: pl.Series) -> pl.Series:
    """With full-width digits and signs, as East Asian keyboards type them, made plain."""
    return text.str.replace_many(_FULL_WIDTH) if text.str.contains("[！-～]").any() else text


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def is_present(cell: str) -> bool:
    return cell.lower() not in GAP_MARKERS


def tidy_text(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    """Cells of any type as text without padding, and null where they are one of `missing`."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    # Most columns repeat a few values, and few of those change.
    text = cells.cast(pl.String)
    distinct = text.unique().drop_nulls()
    tidied = strip(distinct).str.normalize("NFC")
    tidied = tidied.set(tidied.is_in(["", *missing]), None)
    changed = tidied.ne_missing(distinct)
    return text.replace(distinct.filter(changed), tidied.filter(changed)) if changed.any() else text


def tidy_cell(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip(_PADDING))


def is_gap(text: pl.Series, missing: Collection[str]) -> pl.Series:
    """Which of these stripped cells stand for no value in a column of numbers or dates."""
    marked = text.str.to_lowercase().is_in(list(GAP_MARKERS)) | text.is_in(list(missing))
    return marked.fill_null(True)


def is_blank(cells: pl.Series) -> bool:
    return not any((strip(part) != "").any() for part in (cells.head(10), cells))


def filled_span(columns: list[pl.Series]) -> range:
    """From the first column that holds anything to the last."""
    indices = range(len(columns))
    first = next((index for index in indices if not is_blank(columns[index])), 0)
    last = next((index for index in reversed(indices) if not is_blank(columns[index])), -1)
    return range(first, last + 1)

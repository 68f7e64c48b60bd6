"""Numbers as people write them: 1.234,5 and $1,200 and (5.0) and 12 kg."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from layersweep.tables.cells import is_gap, narrow, strip
from layersweep_engine.arrays import Indices

Mark = Literal[".", ","]
Values = NDArray[np.floating[Any]]
"""float64, or float32 where the source has no more, or a feature would keep no more."""

DURATION = "h:mm:ss"
"""In place of a suffix: the numbers are written as hours, minutes and maybe seconds."""

_ELAPSED = r"^(?<hours>[0-9]+):(?<minutes>[0-5][0-9])(?::(?<seconds>[0-5][0-9](?:\.[0-9]+)?))?$"
_SAMPLE_CELLS = 200_000
_DECORATION = r"^(?:US|R|A|C)?[$€£¥₹]\s*|\s*[$€£¥₹%]$"
_SUFFIX = r"^[-+−]?[0-9][0-9.,]*\s*([\p{L}°][\p{L}°/²³. ]{0,14})$"
_NO_ROWS: Indices = np.empty(0, np.int64)


@dataclass(frozen=True)
class Notation:
    """What is known of a table's numbers before a column is looked at."""

    missing: tuple[str, ...] = ()
    decimal: Mark | None = None
    """The mark that the table as a whole points to. A column's own cells overrule it..."""
    certain: bool = False
    """...unless the user gave it."""

    @property
    def missing_values(self) -> list[float]:
        numbers = (marker.replace(",", ".") for marker in self.missing)
        return [float(text) for text in numbers if re.fullmatch(r"[-+]?[0-9]+\.?[0-9]*", text)]


@dataclass(frozen=True)
class Parsed:
    values: Values
    """NaN for a cell that is missing or stray."""
    strays: Indices
    """The positions of cells that are neither a value nor missing."""
    doubtful: str | None = None
    """A cell that has two readings, with nothing to choose between them."""


def find_decimal(columns: Sequence[pl.Series]) -> Mark | None:
    """The decimal mark that the first rows of a table show beyond doubt, if any."""
    rows = max(10, _SAMPLE_CELLS // max(len(columns), 1))
    text = [cells.head(rows) for cells in columns if cells.dtype == pl.String]
    return (
        _evident_mark(_strip_units(narrow(strip(pl.concat(text))), ""), margin=20) if text else None
    )


def find_suffix(text: pl.Series) -> str:
    """The unit that follows nearly every number of a column, or nothing."""
    sample = narrow(text.drop_nulls().head(1000))
    if sample.str.contains(_ELAPSED).sum() > len(sample) / 2:
        return DURATION
    suffixes = sample.str.extract(_SUFFIX)
    commonest = suffixes.drop_nulls().mode()
    if len(commonest) == 1 and (suffixes == commonest[0]).sum() >= 0.9 * len(suffixes):
        return str(commonest[0])
    return ""


def parse_numbers(cells: pl.Series, notation: Notation, suffix: str = "") -> Parsed:
    if cells.dtype == pl.Float32:
        parsed = Parsed(cells.to_numpy(), _NO_ROWS)
    elif cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        parsed = Parsed(cells.cast(pl.Float64).to_numpy(), _NO_ROWS)
    else:
        parsed = _parse_text(cells.cast(pl.String), notation, suffix)
    if not notation.missing:
        return parsed
    return replace(parsed, values=blank_markers(parsed.values, notation.missing_values))


def blank_markers(values: NDArray[Any], markers: list[float]) -> Values:
    # In float32, -999.9 equals only its own rounding.
    with np.errstate(over="ignore"):
        rounded = np.array(markers, np.float32 if values.dtype == np.float32 else np.float64)
    return np.where(np.isin(values, rounded), np.nan, values)


def _parse_text(text: pl.Series, notation: Notation, suffix: str) -> Parsed:
    plain = _parse_plain(text, notation.decimal)
    if plain.null_count() == text.null_count():
        return Parsed(plain.to_numpy(), _NO_ROWS)
    # Mostly what is left is a few NA, and then the slow rules need see only those.
    if is_gap(strip(text.filter(plain.is_null())), notation.missing).all():
        return Parsed(plain.to_numpy(), _NO_ROWS)
    text = narrow(strip(text))
    text = text.set(is_gap(text, notation.missing), None)
    plain = _parse_plain(text, notation.decimal)
    if plain.null_count() == text.null_count():
        return Parsed(plain.to_numpy(), _NO_ROWS)

    bare = _strip_units(text, suffix)
    mark = notation.decimal if notation.certain else _evident_mark(bare) or notation.decimal
    values = _parse_grouped(bare, mark or ".")
    if suffix == DURATION:
        values = _parse_durations(text).fill_null(values)
    strays = (values.is_null() & text.is_not_null()).arg_true().to_numpy().astype(np.int64)
    doubtful = None
    if mark is None:
        doubtful = next(iter(text.filter(bare.str.contains(f"^{_two_readings(',')}$"))), None)
    return Parsed(values.to_numpy(), strays, doubtful)


def _parse_durations(text: pl.Series) -> pl.Series:
    parts = text.str.extract_groups(_ELAPSED).struct.unnest().cast(pl.Float64)
    return 3600 * parts["hours"] + 60 * parts["minutes"] + parts["seconds"].fill_null(0)


def _parse_plain(text: pl.Series, mark: Mark | None) -> pl.Series:
    if mark == ",":
        # Cells with a point may group thousands, which takes the slow rules.
        text = text.set(text.str.contains(".", literal=True), None)
        text = text.str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def _strip_units(text: pl.Series, suffix: str) -> pl.Series:
    """Take off units and currency signs, and write a negative number with a leading hyphen."""
    cell = pl.first().str.strip_suffix(suffix).str.strip_chars_end()
    cell = cell.str.replace_all("[−–]", "-").str.replace(r"^\((.+)\)$|^(.+[0-9])-$", "-${1}${2}")
    sign = cell.str.extract("^(-)").fill_null("")
    digits = cell.str.strip_prefix("-").str.replace_all(_DECORATION, "")
    return text.to_frame().select(sign + digits).to_series()


def _grouping(mark: Mark) -> str:
    """The characters that may group thousands beside this decimal mark."""
    return f"[{',' if mark == '.' else '.'} '’\xa0\u2009\u202f]"


def _number(mark: Mark) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:{_grouping(mark)}[0-9]{{2,3}})*{_grouping(mark)}[0-9]{{3}}"
    return f"[-+]?(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?"


def _two_readings(marks: str) -> str:
    return f"[-+]?[1-9][0-9]{{0,2}}[{marks}][0-9]{{3}}"


def _evident_mark(bare: pl.Series, margin: int = 1) -> Mark | None:
    """The mark that has `margin` times as many cells for it as the other."""
    with_point = bare.str.contains(f"^{_number('.')}$")
    with_comma = bare.str.contains(f"^{_number(',')}$")
    has_digit = bare.str.contains("[0-9]")
    points = (with_point & ~with_comma & has_digit).sum()
    commas = (with_comma & ~with_point & has_digit).sum()
    if points > margin * commas:
        return "."
    return "," if commas > margin * points else None


def _parse_grouped(bare: pl.Series, mark: Mark) -> pl.Series:
    well_formed = bare.str.contains(f"^(?:{_number(mark)}|[-+]?(?i:inf|infinity))$")
    digits = bare.set(~well_formed, None).str.replace_all(_grouping(mark), "")
    return digits.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)

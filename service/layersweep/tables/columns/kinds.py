"""Finding a column's kind, and turning its cells into values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from layersweep.tables.cells import MISSING_MARKERS, tidy_text
from layersweep.tables.columns.dates import (
    ISO,
    dates_from_numbers,
    has_date_name,
    may_hold_dates,
    parse_dates,
)
from layersweep.tables.columns.numbers import (
    DURATION,
    Notation,
    Parsed,
    Values,
    find_decimal,
    find_suffix,
    parse_numbers,
)
from layersweep.tables.columns.spellings import unify_spellings
from layersweep.tables.inspection import Kind
from layersweep.tables.raw import Batch, RawTable
from layersweep.wording import count, flag, quote
from layersweep_engine.arrays import Indices
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

FEW_VALUES = 10
_STARTS_AS_NUMBER = r"^(?:[A-Z]{1,2}\$)?\W*\d"
_PAST_A_DAY = r"^(?:2[5-9]|[3-9][0-9]|[0-9]{3,}):|^24:(?:0[1-9]|[1-5])"

Forced = Literal["number", "category", "declared", "unchecked"]
"""A kind that the user gave, categories that the source declares, or a column of no use, whose
stray cells are no mistake."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    values: Values
    """Numbers, seconds, or indices into `levels`. NaN for a missing cell."""
    levels: tuple[str, ...] = ()
    date_format: str | None = None
    suffix: str = ""
    lenient: bool = False
    notes: tuple[str, ...] = ()

    @cached_property
    def missing(self) -> int:
        return int(np.count_nonzero(np.isnan(self.values)))

    @property
    def present(self) -> Values:
        return self.values[~np.isnan(self.values)] if self.missing else self.values

    @cached_property
    def span(self) -> tuple[float, float]:
        present = self.present
        return (float(present.min()), float(present.max())) if len(present) else (0.0, 0.0)

    @cached_property
    def distinct(self) -> int:
        return len(self.levels) or len(np.unique(self.present))

    @cached_property
    def is_whole(self) -> bool:
        present = self.present
        return all(np.array_equal(part, np.round(part)) for part in (present[:100], present))


@dataclass(frozen=True)
class ColumnReader:
    """Turns cells into columns, by the rules of one table."""

    notation: Notation
    date_order: str | None
    groups_thousands: bool
    """Whether 1,234 is a thousand and more when nothing else in the table tells."""

    @classmethod
    def for_table(cls, table: RawTable, first: Batch, options: FileOptions) -> "ColumnReader":
        decimal = options.decimal or find_decimal(first.columns)
        notation = Notation(options.missing, decimal, certain=options.decimal is not None)
        return cls(notation, options.date_order, table.form.separator == ",")

    def column(self, name: str, cells: pl.Series, rows: Indices, forced: Forced | None) -> Column:
        if forced == "category":
            return categories(name, tidy_text(cells, self.notation.missing))
        if cells.dtype.is_temporal():
            parsed, date_format = parse_dates(cells, (), None)
            return Column(name, "date", parsed.values, date_format=date_format)
        if forced == "number" or (forced != "declared" and self._are_plain_numbers(cells)):
            return self.numbers(name, self.parse(name, cells, rows, forced), forced)
        text = tidy_text(cells, [*MISSING_MARKERS, *self.notation.missing])
        if forced == "declared" or cells.dtype == pl.Boolean:
            return categories(name, text)
        return self._from_text(name, text, rows, forced)

    def parse(self, name: str, cells: pl.Series, rows: Indices, forced: Forced | None) -> Parsed:
        """Cells of a column that is known to hold numbers."""
        parsed = parse_numbers(cells, self.notation)
        if forced is None:
            self._check(name, cells, rows, parsed, "number")
        return parsed

    def numbers(self, name: str, parsed: Parsed, forced: Forced | None, suffix: str = "") -> Column:
        values, notes = parsed.values, []
        if infinite := int(np.count_nonzero(np.isinf(values))):
            values = np.where(np.isinf(values), np.nan, values)
            notes.append(f"{quote(name)} has {count(infinite, 'infinite value')}, read as missing.")
        if suffix == DURATION:
            notes.append(
                f"{quote(name)} holds durations, read as hours:minutes and held in seconds."
            )
        if parsed.doubtful:
            notes.append(
                f"In {quote(name)}, the comma of {quote(parsed.doubtful)} is read as grouping "
                "thousands; --decimal , reads it as the decimal mark."
            )
        if forced is None and has_date_name(name):
            seconds = dates_from_numbers(pl.Series(values))
            if 0 < seconds.count() == np.count_nonzero(~np.isnan(values)):
                return Column(name, "date", seconds.to_numpy(), date_format=ISO)
        lenient = forced == "number"
        return Column(name, "number", values, suffix=suffix, lenient=lenient, notes=tuple(notes))

    def _are_plain_numbers(self, cells: pl.Series) -> bool:
        """The commonest kind of column, told without the cost of tidying it."""
        if cells.dtype != pl.String or self.notation.decimal == ",":
            return cells.dtype.is_numeric()
        return cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()

    def _from_text(
        self, name: str, text: pl.Series, rows: Indices, forced: Forced | None
    ) -> Column:
        distinct = text.drop_nulls().unique()
        # The hours of a clock end at 24, and those of a stopwatch go on.
        is_elapsed = distinct.str.contains(_PAST_A_DAY).any()
        if (
            not is_elapsed
            and may_hold_dates(text)
            and (dates := self._dates(name, text, rows, forced))
        ):
            return dates
        if distinct.is_empty() or distinct.str.contains(_STARTS_AS_NUMBER).any():
            suffix = find_suffix(text) if len(distinct) > FEW_VALUES else ""
            parsed = parse_numbers(text, self.notation, suffix)
            if _is_numeric(text, parsed) and not (forced and len(parsed.strays)):
                if not forced:
                    self._check(name, text, rows, parsed, "number")
                return self.numbers(name, parsed, forced, suffix)
            if np.count_nonzero(~np.isnan(parsed.values)) > len(parsed.strays):
                first = parsed.strays[0]
                note = (
                    f"{quote(name)} is not read as numbers, as it holds text such as "
                    f"{quote(text[int(first)])} in row {rows[first]}; {flag('number', name)} "
                    "counts that text as missing."
                )
                return replace(categories(name, text), notes=(note,))
        text, notes = unify_spellings(name, text)
        return replace(categories(name, text), notes=tuple(notes))

    def _dates(
        self, name: str, text: pl.Series, rows: Indices, forced: Forced | None
    ) -> Column | None:
        sample = text.drop_nulls().head(100)
        if len(parse_numbers(sample, self.notation).strays) < len(sample) / 2:
            return None  # 12.30 is a number before it is a time.
        parsed, date_format = parse_dates(text, self.notation.missing, self.date_order)
        dates = np.count_nonzero(~np.isnan(parsed.values))
        if dates < 2 or len(parsed.strays) > max(1, dates / 10):
            return None
        if not forced:
            self._check(name, text, rows, parsed, "date")
        return Column(name, "date", parsed.values, date_format=date_format)

    def _check(
        self, name: str, cells: pl.Series, rows: Indices, parsed: Parsed, kind: Kind
    ) -> None:
        others = [flag("number", name)] if kind == "number" else []
        others += [flag("category", name), flag("ignore", name)]
        check_strays(name, cells, rows, parsed, kind, f" Or give {' or '.join(others)}.")
        if kind == "date" or not self.groups_thousands:
            check_doubt(name, parsed, kind)


def check_strays(
    name: str, cells: pl.Series, rows: Indices, parsed: Parsed, kind: Kind, remedy: str = ""
) -> None:
    if len(parsed.strays):
        first, more = int(parsed.strays[0]), len(parsed.strays) - 1
        cell = str(cells[first]).strip()
        also = f", and {count(more, 'more cell')} cannot be read either" if more else ""
        raise InputError(
            f"Column {quote(name)} holds {kind}s, but row {rows[first]} has {quote(cell)}{also}. "
            f"Mend the cell, or count it as missing with {flag('missing', cell)}.{remedy}"
        )


def check_doubt(name: str, parsed: Parsed, kind: Kind) -> None:
    if parsed.doubtful is None:
        return
    question = (
        "the day or the month comes first. Give --date-order day-first or month-first"
        if kind == "date"
        else "the comma is the decimal mark. Give --decimal , if it is, or --decimal . if not"
    )
    raise InputError(
        f"Column {quote(name)} has {quote(parsed.doubtful)}, and nothing shows whether {question}."
    )


def categories(name: str, text: pl.Series) -> Column:
    levels = text.drop_nulls().unique().sort()
    codes = text.cast(pl.Enum(levels)).to_physical().cast(pl.Float64).to_numpy()
    return Column(name, "category", codes, tuple(levels))


def _is_numeric(text: pl.Series, parsed: Parsed) -> bool:
    """Whether a column is numbers with some slips, rather than codes of which some are digits."""
    numbers, strays = parsed.values[~np.isnan(parsed.values)], text.gather(parsed.strays)
    if strays.is_empty():
        return True
    if len(numbers) <= len(strays):
        return False
    if len(np.unique(numbers)) <= FEW_VALUES:  # Such as 0, 1, 2, 3+.
        return len(strays) <= max(2, len(numbers) / 200)
    are_bounds = strays.str.contains(r"^[<>≤≥]").all()
    return bool(len(strays) <= len(numbers) / 10 or strays.n_unique() <= 3 or are_bounds)

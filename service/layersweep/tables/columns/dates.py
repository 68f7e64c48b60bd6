"""Dates and times of day, as seconds since 1970 or since midnight."""

import re

import numpy as np
import polars as pl

from layersweep.tables.cells import is_gap, narrow, strip
from layersweep.tables.columns.numbers import Parsed
from layersweep_engine.arrays import Doubles

ISO = "%Y-%m-%d"
TIME_OF_DAY = "%H:%M:%S"

# Whatever divides a date's parts is turned into a hyphen before these are tried.
_DAY_FIRST = ("%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m-%d-%Y", "%m-%d-%y")
_UNAMBIGUOUS = (ISO, "%d-%B-%Y", "%d-%B-%y", "%B-%d-%Y", "%d%b%Y", "%Y-%m", "%B-%Y")
_CLOCK = (
    r"(?i)(?:^|[\sT]+)(?<hour>[01]?[0-9]|2[0-4])[:.](?<minute>[0-5][0-9])"
    r"(?:[:.](?<second>[0-6][0-9](?:\.[0-9]+)?))?\s*(?<half>[AP]M)?"
    r"\s*(?:Z|UTC|GMT|(?<sign>[-+])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?$"
)
_DATE_LIKE = r"[0-9][-/.:][0-9]|[0-9][-\s.]*[A-Za-z]{3,9}[-\s.,]*[0-9]|^[A-Za-z]{3,9}[-\s.]+[0-9]"
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(?:date|datetime|datum|dob|when))(?![a-z])|[a-z]Date$")
_SAMPLE_CELLS = 2000
_SERIAL_OF_1970 = 25_569
_SERIALS = (10_000, 73_000)  # A spreadsheet's numbers for the days from 1927 to 2099.


def parse_dates(
    cells: pl.Series, missing: tuple[str, ...], order: str | None, learned: str | None = None
) -> tuple[Parsed, str]:
    """Read cells in the format that fits most of them, and return it too."""
    if cells.dtype.is_temporal():
        format_ = TIME_OF_DAY if cells.dtype == pl.Time else ISO
        return Parsed(_seconds(cells), np.empty(0, np.int64)), format_
    text = narrow(strip(cells.fill_nan(None) if cells.dtype.is_float() else cells))
    text = text.set(is_gap(text, missing), None)
    distinct = text.drop_nulls().unique(maintain_order=True)
    sample = distinct.gather_every(len(distinct) // _SAMPLE_CELLS + 1)
    format_, doubtful = _choose_format(sample, order, learned)
    seconds = _parse(distinct, [format_]).to_series()
    if learned not in (None, TIME_OF_DAY) and seconds.has_nulls():
        seconds = seconds.fill_null(dates_from_numbers(distinct))
    values = text.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64)
    strays = (values.is_null() & text.is_not_null()).arg_true().to_numpy().astype(np.int64)
    return Parsed(values.cast(pl.Float64).to_numpy(), strays, doubtful), format_


def has_date_name(name: str) -> bool:
    return _DATE_NAME.search(name) is not None


def dates_from_numbers(numbers: pl.Series) -> pl.Series:
    """Seconds for 20240131 and for a spreadsheet's day number, such as 45322. Else null."""
    number = pl.first().cast(pl.Float64, strict=False)
    digits = pl.when(number.is_between(19000101, 20991231) & (number % 1 == 0)).then(number)
    compact = digits.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
    serial = pl.when(number.is_between(*_SERIALS)).then((number - _SERIAL_OF_1970) * 86_400)
    return numbers.to_frame().select(serial.fill_null(compact.dt.epoch("s"))).to_series()


def may_hold_dates(text: pl.Series) -> bool:
    """A quick look that spares most columns of text the trial of every format."""
    sample = narrow(text.drop_nulls().head(100))
    return bool(sample.str.contains(_DATE_LIKE).sum() > len(sample) / 2)


def _choose_format(
    sample: pl.Series, order: str | None, learned: str | None
) -> tuple[str, str | None]:
    ordered = {"day-first": _DAY_FIRST, "month-first": _MONTH_FIRST}.get(order or "")
    formats = [*_UNAMBIGUOUS, *(ordered or _DAY_FIRST + _MONTH_FIRST), TIME_OF_DAY]
    if learned is not None:
        formats = [each for each in formats if (each == TIME_OF_DAY) == (learned == TIME_OF_DAY)]
    readings = _parse(sample, formats)
    # Among equals, what was learned wins, with a short year or a long one.
    best = max(formats, key=lambda f: (readings[f].count(), f.lower() == (learned or "").lower()))
    if ordered or best not in _DAY_FIRST or learned in _DAY_FIRST:
        return best, None
    rival = readings[_MONTH_FIRST[_DAY_FIRST.index(best)]]
    if rival.count() < readings[best].count():
        return best, None
    # Nobody writes the month first with points, as in 01.02.2024.
    differing = sample.filter((rival != readings[best]) & ~sample.str.contains(r"^[0-9]+\."))
    return best, next(iter(differing), None)


def _parse(text: pl.Series, formats: list[str]) -> pl.DataFrame:
    """A column of seconds for each format."""
    cell = pl.col("cell")
    day = cell.str.replace(r"\s*" + _CLOCK.replace("(?:^|", "(?:"), "")
    parts = text.to_frame("cell").select(
        cell.str.extract_groups(_CLOCK).struct.unnest(),
        day=day.str.strip_chars(" ,").str.replace_all(r"[-/.,\s]+", "-"),
        alone=cell.str.contains(r"^[0-9]{1,2}[:.][0-9]{2}(?:[:.][0-9.]+)?(?:\s*[APap][Mm])?$"),
    )
    clock = _clock_seconds()

    def reading(format_: str) -> pl.Expr:
        if format_ == TIME_OF_DAY:
            return pl.when("alone").then(clock)
        date = pl.col("day").str.to_date(format_, strict=False)
        seconds = date.dt.epoch("s") + pl.when("alone").then(0).otherwise(clock.fill_null(0))
        return pl.when(date.dt.year().is_between(1000, 9999)).then(seconds)

    return parts.select(reading(each).cast(pl.Float64).alias(each) for each in formats)


def _clock_seconds() -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    hour, half = pl.col("hour").cast(pl.Float64), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone = 3600 * number("zone_hour") + 60 * number("zone_minute")
    zone = pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    return 3600 * hour + 60 * number("minute") + number("second") - zone


def _seconds(cells: pl.Series) -> Doubles:
    if cells.dtype == pl.Time:
        return (cells.to_physical() / 1e9).to_numpy()
    return (cells.dt.epoch("us") / 1e6).to_numpy()

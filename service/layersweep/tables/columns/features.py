"""From columns to features: what a column becomes, and the float32 table that holds them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from layersweep.tables.columns.dates import TIME_OF_DAY
from layersweep.tables.columns.kinds import Column
from layersweep.tables.columns.numbers import Values, blank_markers
from layersweep_engine.arrays import Floats
from layersweep_engine.data.schema import Feature

HUGE = 1e17
"""No feature of a training table comes near this. Past it, a network's sums could overflow."""

_SAMPLE_CELLS = 500
_DAY = 86_400.0
_WEEK = 7 * _DAY
_YEAR = 365.2425 * _DAY
_FEWEST_CYCLES = 3
_BLOCK_ROWS = 4096


def describe(column: Column, fill_values: tuple[float, ...] = ()) -> list[Feature]:
    if column.kind == "number":
        origin, unit = _float32_frame(*column.span)
        return [
            Feature(
                column=column.name,
                span=_span(column, origin, unit),
                quartiles=None if origin else _quartiles(column, unit),
                origin=origin,
                unit=unit,
                suffix=column.suffix,
                lenient=column.lenient,
                fill_values=fill_values,
            )
        ]
    if column.kind == "date":
        return _describe_date(column)
    return [Feature(column=column.name, kind="category", levels=column.levels)]


def describe_cycles(column: Column) -> list[Feature]:
    """Of a time that must not date its row: its place in the cycles that come round often."""
    span = column.span[1] - column.span[0]
    return [wave for wave in describe(column) if wave.cyclic and span >= _FEWEST_CYCLES * wave.unit]


def assemble(features: Sequence[Feature], values: Mapping[str, Values], rows: int) -> Floats:
    """The feature table, from each column's numbers, seconds or level indices."""
    table = np.empty((rows, len(features)), np.float32)
    # Columns are turned into rows a block at a time, which keeps the strided copy in the cache.
    block = np.empty((len(features), min(rows, _BLOCK_ROWS)), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, rows, _BLOCK_ROWS):
            part = block[:, : rows - start]
            for feature, out in zip(features, part, strict=True):
                out[:] = _transform(feature, values[feature.column][start : start + _BLOCK_ROWS])
            table[start : start + _BLOCK_ROWS] = part.T
    return table


def blank_huge(table: Floats) -> Floats:
    huge = np.abs(table) > HUGE
    return np.where(huge, np.float32("nan"), table) if huge.any() else table


def is_unchanged(feature: Feature) -> bool:
    """Whether a feature is its column's value as it is."""
    return feature.origin == 0 and feature.unit == 1 and not feature.cyclic


def suits_float32(values: Values) -> bool:
    """Whether float32 keeps these values' differences, and whole numbers exactly."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if math.isnan(low):
        return True
    if max(-low, high) >= 2**24:
        return False
    return float(np.float32(low)) == low if low == high else _float32_frame(low, high) == (0, 1)


def _transform(feature: Feature, values: Values) -> Values:
    if feature.fill_values:
        values = blank_markers(values, list(feature.fill_values))
    if is_unchanged(feature):
        return values
    scaled = (values.astype(np.float64) - feature.origin) / feature.unit
    # Rounded, so that the same hour gives the same value on every day.
    return np.cos(2 * np.pi * scaled).round(6) if feature.cyclic else scaled


def _span(column: Column, origin: float, unit: float) -> tuple[float, float]:
    low, high = (float(np.float32((each - origin) / unit)) for each in column.span)
    return low, high


def _quartiles(column: Column, unit: float) -> tuple[float, float] | None:
    sample = column.values[:: len(column.values) // _SAMPLE_CELLS + 1]
    sizes = np.abs(sample / np.float64(unit)).astype(np.float32)
    sizes = np.sort(sizes[sizes > 0])
    quarter = len(sizes) // 4
    return (float(sizes[quarter]), float(sizes[-1 - quarter])) if quarter else None


def _float32_frame(low: float, high: float) -> tuple[float, float]:
    """An origin and a unit for values whose differences or squares float32 would lose."""
    middle, reach = low / 2 + high / 2, high / 2 - low / 2
    origin = middle if abs(middle) > 1000 * reach > 0 else 0.0
    size = max(abs(low - origin), abs(high - origin))
    is_extreme = size > 1e15 or 0 < size < 1e-12
    return origin, 2.0 ** math.floor(math.log2(size)) if is_extreme else 1.0


def _describe_date(column: Column) -> list[Feature]:
    """The days since the first date, and two waves for each cycle that the dates cover."""
    low, high = column.span
    is_clock = column.date_format == TIME_OF_DAY
    periods = []
    if (is_clock or high - low >= _DAY) and np.ptp(column.present % _DAY) > 0:
        periods.append(_DAY)
    if high - low >= 2 * _WEEK and np.ptp(column.present % _WEEK) >= _DAY:
        periods.append(_WEEK)
    if high - low >= 0.9 * _YEAR and np.ptp((column.present + _YEAR / 24) % _YEAR) > _WEEK:
        periods.append(_YEAR)
    trend = Feature(column=column.name, origin=low, unit=_DAY, date_format=column.date_format)
    waves = [
        trend.model_copy(update={"origin": shift * period, "unit": period, "cyclic": True})
        for period in periods
        for shift in (0.0, 0.25)
    ]
    return [trend.model_copy(update={"span": _span(column, low, _DAY)}), *waves]

"""The time column of a table whose rows resemble those just before them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from layersweep.tables.columns import resemblance
from layersweep.tables.columns.dates import TIME_OF_DAY
from layersweep.tables.columns.kinds import Column
from layersweep.tables.columns.numbers import Values
from layersweep.tables.columns.roles import words_of
from layersweep_engine.arrays import Doubles, Indices

_STAMP_NAME = re.compile(r"(?:.* )?(?:time ?stamp|date ?time|date|unix|epoch|utc|ts)(?: .*)?")
_TIME_NAME = re.compile(
    r"(?:.* )?(?:time|t|zeit|temps|tiempo|elapsed|ms|millis|secs?|seconds?|minutes?|hours?|days?"
    r"|weeks?|months?|quarter|years?|period|step|timestep|tick|frame|cycles?)(?: .*)?"
)
_BIRTH_NAME = re.compile(r"birth|\bdob\b|\bborn\b|geburt")
_UNIX_SECONDS = (5e8, 4e9)
_FEWEST_ROWS = 40
_FEWEST_TIMES = 20
_MOST_MISSING = 0.05
_MOST_TRIED = 8
_ALIKE = 0.1
_ALIKE_FEATURE = 0.3
_DAY = 86_400
_PERIODS = 8
_LEAST_DRIFT = 0.02
_CHANCE_DRIFT = 25
"""By chance, the share between the periods is over this over the rows once in a thousand times."""
_MOST_FITTED_ROWS = 5000
_TREND_GAIN = 0.8
"""Time stays a feature if it cuts a linear model's squared error on later rows to this share."""


@dataclass(frozen=True)
class Timeline:
    index: int
    times: Doubles
    keeps_trend: bool
    """Whether time itself helps to predict later rows. A drift does not: it only dates a row."""


def find_timeline(
    candidates: dict[int, Column],
    features: dict[int, Column],
    targets: list[Column],
    groups: Indices | None,
) -> Timeline | None:
    clocks = _join_days_and_hours({i: c for i, c in candidates.items() if _may_be_time(c)})
    strongest, found = 0.0, None
    for index, column in list(clocks.items())[:_MOST_TRIED] if targets else ():
        others = resemblance.some_of([each for i, each in features.items() if i != index])
        times = _filled(column)
        if not _is_time(column, times, others) or _only_follows(times, targets[0]):
            continue
        strength = max(
            _likeness_in_time(times, others, targets, groups),
            _slow_drift(times, others, targets, groups),
        )
        if strength > strongest:
            keeps_trend = not others or _trend_holds(times, others, targets)
            strongest, found = strength, Timeline(index, times, keeps_trend)
    return found


def _may_be_time(column: Column) -> bool:
    rows, name = len(column.values), words_of(column.name)
    if rows < _FEWEST_ROWS or column.missing > _MOST_MISSING * rows or _BIRTH_NAME.search(name):
        return False
    is_named_so = _STAMP_NAME.fullmatch(name) or _TIME_NAME.fullmatch(name)
    return column.kind == "date" or (
        column.kind == "number" and bool(is_named_so or _are_unix_times(column))
    )


def _join_days_and_hours(clocks: dict[int, Column]) -> dict[int, Column]:
    """A log may give the day in one column, and the time of day in another."""
    hours = [index for index, column in clocks.items() if column.date_format == TIME_OF_DAY]
    days = [
        index
        for index, column in clocks.items()
        if column.kind == "date" and index not in hours and not (column.present % _DAY).any()
    ]
    if not (hours and days):
        return clocks
    seconds = np.nan_to_num(clocks[hours[0]].values)
    return {
        index: replace(column, values=column.values + seconds) if index in days else column
        for index, column in clocks.items()
        if index not in hours
    }


def _are_unix_times(column: Column) -> bool:
    low, high = column.span
    return any(_UNIX_SECONDS[0] < low / unit < high / unit < _UNIX_SECONDS[1] for unit in (1, 1e3))


def _filled(column: Column) -> Doubles:
    """A row without a time gets that of the row above it."""
    known = ~np.isnan(column.values)
    above = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
    times = column.values[above].astype(np.float64)
    if column.date_format == TIME_OF_DAY:  # A log may run past midnight.
        times += _DAY * np.cumsum(np.diff(times, prepend=times[0]) < -_DAY / 2)
    return times


def _is_time(column: Column, times: Doubles, others: Sequence[Column]) -> bool:
    """Whether a column dates its rows. One that is named like a time may be a duration."""
    if column.distinct < _FEWEST_TIMES:
        return False
    if column.kind == "date" and column.date_format != TIME_OF_DAY:
        return True
    if _STAMP_NAME.fullmatch(words_of(column.name)):
        return True
    steps = np.diff(times)
    if column.date_format == TIME_OF_DAY:
        return bool((steps >= 0).all())
    # With no other column, it is the x of a curve.
    if not others or min((steps < 0).mean(), (steps > 0).mean()) > 0.01:
        return False
    steps = np.abs(steps[steps != 0])
    if np.isclose(steps, np.median(steps), rtol=0.1).mean() > 0.9:
        return True
    pairs = resemblance.neighbours([times])
    pairs = resemblance.those(pairs, np.ones(len(pairs[0]), bool))
    alike = max(resemblance.column_likeness(other, pairs) for other in others)
    return resemblance.beyond_chance(alike, _ALIKE_FEATURE, pairs)


def _only_follows(times: Doubles, target: Column) -> bool:
    """Whether the table was sorted by its target, and its rows then numbered or dated."""
    steps = np.diff(target.values[np.argsort(times, kind="stable")])
    if target.levels:
        return bool(np.count_nonzero(steps) < len(target.levels))
    return bool((steps >= 0).all() or (steps <= 0).all())


def _likeness_in_time(
    times: Doubles, others: Sequence[Column], targets: list[Column], groups: Indices | None
) -> float:
    """Of targets that are next in time, or of what the other columns leave unexplained in them."""
    whole = np.zeros(len(times))
    # A table may interleave the series of several stations or machines.
    series = [whole, *(other.values for other in others if other.levels)][:_MOST_TRIED]
    strongest = 0.0
    for labels in series:
        pairs = resemblance.neighbours([labels, times])
        wanted = labels[pairs[0]] == labels[pairs[1]]
        if groups is not None:
            wanted &= groups[pairs[0]] != groups[pairs[1]]
        pairs = resemblance.those(pairs, wanted)
        if len(pairs[0]) < _FEWEST_ROWS / 2:
            continue
        rows = np.concatenate(pairs)
        actual = _less_means(_table_of(targets, rows)[:, 1:], labels[rows])
        inputs = _table_of(others, rows)
        unexplained = _less_means(actual - inputs @ _ridge(inputs, actual), labels[rows])
        for values in actual, unexplained:
            alike = resemblance.likeness(values.round(6))
            if resemblance.beyond_chance(alike, _ALIKE, pairs):
                strongest = max(strongest, alike)
    return strongest


def _slow_drift(
    times: Doubles, others: Sequence[Column], targets: list[Column], groups: Indices | None
) -> float:
    """The share of variance that lies between periods, which noise hides from neighbouring rows.

    It is that of the targets, of what is unexplained in them, or of the median other column.
    """
    rows = np.arange(len(times)) if groups is None else np.unique(groups, return_index=True)[1]
    rows = rows[np.argsort(times[rows], kind="stable")][:: 1 + len(rows) // _MOST_FITTED_ROWS]
    if len(rows) < _FEWEST_ROWS:
        return 0.0
    # Rows of one moment share a period, or a table that is sorted within its days would drift.
    periods = np.searchsorted(times[rows], times[rows]) * _PERIODS // len(rows)

    def shares(values: Doubles) -> Doubles:
        values = np.clip(_standardised(values.round(6)), -3, 3)
        within = _less_means(values, periods).var(axis=0)
        return np.asarray(
            np.where(within > 0, 1 - within / np.maximum(values.var(axis=0), 1e-300), 0)
        )

    actual, inputs = _table_of(targets, rows)[:, 1:], _table_of(others, rows)
    found = [*shares(actual), *shares(actual - inputs @ _ridge(inputs, actual))]
    if len(others) > 2:
        found.append(np.median(shares(inputs[:, 1:])))
    share = float(max(found))
    return share if share > max(_LEAST_DRIFT, _CHANCE_DRIFT / len(rows)) else 0.0


def _trend_holds(times: Doubles, others: Sequence[Column], targets: list[Column]) -> bool:
    rows = np.argsort(times, kind="stable")[:: 1 + len(times) // _MOST_FITTED_ROWS]
    actual, without = _table_of(targets, rows)[:, 1:], _table_of(others, rows)
    dated = np.column_stack([without, _standardised(times[rows])])
    ends = np.linspace(0, len(rows), 7).astype(int)[2:]

    def errors(inputs: Doubles) -> Doubles:
        periods = pairwise(ends)
        misses = (actual[a:b] - inputs[a:b] @ _ridge(inputs[:a], actual[:a]) for a, b in periods)
        return np.array([(miss**2).sum() for miss in misses])

    with_time, without_time = errors(dated), errors(without)
    return bool((with_time < _TREND_GAIN * without_time).all())


def _table_of(columns: Sequence[Column], rows: Indices) -> Doubles:
    """A column of ones, and then the columns' series."""
    series = (_standardised(resemblance.as_numbers(column, rows)) for column in columns)
    return np.column_stack([np.ones(len(rows)), *series])


def _standardised(values: Doubles) -> Doubles:
    centred = values - values.mean(axis=0)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)  # Squares must not overflow.
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-300))


def _less_means(values: Doubles, labels: Values | Indices) -> Doubles:
    _, label, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(label, column) / sizes for column in values.T])
    return np.asarray(values - means[label])


def _ridge(inputs: Doubles, actual: Doubles) -> Doubles:
    penalty = 0.1 * np.eye(inputs.shape[1])
    return np.asarray(np.linalg.solve(inputs.T @ inputs + penalty, inputs.T @ actual))

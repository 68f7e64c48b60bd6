"""How much some rows resemble others: those that share a label, or that are next in time."""

from collections.abc import Sequence

import numpy as np

from layersweep.tables.columns.kinds import Column
from layersweep.tables.columns.numbers import Values
from layersweep_engine.arrays import Doubles, Indices

Pairs = tuple[Indices, Indices]
"""Rows, and for each the row that it is compared with."""

_MOST_PAIRS = 5000
_MOST_COLUMNS = 40
_MOST_LEVELS = 4


def neighbours(keys: Sequence[Values]) -> Pairs:
    """Each row with the next, in the order of the keys. The file's own order plays no part."""
    ties = np.random.default_rng(0).random(len(keys[0]))
    ordered = np.lexsort((ties, *keys[::-1]))
    return ordered[:-1], ordered[1:]


def those(pairs: Pairs, wanted: np.ndarray) -> Pairs:
    """The wanted pairs, or of very many an even sample."""
    chosen = np.flatnonzero(wanted)
    chosen = chosen[:: 1 + len(chosen) // _MOST_PAIRS]
    return pairs[0][chosen], pairs[1][chosen]


def some_of(columns: Sequence[Column]) -> Sequence[Column]:
    return columns[:: 1 + len(columns) // _MOST_COLUMNS]


def as_numbers(column: Column, rows: Indices) -> Doubles:
    """(rows, series): the numbers, or a 0 or 1 for each common level. Gaps get the mean."""
    values = column.values[rows].astype(np.float64)
    known = ~np.isnan(values)
    if not column.levels:
        return np.where(known, values, values[known].mean() if known.any() else 0)[:, None]
    counts = np.bincount(values[known].astype(np.int64), minlength=1)
    return np.asarray(values[:, None] == np.argsort(-counts)[:_MOST_LEVELS], np.float64)


def likeness(series: Doubles) -> float:
    """The rank correlation of its first half of rows with its second, as a mean over series."""
    if len(series) < 4:
        return 0.0
    ranks = np.empty_like(series)
    for values, out in zip(series.T, ranks.T, strict=True):
        ordered = np.sort(values)
        out[:] = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    one, other = np.split(ranks - ranks.mean(axis=0), 2)
    return float(2 * (one * other).sum() / ((one**2 + other**2).sum() or 1))


def column_likeness(column: Column, pairs: Pairs) -> float:
    return likeness(as_numbers(column, np.concatenate(pairs)))


def beyond_chance(value: float, least: float, pairs: Pairs) -> bool:
    return bool(value > max(least, 4 / max(1, len(pairs[0])) ** 0.5))

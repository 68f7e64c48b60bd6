"""Rows with the same features. A copy among the training rows would give its twin's answer away."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from layersweep.tables.columns.kinds import Column
from layersweep_engine.arrays import Indices

_FEWEST_PATTERNS = 10
_MOST_DESIGN_POINTS = 50
_MOST_SETTINGS = 32
"""A column of numbers with more values than this was measured, not set."""
_COMMON_SHARE = 0.05
_COMMON_MULTIPLE = 10
_MOST_JOINS = 10
_LARGEST_GROUP = 0.2


class Repeats(NamedTuple):
    rows: int
    """Those that repeat an earlier row."""
    groups: Indices | None
    """The subjects' groups, joined where rows repeat. None if the repeats are natural."""


def find_repeats(features: Sequence[Column], subjects: Indices | None) -> Repeats | None:
    if not features:
        return None
    hashes = pl.DataFrame([pl.Series(str(i), c.values) for i, c in enumerate(features)]).hash_rows()
    if hashes.n_unique() == len(hashes):
        return None
    _, first, pattern, sizes = np.unique(
        hashes.to_numpy(), return_index=True, return_inverse=True, return_counts=True
    )
    own = np.arange(len(pattern))
    if _are_natural(features, len(first)):
        return Repeats(len(own) - len(first), None)
    groups = np.where(_are_common(sizes)[pattern], own, first[pattern])
    if not (repeated := int(np.count_nonzero(groups != own))):
        return None
    joined = groups if subjects is None else _join(subjects, groups)
    return Repeats(repeated, None if joined is None else np.unique(joined, return_inverse=True)[1])


def _are_natural(features: Sequence[Column], patterns: int) -> bool:
    """Whether the columns allow so few different rows that new rows will be repeats too."""
    if patterns < _FEWEST_PATTERNS:
        return True
    counts = []
    for column in features:
        if not column.levels and column.distinct > _MOST_SETTINGS:
            return False
        counts.append(column.distinct + bool(column.missing))
    is_design = patterns <= _MOST_DESIGN_POINTS and max(counts) <= patterns / 2
    return is_design or math.prod(counts) <= len(features[0].values)


def _are_common(sizes: Indices) -> np.ndarray:
    """A row far commoner than the other repeats, such as one of zeros, is common in new data."""
    others = np.sort(sizes[sizes > 1])[:-1]
    usual = np.median(others) if len(others) else 1
    return np.asarray(sizes > max(_COMMON_SHARE * sizes.sum(), _COMMON_MULTIPLE * usual))


def _join(subjects: Indices, patterns: Indices) -> Indices | None:
    """Subjects that share a row become one. None if chance repeats chain too many together."""
    groups = subjects
    for _ in range(_MOST_JOINS):
        before = groups
        for labels in patterns, subjects:
            lowest = np.full(labels.max() + 1, len(labels))
            np.minimum.at(lowest, labels, groups)
            groups = lowest[labels]
        if np.array_equal(before, groups):
            limit = max(_LARGEST_GROUP * len(groups), 2 * np.bincount(subjects).max())
            return groups if np.bincount(groups).max() <= limit else None
    return None

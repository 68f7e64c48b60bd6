"""Which rows train, which stop the training, and which score it."""

from typing import NamedTuple

import numpy as np

from layersweep_engine.arrays import Indices
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.errors import InputError

_STOPPING_PARTS = 10
_MOST_STOPPING_ROWS = 5_000


class Partition(NamedTuple):
    kept: Indices
    held: Indices


def assign_folds(
    dataset: Dataset, rows: Indices, parts: int, random: np.random.Generator
) -> Indices:
    """Give each row one of `parts` numbers: stratified by the target, and alike within a group."""
    strata = dataset.targets[rows, 0]
    if dataset.groups is None:
        member_of, sizes = np.arange(len(rows)), np.ones(len(rows), np.int64)
    else:
        _, member_of, sizes = np.unique(
            dataset.groups[rows], return_inverse=True, return_counts=True
        )
        strata = np.bincount(member_of, strata) / sizes
    if dataset.schema.task == "classification":
        strata = np.round(strata)
    else:
        # Bands, not exact values, so that another seed gives other folds.
        strata = np.argsort(np.argsort(strata, kind="stable")) // (4 * parts)
    queue = np.lexsort((random.random(len(sizes)), -sizes, strata))
    turn, part = np.divmod(np.arange(len(queue)), parts)
    if dataset.groups is not None:
        # Going back and forth keeps the first part from getting every turn's largest group.
        part = np.where(turn % 2, parts - 1 - part, part)
    assigned = np.empty(len(queue), np.int64)
    assigned[queue] = part
    return assigned[member_of]


def split_fold(dataset: Dataset, assigned: Indices, fold: int, folds: int) -> Partition:
    """The training and scoring rows of one fold."""
    if dataset.order is None:
        return Partition(np.flatnonzero(assigned != fold), np.flatnonzero(assigned == fold))
    period = _periods(dataset, np.arange(dataset.rows), folds + 1)
    earlier, scoring = period <= fold, period == fold + 1
    if dataset.groups is not None:
        # A group can serve only one side. Those that span the boundary take turns.
        scoring &= (assigned == fold) | ~np.isin(dataset.groups, dataset.groups[earlier])
        earlier &= ~np.isin(dataset.groups, dataset.groups[scoring])
    if not earlier.any() or not scoring.any():
        raise InputError(
            f"There are too few distinct times for {folds} folds in order. Use fewer --folds."
        )
    return Partition(np.flatnonzero(earlier), np.flatnonzero(scoring))


def hold_back(
    dataset: Dataset, rows: Indices, random: np.random.Generator, parts: int = _STOPPING_PARTS
) -> Partition:
    """Set aside some of the training rows to stop the training; none, if they cannot be spared."""
    parts = max(parts, len(rows) // _MOST_STOPPING_ROWS)
    if dataset.order is None:
        # The last part is the one that a class with very few rows is least likely to reach.
        assigned = assign_folds(dataset, rows, parts, random)
        held = assigned == assigned.max()
    else:
        period = _periods(dataset, rows, parts)
        held = period == period.max()
        if dataset.groups is not None:
            groups = dataset.groups[rows]
            assigned = assign_folds(dataset, rows, parts, random)
            held &= (assigned == assigned[held].max()) | ~np.isin(groups, groups[~held])
            held = np.isin(groups, groups[held])
    return Partition(rows, rows[:0]) if held.all() else Partition(rows[~held], rows[held])


def _periods(dataset: Dataset, rows: Indices, count: int) -> Indices:
    """Cut time into periods of about equal rows. Rows of one moment share a period."""
    assert dataset.order is not None
    _, moment, sizes = np.unique(dataset.order[rows], return_inverse=True, return_counts=True)
    by_rows = (np.cumsum(sizes) - sizes) * count // len(rows)
    if len(np.unique(by_rows)) == count:
        return np.asarray(by_rows[moment])
    return np.asarray(moment * count // len(sizes))

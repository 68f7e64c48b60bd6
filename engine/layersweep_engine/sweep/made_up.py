"""Rows that could have been in the table, on which a small network learns from a better model."""

import numpy as np

from layersweep_engine.arrays import Floats, Indices
from layersweep_engine.data.dataset import Dataset

_NEIGHBOURS = 30
_SWAPPED_SHARE = 0.25
_BLOCK_ROWS = 1000
"""Neighbours are sought within blocks of rows, so that the time grows only as the rows do."""
_STEPS_A_DEVIATION = 8
_MOST_DEVIATIONS = 4
_FEW_COLUMNS = 3


def make_up_rows(
    dataset: Dataset, rows: Indices, count: int, random: np.random.Generator
) -> tuple[Floats, Indices]:
    """The rows themselves, and then copies with some cells from a neighbour; and each one's origin.

    `rows` are in random order.
    """
    rows = rows[: count * 3 // 4]
    table = dataset.features[rows]
    is_category = np.array([feature.kind == "category" for feature in dataset.schema.features])
    blocks = np.array_split(np.arange(len(rows)), -(-len(rows) // _BLOCK_ROWS))
    near = np.vstack([block[_nearest(table[block], is_category)] for block in blocks])
    origins = np.arange(count) % len(rows)
    made, other = table[origins], table[near[origins, random.integers(near.shape[1], size=count)]]
    other[: len(rows)] = table
    if len(is_category) <= _FEW_COLUMNS:
        # Swapping so few cells would make few new rows, so numbers go part of the way instead.
        between = made + (other - made) * random.random(made.shape, np.float32)
        other = np.where(is_category | np.isnan(between), other, between)
    swapped = random.random(made.shape, np.float32) < max(_SWAPPED_SHARE, 1 / len(is_category))
    return np.where(swapped, other, made), rows[origins]


def _nearest(table: Floats, is_category: np.ndarray) -> Indices:
    """By whole numbers, whose products are exact however BLAS sums them."""
    numbers = np.ma.masked_invalid(table[:, ~is_category].astype(np.float64))
    scaled = np.ma.filled((numbers - numbers.mean(axis=0)) / numbers.std(axis=0), 0)
    places = np.rint(np.clip(scaled, -_MOST_DEVIATIONS, _MOST_DEVIATIONS) * _STEPS_A_DEVIATION)
    distances = ((places**2).sum(axis=1) - 2 * places @ places.T).astype(np.int64)
    for levels in table.T[is_category]:
        distances += (levels[:, None] != levels) * 2 * _STEPS_A_DEVIATION**2
    # With the row's place in it no two distances tie, so every processor picks the same rows.
    keys = distances * len(table) + np.arange(len(table))
    kept = min(_NEIGHBOURS, len(table))
    return np.asarray(np.sort(np.partition(keys, kept - 1)[:, :kept]) % len(table))

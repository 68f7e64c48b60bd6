"""Learn from training rows how to turn feature columns into a network's inputs.

The result is a table of rules, which `kernels.inputs` applies to rows as it reads them.
"""

import numpy as np
from numpy.typing import ArrayLike

from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.schema import Schema
from layersweep_engine.kernels.layout import DENSE_LEVELS, INPUT, InputCode, Structs
from layersweep_engine.limits import MAX_LEVELS
from layersweep_engine.trials.settings import Scaling

_FIRST_MOST_LEVELS = 256
_MOST_ROWS = 50_000
_MOST_CELLS = 5_000_000


def learn_input_rules(
    dataset: Dataset, rows: Indices, scaling: Scaling, bins: int, version: int
) -> Structs:
    """`rows` are in random order, so that the first of them are a fair sample."""
    is_category = np.array([feature.kind == "category" for feature in dataset.schema.features])
    sample = dataset.features[rows[: min(_MOST_ROWS, max(1000, _MOST_CELLS // len(is_category)))]]
    missing = np.isnan(sample)
    numbers = np.flatnonzero(~is_category)
    cells = sample[:, numbers].astype(np.float64)
    # An empty column is as good as a constant one.
    cells[:, missing[:, numbers].all(axis=0)] = 0
    rules = [_standardise(numbers, cells) if scaling == "standard" else _clip(numbers, cells)]
    if bins:
        rules.append(_ramps(numbers, cells, bins))
    categories, flagged = np.flatnonzero(is_category).tolist(), missing.any(axis=0)
    if version == 1:
        levels = [_levels(column, sample[:, column], _FIRST_MOST_LEVELS) for column in categories]
        flagged &= is_category | (scaling == "robust")
    else:
        most = most_levels(dataset.schema)
        levels = [_levels(column, dataset.features[rows, column], most) for column in categories]
    rules += [each for each in levels if len(each) <= DENSE_LEVELS]
    rules.append(_rules(InputCode.SCALED, np.flatnonzero(flagged), 0, 0, fill=1))
    rules += [each for each in levels if len(each) > DENSE_LEVELS]  # The kernels look these up.
    return np.concatenate(rules, dtype=INPUT)


def most_levels(schema: Schema) -> int:
    """So many of a category's commonest levels get an input. Rarer ones count as unseen."""
    counts, left = sorted(len(feature.levels) for feature in schema.features), MAX_LEVELS
    for place, count in enumerate(counts):
        if count > (share := left // (len(counts) - place)):
            return max(share, DENSE_LEVELS)
        left -= count
    return MAX_LEVELS


def _standardise(columns: Indices, cells: Doubles) -> Structs:
    return _rules(InputCode.SCALED, columns, np.nanmean(cells, 0), _inverse(np.nanstd(cells, 0)))


def _clip(columns: Indices, cells: Doubles) -> Structs:
    least, lower, median, upper, most = _quantiles(cells, 4)
    spread = np.where(upper > lower, upper - lower, (most - least) / 2)
    return _rules(InputCode.CLIPPED, columns, median, _inverse(spread))


def _ramps(columns: Indices, cells: Doubles, bins: int) -> Structs:
    """An input for each quantile bin, which climbs as the value crosses that bin."""
    edges = _quantiles(_thin_ties(cells, len(cells) // bins + 1), bins)
    wide = np.diff(edges, axis=0) > 0
    # One ramp would only repeat the scaled column.
    column, edge = np.nonzero((wide & (wide.sum(axis=0) > 1)).T)
    low, high = edges[edge, column], edges[edge + 1, column]
    middle, scale = (low + high) / 2, _inverse(high - low)
    at_median = np.clip((_quantiles(cells, 2)[1, column] - middle) * scale, -0.5, 0.5)
    return _rules(InputCode.RAMP, columns[column], middle, scale, at_median)


def _thin_ties(cells: Doubles, most: int) -> Doubles:
    """Keep only so many of each value, or a column of mostly zeros would spend its bins on them."""
    ordered = np.sort(cells, axis=0)
    ordered[most:][ordered[most:] == ordered[:-most]] = np.nan
    return ordered


def _levels(column: int, cells: ArrayLike, most: int) -> Structs:
    codes = np.asarray(cells)
    levels, counts = np.unique(codes[codes >= 0], return_counts=True)
    # With no level at all, one that never matches keeps the network from having no inputs.
    kept = np.sort(levels[np.argsort(-counts, kind="stable")[:most]]) if len(levels) else [-2]
    return _rules(InputCode.LEVEL, np.full(len(kept), column), kept, 1)


def _quantiles(cells: Doubles, parts: int) -> Doubles:
    """Of each column, ignoring NaN. `np.nanquantile` would loop over the columns in Python."""
    last = (~np.isnan(cells)).sum(axis=0) - 1
    places = np.rint(np.outer(np.linspace(0, 1, parts + 1), last)).astype(np.int64)
    return np.take_along_axis(np.sort(cells, axis=0), places, axis=0)


def _inverse(spread: Doubles) -> Doubles:
    """A column that did not vary in training is silenced."""
    varies = spread > 1e-30
    return np.where(varies, 1 / np.where(varies, spread, 1), 0)


def _rules(
    code: InputCode, columns: Indices, shift: ArrayLike, scale: ArrayLike, fill: ArrayLike = 0
) -> Structs:
    rules = np.empty(len(columns), INPUT)
    rules["code"], rules["column"] = code, columns
    rules["shift"], rules["scale"], rules["fill"] = shift, scale, fill
    return rules

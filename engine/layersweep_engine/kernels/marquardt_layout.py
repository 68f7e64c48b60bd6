"""How the state of Levenberg–Marquardt lies in memory.

    tier     a layer of weights, in which a bias is the weight of a last input that is always 1
    part     the sums that make one block of the Gauss–Newton matrix, between two tiers
    prior    the penalty that some parameters share

Parameters are numbered by tier, then by unit, then by input. Buffers hold float64s, and their
addresses count in those.
"""

from enum import IntEnum
from functools import lru_cache
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from layersweep_engine.kernels.layout import BLOCK, LINE, Structs, _padded, _struct

PANEL = 48
"""Rows that are multiplied together. It is a whole number of tiles and of vectors on any CPU."""
PANEL_WIDTH = 256
"""Pairs of inputs that are multiplied together, so that they stay in the second-level cache."""
_FEW_PAIRS = 6


class Phase(IntEnum):
    """An iteration goes through these in order, and back to PROPOSE if its step fails."""

    LINEARISE = 0
    PROPOSE = 1
    TRY = 2
    WATCH = 3


TIER = _struct(
    "units inputs first "  # `first` is the number of its first parameter.
    "values pitch "  # An offset into `factors`: (BLOCK, pitch), the inputs of each row.
    "deltas"  # Likewise: (units, outputs, BLOCK), the slope of each output by each unit's sum.
)
PART = _struct(
    "lower upper "  # Its tiers, which may be the same.
    "pairs sums pitch "  # An offset into `sums`: (pairs of units, pitch).
    "by_pair "  # Whether each pair of units gets a product of its own.
    "stride"  # Inputs i and j are at i * stride + j; or if this is 0, at i (i + 1) / 2 + j.
)
PRIOR = _struct("", "penalty determined squares")
MARQUARDT = _struct(
    "training tiers parts part_count priors prior_count "
    "places prior_of "  # For each parameter: its offset in the network's memory, and its prior.
    "by_evidence linear observations phase "
    "failures calm "  # The steps in a row that failed, and that gained next to nothing.
    "parameters pitch sums_size panel_pitch "
    "sums factors couplings panel matrix inverse gradient origin step variances",
    "damping loss "
    "foretold "  # The objective's fall, were it quadratic.
    "scale",  # The mean diagonal of JᵀJ.
)


class MarquardtLayout(NamedTuple):
    tiers: Structs
    parts: Structs
    sizes: dict[str, int]
    """Fields of MARQUARDT."""
    buffers: dict[str, int]
    """Likewise, but as offsets into one piece of memory."""
    doubles: int
    """The length of that memory."""


@lru_cache(maxsize=1024)
def lay_out_marquardt(sizes: tuple[int, ...]) -> MarquardtLayout:
    """`sizes` run from inputs to outputs. Nothing here grows with the rows."""
    tiers, parameters, factors = [], 0, 0
    for below, units in pairwise(sizes):
        pitch = _odd_lines(below + 1)
        tiers.append((units, below + 1, parameters, factors, pitch, factors + BLOCK * pitch))
        parameters += units * (below + 1)
        factors += BLOCK * (pitch + units * sizes[-1])

    parts, sums = [], 0
    for lower, upper in combinations_with_replacement(range(len(tiers)), 2):
        (units, inputs, *_), (other_units, other_inputs, *_) = tiers[lower], tiers[upper]
        pairs = units * (units + 1) // 2 if lower == upper else units * other_units
        if by_pair := pairs <= _FEW_PAIRS:
            stride = _odd_lines(other_inputs)
            rows, pitch = pairs, _padded(inputs) * stride
        else:
            stride = 0 if lower == upper else other_inputs
            columns = inputs * stride or inputs * (inputs + 1) // 2
            rows, pitch = _padded(pairs), _odd_lines(columns + LINE // 2)
        parts.append((lower, upper, pairs, sums, pitch, by_pair, stride))
        sums += rows * pitch

    pitch, rows = _odd_lines(parameters + 1 + LINE), _padded(parameters)
    panel_pitch = _odd_lines(PANEL_WIDTH + max(sizes) + 1 + LINE)
    lengths = {
        "sums": sums,
        "factors": factors,
        "couplings": PANEL * BLOCK,
        "panel": BLOCK * panel_pitch,
        "matrix": rows * pitch,
        "inverse": rows * pitch,
        **dict.fromkeys(("gradient", "origin", "step", "variances"), pitch),
    }
    *starts, end = np.cumsum([0, *map(_padded, lengths.values())]).tolist()
    return MarquardtLayout(
        np.array(tiers, TIER),
        np.array(parts, PART),
        {"parameters": parameters, "pitch": pitch, "sums_size": sums, "panel_pitch": panel_pitch},
        dict(zip(lengths, starts, strict=True)),
        end,
    )


def _odd_lines(count: int) -> int:
    """Whole vectors, and an odd number of cache lines, so that rows use every set of the cache."""
    return _padded(count) + LINE // 2

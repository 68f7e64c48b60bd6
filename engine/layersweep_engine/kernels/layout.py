"""How a network, its data and its training state lie in memory.

Kernels see shapes as data, so one compilation serves every architecture.

    address   a place in memory, counted in float32s, so that `address + i` is element i
    block     up to BLOCK rows of a batch, which pass through the network together
    slot      the scratch memory of one block; a wave is the blocks that run side by side

Within a block the rows lie along the vector lanes: values are (units, BLOCK). A narrow layer
then wastes no lanes, and both passes read the weights as they are stored, (units, stride).
Padding starts at zero and stays there, because every gradient that reaches it is zero.
"""

from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layersweep_engine.arrays import Floats, Indices

BLOCK = 64
LINE = 16
"""Floats in a cache line, and so in the widest vector."""
DENSE_LEVELS = 256

Address = int
Struct = Any
"""One element of a structured array; kernels read and write its fields as attributes."""
Structs = NDArray[Any]


class InputCode(IntEnum):
    """How an input is made from x = (cell - shift) * scale. A missing cell gives `fill`."""

    SCALED = 0
    CLIPPED = 1
    RAMP = 2
    LEVEL = 3


class Update(IntEnum):
    ADAM = 0
    MOMENTUM = 1
    NESTEROV = 2
    NONE = 3


class Copy(IntEnum):
    """The parameter-shaped buffers that follow one another in a trainer's memory."""

    WEIGHTS = 0
    GRADIENT = 1
    VELOCITY = 2
    VARIANCE = 3
    BEST = 4


def _struct(whole: str, real: str = "") -> np.dtype[Any]:
    fields = [(name, "i8") for name in whole.split()] + [(name, "f8") for name in real.split()]
    return np.dtype(fields, align=True)


INPUT = np.dtype(
    [("code", "i4"), ("column", "i4"), ("shift", "f4"), ("scale", "f4"), ("fill", "f4")], align=True
)
LAYER = _struct(
    "units "
    "pitch "  # The row length of `transposed`, and of the next layer's weights.
    "weights biases "  # Offsets into the parameters.
    "values transposed slopes deltas"  # Offsets into a slot.
)
NETWORK = _struct(
    "layers depth "  # Layer 0 holds the inputs, and layer `depth` the outputs.
    "dense looked_up lookups "  # See `Lookups`.
    "inputs columns parameters size hidden output "
    "slot_size gathered cells targets row_weights totals",
    "gain",  # The slope b of logistic units.
)
TRAINING = _struct(
    "network features targets row_weights "
    "coded "  # Whether a row's target is one class index, or one number for each output.
    "rows count watched watched_count watch_every "
    "curve "  # (epochs, 2): the loss on the training rows, and on the watched ones.
    "epochs batch_size update cross_entropy shuffle scheduled by_weight patience "
    "random key position batch_start batch_end epoch steps best_epoch finished",
    "learning_rate momentum beta2 epsilon weight_decay penalty dropout smoothing sparsity "
    "rate step_size scale velocity_share variance_share "
    "batch_weight epoch_loss epoch_weight best_loss",
)


class MemoryLayout(NamedTuple):
    layers: Structs
    size: int
    """Of the padded parameters."""
    slot: tuple[int, ...]
    """The NETWORK fields from `slot_size` on."""


class Lookups(NamedTuple):
    """How the kernels of `lookups.py` find the inputs of categories that have many levels."""

    dense: int
    """The inputs before this one are multiplied as usual."""
    categories: int
    table: Indices
    """Each category's column, start and levels. From its start on, each level's input, or -1."""


def plan_lookups(rules: Structs) -> Lookups:
    """For the categories of over DENSE_LEVELS levels with which the rules end."""
    none = Lookups(len(rules), 0, np.zeros(1, np.int64))
    if len(rules) <= DENSE_LEVELS:
        return none
    is_level = (rules["code"] == InputCode.LEVEL) & (rules["scale"] == 1) & (rules["fill"] == 0)
    columns = np.where(is_level & (rules["shift"] >= 0), rules["column"], -1)
    starts = np.flatnonzero(np.diff(columns, prepend=-2))
    is_long = (columns[starts] >= 0) & (np.diff(starts, append=len(rules)) > DENSE_LEVELS)
    trailing = starts[np.logical_and.accumulate(is_long[::-1])[::-1]]
    if not len(trailing):
        return none
    # The dense products run in whole vectors, so they take the first few levels too.
    dense = _padded(max(1, int(trailing[0])))
    heads, maps, start = [], [], 3 * len(trailing)
    for own in np.split(np.arange(dense, len(rules)), trailing[1:] - dense):
        codes = rules["shift"][own].astype(np.int64)
        maps.append(np.full(codes.max() + 1, -1))
        maps[-1][codes] = own
        heads += [columns[own[0]], start, len(maps[-1])]
        start += len(maps[-1])
    return Lookups(dense, len(trailing), np.concatenate([heads, *maps], dtype=np.int64))


@lru_cache(maxsize=1024)
def lay_out(columns: int, sizes: tuple[int, ...]) -> MemoryLayout:
    """Place a network whose `sizes` run from inputs to outputs, fed from `columns` columns."""
    layers = []
    size = slot_size = pitch_below = 0

    def reserve(units: int) -> int:
        nonlocal slot_size
        slot_size += _padded(units) * BLOCK
        return slot_size - _padded(units) * BLOCK

    for index, units in enumerate(sizes):
        weights, biases = size, size + _padded(units) * pitch_below
        pitch_below = _pitch(units)
        values, transposed = reserve(units), reserve(pitch_below)
        slopes, deltas = (reserve(units), reserve(units)) if index else (0, 0)
        layers.append((units, pitch_below, weights, biases, values, transposed, slopes, deltas))
        size = biases + _padded(units) if index else 0
    extras = reserve(columns), reserve(columns), reserve(sizes[-1]), reserve(1), reserve(1)
    return MemoryLayout(np.array(layers, LAYER), size, (slot_size, *extras))


def allocate(floats: int) -> Floats:
    """Zeros that start on a cache line."""
    memory = np.zeros(floats + LINE, np.float32)
    start = -address_of(memory) % LINE
    return memory[start : start + floats]


def address_of(array: NDArray[Any]) -> Address:
    """The caller keeps the array alive for as long as a kernel may use the address."""
    return int(array.ctypes.data) // 4


def _padded(count: int) -> int:
    return -(-count // LINE) * LINE


def _pitch(units: int) -> int:
    # Rows that lie a large power of two apart would fight over the same cache sets.
    return _padded(units) + (LINE if _padded(units) % 128 == 0 else 0)

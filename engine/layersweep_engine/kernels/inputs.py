"""Bring a block of rows into a slot.

Preprocessing happens here, on the way in, so no fold ever needs its own copy of the table.
"""

from layersweep_engine.kernels.compiler import LANES, inlined, kernel
from layersweep_engine.kernels.layout import BLOCK, Address, InputCode, Struct
from layersweep_engine.kernels.lookups import find_levels
from layersweep_engine.kernels.machine import index_at, input_at, layer_at
from layersweep_engine.kernels.matrix import transpose
from layersweep_engine.kernels.vector import (
    Vector,
    at_least,
    at_most,
    if_equal,
    load,
    load_first,
    read,
    splat,
    sqrt,
    store,
    write,
)


@inlined
def whole_vectors(count: int) -> int:
    return (count + LANES - 1) & -LANES


@kernel
def load_inputs(net: Struct, features: Address, rows: Address, count: int, slot: Address) -> None:
    """Spare lanes repeat the last row, so that they stay finite whenever real rows do."""
    columns = net.columns
    pitch, gathered, cells = whole_vectors(columns), slot + net.gathered, slot + net.cells
    for i in range(whole_vectors(count)):
        row = features + index_at(rows, min(i, count - 1)) * columns
        for column in range(0, columns, LANES):
            store(gathered + i * pitch + column, load_first(row + column, columns - column))
    transpose(cells, BLOCK, gathered, pitch, count, columns)

    if net.looked_up:
        find_levels(net, count, slot)
    inputs, values = net.inputs, slot + layer_at(net.layers, 0).values
    for unit in range(net.dense):
        rule = input_at(inputs, unit)
        source, code, shift, scale = cells + rule.column * BLOCK, rule.code, rule.shift, rule.scale
        fill = rule.fill
        for i in range(0, count, LANES):
            cell = load(source + i)
            encoded = _encode(code, (cell - shift) * scale)
            store(values + unit * BLOCK + i, if_equal(cell, cell, encoded, fill))


@inlined
def _encode(code: int, x: Vector) -> Vector:
    if code == InputCode.SCALED:
        return x
    if code == InputCode.RAMP:
        return at_most(at_least(x, -0.5), 0.5)
    if code == InputCode.LEVEL:
        return if_equal(x, 0, 1, 0)
    x = at_most(at_least(x, -1e6), 1e6)
    return x / sqrt(1 + x * x * (1 / 9))


@inlined
def load_targets(net: Struct, fit: Struct, rows: Address, count: int, slot: Address) -> None:
    """Spare lanes get no weight, which keeps them out of the loss and the gradient."""
    outputs = layer_at(net.layers, net.depth).units
    targets, row_weights = slot + net.targets, slot + net.row_weights
    given_targets, given_weights = fit.targets, fit.row_weights
    width = 1 if fit.coded else outputs
    store(row_weights + whole_vectors(count) - LANES, splat(0))
    for i in range(count):
        write(row_weights + i, read(given_weights + index_at(rows, i)))
    for unit in range(width):
        for i in range(count):
            write(
                targets + unit * BLOCK + i, read(given_targets + index_at(rows, i) * width + unit)
            )
    if fit.coded:
        # Two classes share one output, which stands for the second.
        first_class = 1 if outputs == 1 else 0
        off = fit.smoothing / max(outputs, 2)
        on = off + 1 - fit.smoothing
        for i in range(0, count, LANES):
            label = load(targets + i)
            for unit in range(outputs):
                store(targets + unit * BLOCK + i, if_equal(label, first_class + unit, on, off))

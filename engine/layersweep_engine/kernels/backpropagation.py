"""The textbook's algorithm, for one block of `count` rows.

For a layer of U units over I inputs, and R rows:

    forward     values (U, R)    = f(weights (U, I) · values below (I, R) + biases)
    backward    deltas (I, R)    = f' × weightsᵀ (I, U) · deltas above (U, R)
    gradient    gradient (U, I) += deltas (U, R) · values belowᵀ (R, I)
"""

from layersweep_engine.kernels.activations import ActivationCode, activate, drop_units
from layersweep_engine.kernels.compiler import LANES, inlined, kernel
from layersweep_engine.kernels.inputs import load_targets
from layersweep_engine.kernels.layout import BLOCK, Address, Copy, Struct
from layersweep_engine.kernels.lookups import add_level_gradient, add_level_weights
from layersweep_engine.kernels.losses import (
    logistic_cross_entropy,
    poisson_cross_entropy,
    softmax_cross_entropy,
    squared_error,
)
from layersweep_engine.kernels.machine import layer_at
from layersweep_engine.kernels.matrix import multiply, transpose
from layersweep_engine.kernels.vector import load, read, splat, store, total, write


@kernel
def forward(net: Struct, output: int, dropout: float, key: int, count: int, slot: Address) -> None:
    """`output` is the kind of the last layer's units, and `key` seeds the dropout."""
    for index in range(1, net.depth + 1):
        below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
        multiply(
            slot + layer.values, BLOCK,
            net.parameters + layer.weights, below.pitch, 1,
            slot + below.values, BLOCK,
            layer.units, count, below.units if index > 1 else net.dense, False,
        )  # fmt: skip
        if index == 1 and net.looked_up:
            add_level_weights(net, count, slot)
        hidden = index < net.depth
        kind = net.hidden if hidden else output
        activate(kind, net.gain, layer, net.parameters + layer.biases, count, slot)
        if hidden and dropout > 0:
            drop_units(dropout, key, layer, count, slot)


@kernel
def compare(
    net: Struct, fit: Struct, rows: Address, count: int, slot: Address
) -> tuple[float, float]:
    """Set the output deltas. Returns the rows' weighted loss, and their weight."""
    load_targets(net, fit, rows, count, slot)
    last = layer_at(net.layers, net.depth)
    outputs, loss, weight = last.units, splat(0), splat(0)
    for lane in range(slot, slot + count, LANES):
        values, targets, deltas = lane + last.values, lane + net.targets, lane + last.deltas
        if not fit.cross_entropy:
            losses = squared_error(values, lane + last.slopes, targets, deltas, outputs)
        elif net.output == ActivationCode.SOFTMAX:
            losses = softmax_cross_entropy(values, targets, deltas, outputs)
        elif net.output == ActivationCode.EXP:
            losses = poisson_cross_entropy(values, targets, deltas, outputs)
        else:
            losses = logistic_cross_entropy(values, targets, deltas, outputs)
        row_weights = load(lane + net.row_weights)
        for i in range(deltas, deltas + outputs * BLOCK, BLOCK):
            store(i, load(i) * row_weights)
        loss += losses * row_weights
        weight += row_weights
    return total(loss), total(weight)


@kernel
def backward(net: Struct, count: int, slot: Address) -> None:
    """Carry the deltas down, and turn each layer's values the way that the gradient reads them."""
    for index in range(net.depth - 1, -1, -1):
        layer, above = layer_at(net.layers, index), layer_at(net.layers, index + 1)
        units = layer.units if index else net.dense
        deltas, slopes = slot + layer.deltas, slot + layer.slopes
        transpose(slot + layer.transposed, layer.pitch, slot + layer.values, BLOCK, units, count)
        if index == 0:
            break
        multiply(
            deltas, BLOCK,
            net.parameters + above.weights, 1, layer.pitch,
            slot + above.deltas, BLOCK,
            units, count, above.units, False,
        )  # fmt: skip
        for unit in range(units):
            for i in range(unit * BLOCK, unit * BLOCK + count, LANES):
                store(deltas + i, load(deltas + i) * load(slopes + i))


@inlined
def add_gradient(
    net: Struct, index: int, first: int, units: int, count: int, slot: Address, add: bool
) -> None:
    """For `units` units of a layer from `first` on. Unless `add`, start the sum afresh."""
    below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
    gradient = net.parameters + Copy.GRADIENT.value * net.size
    deltas, biases = slot + layer.deltas + first * BLOCK, gradient + layer.biases + first
    multiply(
        gradient + layer.weights + first * below.pitch, below.pitch,
        deltas, BLOCK, 1,
        slot + below.transposed, below.pitch,
        units, below.units if index > 1 else net.dense, count, add,
    )  # fmt: skip
    if index == 1 and net.looked_up:
        add_level_gradient(net, first, units, count, slot, add)
    for unit in range(units):
        delta = splat(0)
        for i in range(unit * BLOCK, unit * BLOCK + count, LANES):
            delta += load(deltas + i)
        write(biases + unit, total(delta) + read(biases + unit) if add else total(delta))

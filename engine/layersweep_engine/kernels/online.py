"""Backpropagation of a single row, for batches of one.

One row would fill one lane of a block's vectors, so here a layer's units lie along the lanes.
The inputs and outputs stay as they are in a block, and so share its preprocessing and its losses.
"""

from layersweep_engine.kernels.activations import activate, dropout_mask, respond
from layersweep_engine.kernels.compiler import LANES, inlined, kernel
from layersweep_engine.kernels.layout import BLOCK, Address, Copy, Struct
from layersweep_engine.kernels.machine import layer_at
from layersweep_engine.kernels.matrix import multiply, transpose
from layersweep_engine.kernels.vector import load, load_first, read, splat, store, total, write


@kernel
def forward_row(net: Struct, output: int, dropout: float, key: int, slot: Address) -> None:
    """Every layer but the last leaves its values in `transposed`."""
    first = layer_at(net.layers, 0)
    transpose(slot + first.transposed, first.pitch, slot + first.values, BLOCK, first.units, 1)
    for index in range(1, net.depth + 1):
        below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
        inputs, count, pitch = slot + below.transposed, below.units, below.pitch
        weights, biases = net.parameters + layer.weights, net.parameters + layer.biases
        values, slopes, units = slot + layer.transposed, slot + layer.slopes, layer.units
        if index == net.depth:
            for unit in range(units):
                sums = splat(_dot(weights + unit * pitch, inputs, count))
                store(slot + layer.values + unit * BLOCK, sums)
            activate(output, net.gain, layer, biases, 1, slot)
            break
        for unit in range(units):
            write(values + unit, _dot(weights + unit * pitch, inputs, count))
        for i in range(0, units, LANES):
            value, slope = respond(net.hidden, net.gain, load(values + i) + load(biases + i))
            mask = dropout_mask(dropout, key + layer.values + i) if dropout > 0 else splat(1)
            store(values + i, value * mask)
            store(slopes + i, slope * mask)
        tail = units & -LANES
        if tail < units:
            store(values + tail, load_first(values + tail, units - tail))  # Padding is zero.


@kernel
def backward_row(net: Struct, slot: Address) -> None:
    """Carry the deltas down, and set the whole gradient on the way."""
    gradient = Copy.GRADIENT.value * net.size
    for index in range(net.depth, 0, -1):
        below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
        inputs, count, pitch = slot + below.transposed, below.units, below.pitch
        weights, biases = net.parameters + layer.weights, net.parameters + layer.biases
        deltas, step = slot + layer.deltas, BLOCK if index == net.depth else 1
        for unit in range(layer.units):
            delta = read(deltas + unit * step)
            write(biases + gradient + unit, delta)
            for i in range(0, count, LANES):
                store(weights + gradient + unit * pitch + i, delta * load(inputs + i))
        if index == 1:
            break
        errors, slopes = slot + below.deltas, slot + below.slopes
        # With pitches of zero, all the rows of a tile are this one.
        multiply(errors, 0, deltas, 0, step, weights, pitch, 1, count, layer.units, False)
        for i in range(0, count, LANES):
            store(errors + i, load(errors + i) * load(slopes + i))


@inlined
def _dot(a: Address, b: Address, count: int) -> float:
    products = splat(0)
    for i in range(0, count, LANES):
        products += load(a + i) * load(b + i)
    return float(total(products))

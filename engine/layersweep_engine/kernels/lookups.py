"""The first layer's work for categories of many levels.

Of such a category's inputs one is 1 and the rest are 0, so a row's weights are looked up and not
multiplied. These inputs come last, from `net.dense` on. In their place, the first layer's values
hold for each category and row the index of the input that is 1, or -1 if none is.
"""

from layersweep_engine.kernels.compiler import LANES, kernel
from layersweep_engine.kernels.layout import BLOCK, Address, Copy, Struct
from layersweep_engine.kernels.machine import index_at, layer_at
from layersweep_engine.kernels.vector import read, splat, store, write


@kernel
def find_levels(net: Struct, count: int, slot: Address) -> None:
    found = slot + layer_at(net.layers, 0).values + net.dense * BLOCK
    for category in range(net.looked_up):
        cells = slot + net.cells + index_at(net.lookups, 3 * category) * BLOCK
        start, levels = (
            index_at(net.lookups, 3 * category + 1),
            index_at(net.lookups, 3 * category + 2),
        )
        for i in range(count):
            code = read(cells + i)
            known = code == code and 0 <= code < levels
            write(
                found + category * BLOCK + i,
                index_at(net.lookups, start + int(code)) if known else -1,
            )


@kernel
def add_level_weights(net: Struct, count: int, slot: Address) -> None:
    inputs, layer = layer_at(net.layers, 0), layer_at(net.layers, 1)
    for unit in range(layer.units):
        weights = net.parameters + layer.weights + unit * inputs.pitch
        sums = slot + layer.values + unit * BLOCK
        for category in range(net.looked_up):
            found = slot + inputs.values + (net.dense + category) * BLOCK
            for i in range(count):
                level = int(read(found + i))
                if level >= 0:
                    write(sums + i, read(sums + i) + read(weights + level))


@kernel
def add_level_gradient(
    net: Struct, first: int, units: int, count: int, slot: Address, add: bool
) -> None:
    inputs, layer = layer_at(net.layers, 0), layer_at(net.layers, 1)
    for unit in range(first, first + units):
        gradient = net.parameters + Copy.GRADIENT.value * net.size + layer.weights
        gradient += unit * inputs.pitch
        deltas = slot + layer.deltas + unit * BLOCK
        if not add:
            for i in range(net.dense, inputs.units, LANES):
                store(gradient + i, splat(0))
        for category in range(net.looked_up):
            found = slot + inputs.values + (net.dense + category) * BLOCK
            for i in range(count):
                level = int(read(found + i))
                if level >= 0:
                    write(gradient + level, read(gradient + level) + read(deltas + i))

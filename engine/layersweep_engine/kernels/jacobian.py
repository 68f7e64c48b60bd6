"""The Jacobian of one block of rows, kept as its two factors.

The slope of output k by the weight from input i to unit u is deltas[u, k] × values[i]. The
outputs are first scaled by a square root of the loss's curvature, so that JᵀJ is the
Gauss–Newton matrix of any loss.
"""

from layersweep_engine.kernels.activations import ActivationCode
from layersweep_engine.kernels.backpropagation import backward
from layersweep_engine.kernels.compiler import LANES, inlined, kernel
from layersweep_engine.kernels.doubles import store_doubles, widen, write_double
from layersweep_engine.kernels.elementary import exp, logistic
from layersweep_engine.kernels.layout import BLOCK, Address, Struct
from layersweep_engine.kernels.losses import softmax
from layersweep_engine.kernels.machine import layer_at, tier_at
from layersweep_engine.kernels.vector import load, splat, sqrt, store


@kernel
def differentiate(lm: Struct, net: Struct, cross_entropy: int, count: int, slot: Address) -> None:
    """After a forward pass, backpropagate each output in turn, and fill the tiers' factors."""
    outputs = layer_at(net.layers, net.depth).units
    for output in range(outputs):
        for lane in range(slot, slot + count, LANES):
            _seed_deltas(net, cross_entropy, output, lane)
        backward(net, count, slot)
        for index in range(net.depth):
            tier, deltas = tier_at(lm.tiers, index), slot + layer_at(net.layers, index + 1).deltas
            for unit in range(tier.units):
                kept = lm.factors + tier.deltas + (unit * outputs + output) * BLOCK
                _widen_row(kept, deltas + unit * BLOCK, count)
    for index in range(net.depth):
        tier, below = tier_at(lm.tiers, index), layer_at(net.layers, index)
        for row in range(count):
            kept = lm.factors + tier.values + row * tier.pitch
            _widen_row(kept, slot + below.transposed + row * below.pitch, below.units)
            write_double(kept + below.units, 1.0)


@inlined
def _seed_deltas(net: Struct, cross_entropy: int, output: int, lane: Address) -> None:
    """Write one row of R, where RᵀR is the curvature of the loss by the output units' sums."""
    last = layer_at(net.layers, net.depth)
    sums, deltas, own = lane + last.values, lane + last.deltas, output * BLOCK
    every = range(deltas, deltas + last.units * BLOCK, BLOCK)
    weight = load(lane + net.row_weights)
    if net.output == ActivationCode.SOFTMAX:
        # diag(p) - p pᵀ is the sum over k of pₖ (eₖ - p)(eₖ - p)ᵀ.
        softmax(sums, deltas, last.units)
        root = sqrt(weight * load(deltas + own))
        for i in every:
            store(i, load(i) * root * -1)
        store(deltas + own, load(deltas + own) + root)
        return
    if not cross_entropy:
        root = load(lane + last.slopes + own)
    elif net.output == ActivationCode.EXP:
        root = exp(load(sums + own) * 0.5)
    else:
        root = sqrt(logistic(load(sums + own), 1.0) * logistic(load(sums + own), -1.0))
    for i in every:
        store(i, splat(0))
    store(deltas + own, sqrt(weight) * root)


@inlined
def _widen_row(target: Address, source: Address, count: int) -> None:
    for i in range(0, count, LANES):
        store_doubles(target + i, widen(load(source + i)))

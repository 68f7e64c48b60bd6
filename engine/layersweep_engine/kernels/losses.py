"""Each loss takes one vector of rows, returns their losses and writes the output deltas.

Arguments are addresses of (outputs, BLOCK) arrays, moved along to that vector.
"""

from layersweep_engine.kernels.compiler import inlined
from layersweep_engine.kernels.elementary import exp, log
from layersweep_engine.kernels.layout import BLOCK, Address
from layersweep_engine.kernels.vector import Vector, at_least, if_less, load, splat, store


@inlined
def squared_error(
    values: Address, slopes: Address, targets: Address, deltas: Address, outputs: int
) -> Vector:
    loss = splat(0)
    for i in range(0, outputs * BLOCK, BLOCK):
        error = load(values + i) - load(targets + i)
        store(deltas + i, error * load(slopes + i))
        loss += 0.5 * error * error
    return loss


@inlined
def logistic_cross_entropy(
    sums: Address, targets: Address, deltas: Address, outputs: int
) -> Vector:
    loss = splat(0)
    for i in range(0, outputs * BLOCK, BLOCK):
        z, target = load(sums + i), load(targets + i)
        tail = exp(if_less(z, 0, z, z * -1))
        store(deltas + i, if_less(z, 0, tail, 1) / (1 + tail) - target)
        loss += at_least(z, 0) - z * target + log(1 + tail)
    return loss


@inlined
def poisson_cross_entropy(sums: Address, targets: Address, deltas: Address, outputs: int) -> Vector:
    """Without the term that depends on the targets alone."""
    loss = splat(0)
    for i in range(0, outputs * BLOCK, BLOCK):
        z, target = load(sums + i), load(targets + i)
        rate = exp(z)
        store(deltas + i, rate - target)
        loss += rate - z * target
    return loss


@inlined
def softmax_cross_entropy(sums: Address, targets: Address, deltas: Address, outputs: int) -> Vector:
    normaliser = softmax(sums, deltas, outputs)
    loss = splat(0)
    for i in range(0, outputs * BLOCK, BLOCK):
        target = load(targets + i)
        store(deltas + i, load(deltas + i) - target)
        loss += target * (normaliser - load(sums + i))
    return loss


@inlined
def softmax(sums: Address, probabilities: Address, outputs: int) -> Vector:
    """Write the probabilities, and return the log of the sum of the exponentials."""
    highest = load(sums)
    for i in range(BLOCK, outputs * BLOCK, BLOCK):
        highest = at_least(highest, load(sums + i))
    mass = splat(0)
    for i in range(0, outputs * BLOCK, BLOCK):
        odds = exp(load(sums + i) - highest)
        store(probabilities + i, odds)
        mass += odds
    share = 1 / mass
    for i in range(0, outputs * BLOCK, BLOCK):
        store(probabilities + i, load(probabilities + i) * share)
    return highest + log(mass)

"""Levenberg–Marquardt, on the summed loss plus Σ penalty × w² / 2.

    linearise   sum the gradient g and the Gauss–Newton matrix JᵀJ over the rows
    propose     solve (JᵀJ + penalties + damping) step = -g
    try         if the step lowers the objective, keep it; if not, damp more and propose again

It is cut into pieces of one block of rows or one solve, so that a call can return after any.
"""

import math

from layersweep_engine.kernels.activations import ActivationCode
from layersweep_engine.kernels.backpropagation import add_gradient, backward, compare, forward
from layersweep_engine.kernels.cholesky import factorise, substitute
from layersweep_engine.kernels.compiler import inlined, kernel
from layersweep_engine.kernels.doubles import clear_doubles, read_double, write_double
from layersweep_engine.kernels.epochs import end_epoch
from layersweep_engine.kernels.evidence import count_determined, prior_of, update_penalties
from layersweep_engine.kernels.inputs import load_inputs
from layersweep_engine.kernels.jacobian import differentiate
from layersweep_engine.kernels.layout import BLOCK, Address, Copy, Struct
from layersweep_engine.kernels.machine import (
    FLUSH_TO_ZERO,
    index_at,
    layer_at,
    marquardt_at,
    network_at,
    set_float_mode,
    training_at,
)
from layersweep_engine.kernels.marquardt_layout import Phase
from layersweep_engine.kernels.normal_equations import add_block, assemble
from layersweep_engine.kernels.vector import read, write

_LEAST_DAMPING = 1e-14
"""As a share of the matrix's mean diagonal. Below it lies the rounding of float64."""
_ROUNDING = 1e-7
"""A loss in float32 cannot show a smaller fall than this share of itself."""
_MOST_FAILURES = 10
_CALM_FALL, _CALM_STEPS = 5e-4, 8
"""It has converged when so many steps in a row each gain less than this share of the objective."""
_CALM_LINEAR_FALL, _CALM_LINEAR_STEPS = 1e-4, 2
"""A linear network has no plateaus to cross."""
_COUNT_EVERY = 4


def iterate(job: Address, slot: Address, budget: int) -> None:
    """Do about `budget` multiply-adds, then return, so that Python can stop or carry on."""
    mode = set_float_mode(FLUSH_TO_ZERO)
    lm = marquardt_at(job, 0)
    fit = training_at(lm.training, 0)
    net = network_at(fit.network, 0)
    while budget > 0 and not fit.finished:
        if lm.phase == Phase.LINEARISE:
            _linearise(lm, net, fit, slot)
            budget -= BLOCK * (lm.sums_size + layer_at(net.layers, net.depth).units * net.size)
        elif lm.phase == Phase.PROPOSE:
            _propose(lm, net, fit)
            budget -= lm.parameters**3 // 3
        elif lm.phase == Phase.TRY:
            _try(lm, net, fit, slot)
        else:
            _watch(lm, net, fit, slot)
        budget -= BLOCK * (net.size + 1000)
    set_float_mode(mode)


@kernel
def _linearise(lm: Struct, net: Struct, fit: Struct, slot: Address) -> None:
    first = fit.position == 0
    count = _score_block(net, fit, fit.rows, fit.count, slot)
    backward(net, count, slot)
    for index in range(1, net.depth + 1):
        add_gradient(net, index, 0, layer_at(net.layers, index).units, count, slot, not first)
    # In linear regression the matrix does not depend on the weights.
    if fit.epoch == 0 or not (lm.linear and net.output == ActivationCode.IDENTITY):
        if first:
            clear_doubles(lm.sums, lm.sums_size)
        differentiate(lm, net, fit.cross_entropy, count, slot)
        add_block(lm, layer_at(net.layers, net.depth).units, count)
    if fit.position == fit.count:
        lm.loss, fit.batch_weight = fit.epoch_loss, fit.epoch_weight
        for p in range(lm.parameters):
            place = net.parameters + index_at(lm.places, p)
            write_double(lm.origin + p, read(place))
            write_double(lm.gradient + p, read(place + Copy.GRADIENT.value * net.size))
        _enter(lm, fit, Phase.PROPOSE.value)


@kernel
def _propose(lm: Struct, net: Struct, fit: Struct) -> None:
    assemble(lm)
    size, trace = lm.parameters, 0.0
    for p in range(size):
        trace += read_double(lm.matrix + p * lm.pitch + p)
    lm.scale = trace / size + 1e-30
    lm.damping = max(lm.damping, _LEAST_DAMPING * lm.scale)
    if net.output == ActivationCode.SOFTMAX:
        # Softmax ignores a shift of all its biases, along which rounding would drive the step.
        lm.damping = max(lm.damping, _ROUNDING * fit.batch_weight)
    for p in range(size):
        row, penalty = lm.matrix + p * lm.pitch, prior_of(lm, p).penalty
        write_double(row + p, read_double(row + p) + penalty + lm.damping)
        write_double(row + size, _slope(lm, p))
    if not factorise(lm.matrix, lm.pitch, size, lm.couplings):
        _reject(lm, net, fit, False)
        return
    substitute(lm.matrix, lm.pitch, size, lm.step)
    lm.foretold = 0.0
    for p in range(size):
        step = read_double(lm.step + p)
        lm.foretold += step * (lm.damping * step - _slope(lm, p)) / 2
        write(net.parameters + index_at(lm.places, p), read_double(lm.origin + p) + step)
    _enter(lm, fit, Phase.TRY.value)


@kernel
def _try(lm: Struct, net: Struct, fit: Struct, slot: Address) -> None:
    _score_block(net, fit, fit.rows, fit.count, slot)
    if fit.position < fit.count:
        return
    before, after = lm.loss, fit.epoch_loss
    for p in range(lm.parameters):
        penalty, weight = prior_of(lm, p).penalty, read_double(lm.origin + p)
        before += penalty * weight**2 / 2
        after += penalty * (weight + read_double(lm.step + p)) ** 2 / 2
    if after < before:
        _accept(lm, fit, before - after, abs(before))
    else:
        _reject(lm, net, fit, lm.foretold < _ROUNDING * abs(before))


@inlined
def _accept(lm: Struct, fit: Struct, fall: float, objective: float) -> None:
    lm.loss, lm.failures = fit.epoch_loss, 0
    calm = fall < (_CALM_LINEAR_FALL if lm.linear else _CALM_FALL) * objective
    if lm.by_evidence:
        # Counting costs as much as a solve, and the count soon changes only slowly.
        if lm.linear or fit.epoch < 2 * _COUNT_EVERY or fit.epoch % _COUNT_EVERY == 0:
            count_determined(lm)
        calm &= not update_penalties(lm, fit.cross_entropy, calm)
    lm.calm = lm.calm + 1 if calm else 0
    # Nielsen's rule: the better the fall was foretold, the less the next step is damped.
    lm.damping *= max(1 / 3, 1 - (2 * fall / lm.foretold - 1) ** 3)
    _enter(lm, fit, Phase.WATCH.value)


@kernel
def _reject(lm: Struct, net: Struct, fit: Struct, at_minimum: bool) -> None:
    for p in range(lm.parameters):
        write(net.parameters + index_at(lm.places, p), read_double(lm.origin + p))
    lm.failures += 1
    lm.damping *= 1 << lm.failures
    if at_minimum or lm.failures == _MOST_FAILURES:
        lm.calm = _CALM_STEPS
        _enter(lm, fit, Phase.WATCH.value)
    else:
        _enter(lm, fit, Phase.PROPOSE.value)


@kernel
def _watch(lm: Struct, net: Struct, fit: Struct, slot: Address) -> None:
    if fit.watched_count:
        _score_block(net, fit, fit.watched, fit.watched_count, slot)
    if fit.position == fit.watched_count:
        watched_loss = fit.epoch_loss / fit.epoch_weight if fit.watched_count else math.nan
        fit.epoch_loss, fit.epoch_weight = lm.loss, fit.batch_weight
        end_epoch(net, fit, watched_loss)
        fit.finished |= lm.calm >= (_CALM_LINEAR_STEPS if lm.linear else _CALM_STEPS)
        _enter(lm, fit, Phase.LINEARISE.value)


@kernel
def _score_block(net: Struct, fit: Struct, rows: Address, total: int, slot: Address) -> int:
    """Pass the next block of `rows` forward, and tally its loss. Returns its length."""
    block, count = rows + 2 * fit.position, min(BLOCK, total - fit.position)
    load_inputs(net, fit.features, block, count, slot)
    output = ActivationCode.IDENTITY.value if fit.cross_entropy else net.output
    forward(net, output, 0.0, 0, count, slot)
    loss, weight = compare(net, fit, block, count, slot)
    fit.position += count
    fit.epoch_loss += loss
    fit.epoch_weight += weight
    return int(count)


@inlined
def _enter(lm: Struct, fit: Struct, phase: int) -> None:
    lm.phase, fit.position, fit.epoch_loss, fit.epoch_weight = phase, 0, 0.0, 0.0


@inlined
def _slope(lm: Struct, p: int) -> float:
    """Of the objective, by parameter p."""
    pull = prior_of(lm, p).penalty * read_double(lm.origin + p)
    return float(read_double(lm.gradient + p) + pull)

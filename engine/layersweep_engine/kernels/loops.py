"""The two entry points. Each is compiled twice: with `prange` as `range`, and in parallel.

A wave of blocks runs side by side, one to a slot. Each weight then sums its gradient over those
blocks in their order, so the result is the same to the bit for any number of slots or threads.
"""

import math

from numba import prange

from layersweep_engine.kernels.activations import ActivationCode
from layersweep_engine.kernels.backpropagation import add_gradient, backward, compare, forward
from layersweep_engine.kernels.compiler import LANES, inlined, kernel
from layersweep_engine.kernels.epochs import end_epoch, random_bits, shuffle
from layersweep_engine.kernels.inputs import load_inputs
from layersweep_engine.kernels.layout import BLOCK, LINE, Address, Struct, Update
from layersweep_engine.kernels.losses import softmax
from layersweep_engine.kernels.machine import (
    FLUSH_TO_ZERO,
    layer_at,
    network_at,
    set_float_mode,
    training_at,
)
from layersweep_engine.kernels.online import backward_row, forward_row
from layersweep_engine.kernels.optimisers import plan_step, update
from layersweep_engine.kernels.vector import read, write

_INDEX = 2
"""The floats that one row index takes."""


def train(job: Address, scratch: Address, slots: int, threads: int, budget: int) -> None:
    """Train on about `budget` rows, then return, so that Python can stop or carry on.

    Only calls may change `fit` here: Numba moves a plain assignment across a parallel loop.
    """
    mode = set_float_mode(FLUSH_TO_ZERO)
    fit = training_at(job, 0)
    while budget > 0 and not fit.finished:
        count = _begin_wave(fit, slots)
        for block in prange((count + BLOCK - 1) // BLOCK):
            _backpropagate(job, scratch, count, block)
        _tally_wave(fit, scratch, count)
        for share in prange(threads):
            _descend(job, scratch, count, share, threads)
        _end_wave(fit, scratch, count)
        budget -= max(count, LANES)
    set_float_mode(mode)


def predict(
    network: Address,
    features: Address,
    rows: Address,
    count: int,
    output: int,
    results: Address,
    scratch: Address,
    threads: int,
) -> None:
    """Write (count, outputs) results, from output units of the kind `output`."""
    for share in prange(threads):
        _predict_share(network, features, rows, count, output, results, scratch, share, threads)


@inlined
def _begin_wave(fit: Struct, slots: int) -> int:
    if fit.position == 0 and fit.shuffle:
        shuffle(fit, fit.rows, fit.count)
    if fit.position % fit.batch_size == 0:
        fit.batch_start, fit.batch_weight, fit.key = fit.position, 0.0, random_bits(fit)
        fit.batch_end = min(fit.position + fit.batch_size, fit.count)
    return int(min(slots * BLOCK, fit.batch_end - fit.position))


@kernel
def _backpropagate(job: Address, scratch: Address, wave_rows: int, block: int) -> None:
    mode = set_float_mode(FLUSH_TO_ZERO)
    fit = training_at(job, 0)
    net, start = network_at(fit.network, 0), fit.position + block * BLOCK
    rows, count = fit.rows + start * _INDEX, min(BLOCK, wave_rows - block * BLOCK)
    slot = scratch + block * net.slot_size
    loss, weight = _score(fit, fit.dropout, fit.key + start * 0x9E3779B1, rows, count, slot)
    if fit.batch_size == 1:
        backward_row(net, slot)
    else:
        backward(net, count, slot)
    write(slot + net.totals, loss)
    write(slot + net.totals + 1, weight)
    set_float_mode(mode)


@kernel
def _score(
    fit: Struct, dropout: float, key: int, rows: Address, count: int, slot: Address
) -> tuple[float, float]:
    net = network_at(fit.network, 0)
    load_inputs(net, fit.features, rows, count, slot)
    # Cross-entropy is exact only when it starts from the output units' sums.
    output = ActivationCode.IDENTITY.value if fit.cross_entropy else net.output
    if count == fit.batch_size == 1:
        forward_row(net, output, dropout, key, slot)
    else:
        forward(net, output, dropout, key, count, slot)
    return compare(net, fit, rows, count, slot)


@inlined
def _tally_wave(fit: Struct, scratch: Address, wave_rows: int) -> None:
    net = network_at(fit.network, 0)
    for block in range((wave_rows + BLOCK - 1) // BLOCK):
        totals = scratch + block * net.slot_size + net.totals
        fit.epoch_loss += read(totals)
        fit.epoch_weight += read(totals + 1)
        fit.batch_weight += read(totals + 1)
    if fit.position + wave_rows == fit.batch_end:
        plan_step(fit)


@kernel
def _descend(job: Address, scratch: Address, wave_rows: int, share: int, shares: int) -> None:
    """Sum the gradient of one share of every layer's units. At a batch's end, update them."""
    mode = set_float_mode(FLUSH_TO_ZERO)
    fit = training_at(job, 0)
    net = network_at(fit.network, 0)
    # A batch of one has set its gradient already.
    blocks = (wave_rows + BLOCK - 1) // BLOCK if fit.batch_size > 1 else 0
    for index in range(1, net.depth + 1):
        below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
        each = ((layer.units + shares - 1) // shares + LINE - 1) & -LINE
        first, units = share * each, min(each, layer.units - share * each)
        if units <= 0:
            continue
        for block in range(blocks):
            count, slot = min(BLOCK, wave_rows - block * BLOCK), scratch + block * net.slot_size
            add = block > 0 or fit.position > fit.batch_start
            add_gradient(net, index, first, units, count, slot, add)
        if fit.position + wave_rows == fit.batch_end and fit.update != Update.NONE:
            sparsity = fit.sparsity if index == 1 else 0.0
            weights = net.parameters + layer.weights + first * below.pitch
            update(fit, weights, units * below.pitch, net.size, True, sparsity)
            update(fit, net.parameters + layer.biases + first, units, net.size, False, 0.0)
    set_float_mode(mode)


@kernel
def _end_wave(fit: Struct, scratch: Address, wave_rows: int) -> None:
    fit.position += wave_rows
    if fit.position == fit.count:
        end_epoch(network_at(fit.network, 0), fit, _watch(fit, scratch))


@inlined
def _watch(fit: Struct, slot: Address) -> float:
    """The mean loss on the watched rows, or NaN in an epoch that does not look at them."""
    if fit.watched_count == 0 or (fit.epochs - 1 - fit.epoch) % fit.watch_every:
        return math.nan
    loss = weight = 0.0
    for start in range(0, fit.watched_count, BLOCK):
        rows, count = fit.watched + start * _INDEX, min(BLOCK, fit.watched_count - start)
        block_loss, block_weight = _score(fit, 0.0, 0, rows, count, slot)
        loss += block_loss
        weight += block_weight
    return loss / weight


@kernel
def _predict_share(
    network: Address,
    features: Address,
    rows: Address,
    rows_count: int,
    output: int,
    results: Address,
    scratch: Address,
    share: int,
    shares: int,
) -> None:
    mode = set_float_mode(FLUSH_TO_ZERO)
    net = network_at(network, 0)
    last, slot = layer_at(net.layers, net.depth), scratch + share * net.slot_size
    values, outputs = slot + last.values, last.units
    for start in range(share * BLOCK, rows_count, shares * BLOCK):
        count = min(BLOCK, rows_count - start)
        load_inputs(net, features, rows + start * _INDEX, count, slot)
        forward(net, output, 0.0, 0, count, slot)
        if output == ActivationCode.SOFTMAX:
            for lane in range(values, values + count, LANES):
                softmax(lane, lane, outputs)
        for unit in range(outputs):
            for i in range(count):
                write(results + (start + i) * outputs + unit, read(values + unit * BLOCK + i))
    set_float_mode(mode)

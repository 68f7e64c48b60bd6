"""What happens between epochs: shuffling, the learning curve and early stopping."""

import math

import numpy as np

from layersweep_engine.kernels.compiler import LANES, inlined, kernel
from layersweep_engine.kernels.layout import Address, Copy, Struct
from layersweep_engine.kernels.machine import swap_indices
from layersweep_engine.kernels.vector import load, store, write


@inlined
def random_bits(fit: Struct) -> int:
    """The top 32 bits of a 64-bit linear congruential generator, with Knuth's constants."""
    state = np.uint64(fit.random) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    fit.random = np.int64(state)
    return int(fit.random >> 32 & 0xFFFFFFFF)


@kernel
def shuffle(fit: Struct, rows: Address, count: int) -> None:
    for last in range(count - 1, 0, -1):
        swap_indices(rows, last, random_bits(fit) * (last + 1) >> 32)


@kernel
def end_epoch(net: Struct, fit: Struct, watched_loss: float) -> None:
    loss = fit.epoch_loss / fit.epoch_weight
    write(fit.curve + 2 * fit.epoch, loss)
    write(fit.curve + 2 * fit.epoch + 1, watched_loss)
    fit.epoch += 1
    fit.position, fit.epoch_loss, fit.epoch_weight = 0, 0.0, 0.0
    if fit.patience and watched_loss < fit.best_loss:
        fit.best_loss, fit.best_epoch = watched_loss, fit.epoch
        best = Copy.BEST.value * net.size
        for i in range(net.parameters, net.parameters + net.size, LANES):
            store(i + best, load(i))
    stale = fit.patience > 0 and fit.epoch - fit.best_epoch >= fit.patience
    fit.finished = stale or fit.epoch == fit.epochs or not math.isfinite(loss)

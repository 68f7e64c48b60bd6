"""Rows as the engine takes them: dense and float32, a piece at a time if they are many."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import xlogy

from layersweep.estimators.weights import Weights
from layersweep_engine.arrays import Floats, Indices
from layersweep_engine.control import available_cores
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import Examples

Matrix = Any
"""A float32 array, or a sparse matrix of compressed rows."""

PIECE_CELLS = 1 << 23
"""The most cells of a sparse matrix that are made dense at once, unless one batch has more."""


@dataclass
class Rows:
    """`targets` are (rows, outputs) numbers, or a flat array of class indices."""

    features: Matrix
    targets: Floats
    weights: Floats

    def __post_init__(self) -> None:
        if issparse(self.features) and self.cells <= PIECE_CELLS:
            self.features = self.features.toarray()

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, chosen: Indices) -> "Rows":
        return Rows(self.features[chosen], self.targets[chosen], self.weights[chosen])

    @property
    def cells(self) -> int:
        return len(self) * int(self.features.shape[1])

    @cached_property
    def weight(self) -> float:
        return float(self.weights.sum(dtype=np.float64))

    @cached_property
    def least_poisson_loss(self) -> float:
        """The mean of e^z - z y when every prediction e^z is its target y."""
        targets = self.targets.astype(np.float64)
        return float(self.weights @ (targets - xlogy(targets, targets)).sum(axis=1)) / self.weight

    @cached_property
    def examples(self) -> Examples:
        return Examples(dense(self.features), self.targets, self.weights)

    def pieces(self, order: Indices, batch_size: int) -> Iterator[tuple["Rows", Indices]]:
        """The rows in this order, as pieces and indices into them. No batch is cut in two."""
        if not issparse(self.features):
            yield self, order
            return
        step = max(1, PIECE_CELLS // self.features.shape[1] // batch_size) * batch_size
        for start in range(0, len(order), step):
            piece = self[order[start : start + step]]
            yield piece, np.arange(len(piece))

    def merged(self) -> "Rows":
        """Each distinct row once, in sorted order, with its copies' total weight.

        As one batch they have the same gradient, and float32 rounds it the same way however
        they were ordered, and whether a row was repeated or weighted.
        """
        if self.cells > PIECE_CELLS:
            return self
        counted = np.flatnonzero(self.weights)
        table = np.ascontiguousarray(np.column_stack([self.features, self.targets])[counted])
        as_bytes = table.view(f"V{table[0].nbytes}").ravel()
        _, first, copy_of = np.unique(as_bytes, return_index=True, return_inverse=True)
        weights = np.bincount(copy_of, self.weights[counted]).astype(np.float32)
        return Rows(self.features[counted[first]], self.targets[counted[first]], weights)


def dense(features: Matrix) -> Any:
    return features.toarray() if issparse(features) else features


def predict(network: Network, features: Matrix, raw: bool = False) -> Floats:
    if not isinstance(features, np.ndarray):
        network, features = _without_zeros(network, features)
    return network.predict(features, None, usable_cores(), raw)


def _without_zeros(network: Network, features: Matrix) -> tuple[Network, Floats]:
    """A network and dense rows that give the same outputs as these sparse ones."""
    first, *others = network.weights
    inputs, units = first.shape
    if inputs <= units:
        return network, features.toarray()
    # SciPy makes the first layer's sums, and a layer that changes nothing passes them on.
    rest = Weights(Network((units, *network.sizes[1:]), network.hidden, network.output))
    rest.assign([np.eye(units), *others], network.biases)
    used = np.unique(features.indices)
    return rest.network, features[:, used] @ first[used]


@cache
def usable_cores() -> int:
    """joblib shares the cores among its processes through OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    cores = available_cores()
    return max(1, min(cores, int(share))) if share.isdecimal() else cores

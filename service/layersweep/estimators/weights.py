"""scikit-learn's lists of weights, as windows on an engine network."""

from collections.abc import Sequence
from itertools import pairwise
from operator import is_

import numpy as np
from numpy.typing import ArrayLike

from layersweep_engine.errors import InputError
from layersweep_engine.networks.network import Network

Layers = Sequence[ArrayLike]


class Weights:
    """Editing `coefs` and `intercepts` in place edits the network."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.shape = network.sizes, network.hidden, network.output
        self.coefs, self.intercepts = zip(*network.layers(), strict=True)

    def are(self, coefs: Layers, intercepts: Layers) -> bool:
        """Whether the lists still hold these very arrays."""
        own, given = self.coefs + self.intercepts, (*coefs, *intercepts)
        return len(own) == len(given) and all(map(is_, own, given))

    def assign(self, coefs: Layers, intercepts: Layers) -> None:
        # The given arrays may be these ones, in another order.
        given = [np.array(values, np.float32) for values in (*coefs, *intercepts)]
        for own, values in zip(self.coefs + self.intercepts, given, strict=True):
            own[:] = values

    def sum_of_squares(self) -> float:
        """Of the coefficients: what `alpha` multiplies."""
        return sum(float(np.einsum("ij,ij", layer, layer)) for layer in self.coefs)


def sizes_of(coefs: Layers, intercepts: Layers) -> tuple[int, ...]:
    """The units in each layer, from the inputs to the outputs."""
    shapes = [np.shape(layer) for layer in coefs]
    sizes = (*(shapes[0][:1] if shapes else ()), *map(np.size, intercepts))
    if shapes != list(pairwise(sizes)):
        raise InputError(
            f"coefs_ of shapes {shapes} do not fit intercepts_ of sizes {list(sizes[1:])}. "
            "Each layer needs coefficients of shape (inputs, units), and an intercept a unit."
        )
    return sizes


def draw_weights(
    sizes: Sequence[int], activation: str, random: np.random.RandomState
) -> tuple[list[ArrayLike], list[ArrayLike]]:
    """Glorot's start, drawn in scikit-learn's order, so that a seed gives the same network."""
    coefs: list[ArrayLike] = []
    intercepts: list[ArrayLike] = []
    for inputs, units in pairwise(sizes):
        bound = ((2 if activation == "logistic" else 6) / (inputs + units)) ** 0.5
        coefs.append(random.uniform(-bound, bound, (inputs, units)))
        intercepts.append(random.uniform(-bound, bound, units))
    return coefs, intercepts

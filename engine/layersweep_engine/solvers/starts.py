"""First weights for Levenberg–Marquardt, after Nguyen and Widrow, for standardised inputs."""

import numpy as np

from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.networks.network import Network

_STEEPNESS = 0.4
"""Nguyen and Widrow's is 0.7. Gentler units extrapolate better."""
_MOST_STEEPENING = 5.0
_HALF_RANGE = 3**0.5
"""Of an evenly spread input with a standard deviation of 1."""
_OUTPUT_WEIGHT = 0.2


def weight_scale(activation: str, slope: float) -> float:
    """How much larger a unit's weights must be than a tanh unit's, to bend where that does."""
    entry = ACTIVATIONS[activation]
    return (2 if entry.flat else 1) / (slope if entry.has_slope else 1)


def spread_units(network: Network, seed: int, start: int) -> None:
    """Let each hidden unit bend in its own part of the inputs' range, and begin near a constant.

    Start 0 spaces like units evenly. Later ones vary their places and their steepness.
    """
    random = np.random.default_rng([seed, start])
    *hidden, (weights, biases) = network.layers()
    weights[:] = random.uniform(-_OUTPUT_WEIGHT, _OUTPUT_WEIGHT, weights.shape) if hidden else 0
    biases[:] = 0
    for weights, biases in hidden:
        inputs, units = weights.shape
        offsets, steepenings = random.random((2, units)) if start else (0.5, 0.0)
        steepness = _STEEPNESS * _MOST_STEEPENING**steepenings * units ** (1 / inputs)
        steepness *= weight_scale(network.hidden, network.slope)
        directions = random.normal(size=weights.shape)
        weights[:] = directions / np.linalg.norm(directions, axis=0) * steepness / _HALF_RANGE
        places = 2 * (np.arange(units) + offsets) / units - 1
        biases[:] = steepness * places * np.sign(directions[0])

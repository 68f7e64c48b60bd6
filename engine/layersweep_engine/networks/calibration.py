"""Turn a classifier's output sums into probabilities that mean what they say."""

from typing import NamedTuple

import numpy as np

from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.networks.network import Network

_NEWTON_STEPS = 25
_MOST_VALUES = 100_000


class Calibration(NamedTuple):
    """probabilities = softmax(sharpness * logits + offsets)."""

    sharpness: float
    offsets: Doubles

    def probabilities(self, sums: Floats) -> Doubles:
        return _softmax(self.sharpness * _logits(sums) + self.offsets)

    def build_into(self, network: Network) -> None:
        """Fold it into the last layer, so that the network itself gives calibrated outputs."""
        weights, biases = network.layers()[-1]
        weights *= self.sharpness
        biases *= self.sharpness
        biases += np.diff(self.offsets) if len(biases) == 1 else self.offsets


def undo_class_weights(classes: int, class_weights: Doubles | None) -> Calibration:
    """Training with class weights adds their logarithms to the logits."""
    return Calibration(1.0, np.zeros(classes) if class_weights is None else -np.log(class_weights))


def calibrate(sums: Floats, labels: Indices, weights: Doubles, start: Calibration) -> Calibration:
    """Maximise the likelihood of out-of-fold rows by Newton's method, under a weak prior.

    The prior holds the offsets near `start`, and keeps the sharpness finite when no row is wrong.
    """
    classes = len(start.offsets)
    every = slice(None, None, max(1, len(labels) * classes // _MOST_VALUES))
    logits, weights = _logits(sums[every]), weights[every] / (weights[every].mean() or 1)
    logits -= logits.mean(axis=1, keepdims=True)
    actual = np.eye(classes)[labels[every]]
    # Platt's remedy: believe each label a little less than wholly.
    actual += (1 / classes - actual) / (len(actual) + 1)
    prior = np.r_[start.sharpness, start.offsets]
    stiffness = np.r_[0.1, np.full(classes, 4.0)]

    def assess(point: Doubles) -> tuple[float, Doubles]:
        probabilities = _softmax(point[0] * logits + point[1:])
        misfit = -weights @ (actual * np.log(np.maximum(probabilities, 1e-300))).sum(axis=1)
        return float(misfit + stiffness @ (point - prior) ** 2 / 2), probabilities

    # Saturated logits would leave Newton's method no curvature to go by.
    point = np.r_[min(1.0, 5 / (np.abs(logits).mean() or 1)), start.offsets]
    cost, probabilities = assess(point)
    for _ in range(_NEWTON_STEPS):
        gradient, hessian = _derivatives(logits, probabilities, actual, weights)
        step = np.linalg.solve(hessian + np.diag(stiffness), gradient + stiffness * (point - prior))
        while (tried := assess(point - step))[0] > cost and np.abs(step).max() > 1e-6:
            step /= 2
        point, gain, (cost, probabilities) = point - step, cost - tried[0], tried
        if gain < 1e-2:
            break
    # A negative sharpness would turn a network that has learned nothing upside down.
    if point[0] <= 0:
        return Calibration(1e-3, np.log(weights @ actual / weights.sum()))
    return Calibration(float(point[0]), point[1:])


def _derivatives(
    logits: Doubles, probabilities: Doubles, actual: Doubles, weights: Doubles
) -> tuple[Doubles, Doubles]:
    """Of the cross-entropy, by the sharpness and then each offset."""
    errors, mass = (probabilities - actual) * weights[:, None], probabilities * weights[:, None]
    centred = logits - (probabilities * logits).sum(axis=1, keepdims=True)
    hessian = np.empty((logits.shape[1] + 1,) * 2)
    hessian[0, 0] = (mass * centred**2).sum()
    hessian[0, 1:] = hessian[1:, 0] = (mass * centred).sum(axis=0)
    hessian[1:, 1:] = np.diag(mass.sum(axis=0)) - mass.T @ probabilities
    return np.r_[(errors * logits).sum(), errors.sum(axis=0)], hessian


def _logits(sums: Floats) -> Doubles:
    """One output stands for the second of two classes."""
    logits = np.zeros((len(sums), max(2, sums.shape[1])))
    logits[:, -sums.shape[1] :] = sums
    return logits


def _softmax(logits: Doubles) -> Doubles:
    # Reducing over the long axis of a transposed copy is several times quicker.
    odds = np.ascontiguousarray(logits.T)
    odds = np.exp(odds - odds.max(axis=0))
    return np.asarray((odds / odds.sum(axis=0)).T)

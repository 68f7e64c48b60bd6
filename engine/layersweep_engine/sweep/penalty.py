"""Ridge or logistic regression for a table too wide for Levenberg–Marquardt's own penalty."""

import math
from dataclasses import replace

import numpy as np

from layersweep_engine.arrays import Floats, Indices
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.folds import hold_back
from layersweep_engine.networks.calibration import Calibration, calibrate
from layersweep_engine.solvers.catalogue import Solver, Training

_STEP = 3.0
_LEAST = 1e-3
_ITERATIONS_A_STEP = 25
_LEAST_GAIN = 0.001
_MOST_MISSES = 2


def train_with_tuned_penalty(dataset: Dataset, solver: Solver, training: Training) -> Floats:
    """Lower the penalty for as long as held-back rows gain by it, and then train on all rows.

    Each fit starts from the last one's weights, so it needs few iterations.
    """
    network, descent = training.network, replace(training.descent, patience=0)
    rows, held = hold_back(dataset, training.rows, np.random.default_rng(training.seed), parts=5)
    network.memory[:] = 0
    penalty = chosen = float(len(rows))
    lowest, weights, misses = math.inf, network.memory.copy(), 0
    while len(held) and penalty > _LEAST and misses < _MOST_MISSES:
        brief = replace(descent, weight_decay=penalty, epochs=_ITERATIONS_A_STEP)
        solver.train(training._replace(descent=brief, rows=rows, watched=held[:0]))
        loss = _held_back_loss(dataset, training, held)
        # The first steps may all give next to the constant guess, which is no reason to stop.
        misses = 0 if loss < lowest * (1 - _LEAST_GAIN) else misses + (penalty < len(rows) / 30)
        if loss < lowest:
            lowest, chosen, weights = loss, penalty, network.memory.copy()
        penalty /= _STEP
    network.memory[:] = weights
    return solver.train(training._replace(descent=replace(descent, weight_decay=chosen)))


def _held_back_loss(dataset: Dataset, training: Training, held: Indices) -> float:
    """A strong penalty makes a classifier timid, which calibration mends, so that is no fault."""
    outputs = training.network.predict(dataset.features, held, raw=True)
    weights = training.examples.weights[held].astype(np.float64)
    if classes := len(dataset.schema.classes):
        labels = dataset.labels[held]
        scaled = outputs / max(float(outputs.std()), 1e-30)
        calibration = calibrate(scaled, labels, weights, Calibration(1.0, np.zeros(classes)))
        errors = calibration.probabilities(scaled) - np.eye(classes)[labels]
    else:
        errors = outputs.astype(np.float64) - training.examples.targets[held]
    return float(((errors**2).sum(axis=1) * weights).sum())

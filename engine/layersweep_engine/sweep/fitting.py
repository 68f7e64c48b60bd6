"""Train one trial on one split, and score it."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.control import Control
from layersweep_engine.kernels import vector_width
from layersweep_engine.networks.calibration import Calibration, undo_class_weights
from layersweep_engine.networks.ensemble import ScaledNetwork
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.catalogue import SOLVERS, Solver, Training
from layersweep_engine.solvers.descent import Descent, Examples
from layersweep_engine.sweep.penalty import train_with_tuned_penalty
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.sweep.splits import Split
from layersweep_engine.trials.curves import is_improving_fast, write_curve
from layersweep_engine.trials.recipes import settings_on_sample
from layersweep_engine.trials.records import Fit, FitResult, Trial
from layersweep_engine.trials.seeds import fit_seed
from layersweep_engine.trials.settings import Settings

WATCHED_ROWS = 256
_TRAINING_ROWS = 1024
_RETRY_LENGTH = 3
_FEW_UNITS = 8
_STARTS = 3
_BRIEF_SHARE = 0.1
_KEPT_ROWS = 8192
_KEPT_VALUES = 1 << 16
# Beyond a sweep's first trials, a quick fit is cheaper to train again than to store.
_TRIALS_KEPT = 200
_SECONDS_WORTH_KEEPING = 0.2


Teach = Callable[[Settings, Split, Control], Examples]
"""Gives made-up rows, with what the settings' teachers predict, and then rows to watch."""


def run_fit(problem: Problem, trial: Trial, fit: Fit, control: Control, teach: Teach) -> FitResult:
    started = time.perf_counter()
    split = problem.split(fit.fold, fit.repeat, fit.sample)
    seed = fit_seed(trial, fit)
    if fit.sample:
        share = fit.sample / problem.training_rows
        trial = replace(trial, settings=settings_on_sample(trial.settings, share))
    network, curve = train_network(problem, trial, split, seed, control, teach)
    seen = split.training[:_TRAINING_ROWS]
    rows = np.concatenate([split.scoring, seen])
    raw = network.predict(problem.dataset.features, rows, raw=problem.classifies)
    result = FitResult(
        fit,
        "done",
        epochs=len(curve),
        seed=seed,
        vector_width=vector_width(),
        curve=write_curve(curve),
    )
    if has_diverged(network, curve) or not np.isfinite(raw).all():
        reason = "The loss grew without bound. Try a lower --learning-rate."
        seconds = time.perf_counter() - started
        return replace(result, state="diverged", reason=reason, seconds=seconds)
    predicted, scored = decode(problem, trial, split, raw), len(split.scoring)
    outcome = problem.outcome(split.scoring, predicted[:scored])
    unsmoothed = _unsmoothed(problem, trial, predicted)
    kept = raw[: min(scored, kept_rows(problem))]
    seconds = time.perf_counter() - started
    keeps = not fit.sample and (trial.number <= _TRIALS_KEPT or seconds > _SECONDS_WORTH_KEEPING)
    return replace(
        result,
        score=problem.metric.score(outcome, problem.row_weights[split.scoring]),
        loss=problem.loss(split.scoring, unsmoothed[:scored]),
        training_loss=problem.loss(seen, unsmoothed[scored:]),
        seconds=seconds,
        predictions=None if fit.sample else kept.astype("<f4").tobytes(),
        weights=network.flatten().astype("<f4").tobytes() if keeps else None,
    )


def _unsmoothed(problem: Problem, trial: Trial, predicted: Doubles) -> Doubles:
    """So that label smoothing does not count against a trial's loss."""
    if not (problem.classifies and (smoothing := trial.settings.label_smoothing)):
        return predicted
    excess = np.maximum(predicted - smoothing / predicted.shape[1], 0)
    return np.asarray(excess / excess.sum(axis=1, keepdims=True))


def kept_rows(problem: Problem) -> int:
    """How many of a fold's scoring rows a result keeps the raw outputs of."""
    return min(_KEPT_ROWS, max(256, _KEPT_VALUES // problem.outputs))


def build_network(problem: Problem, trial: Trial, split: Split, predicting: bool) -> Network:
    """Whatever a classifier's outputs are in training, they predict calibrated probabilities."""
    settings = trial.settings
    if problem.classifies and (predicting or settings.loss == "standard"):
        output = "logistic" if problem.outputs == 1 else "softmax"
    else:
        output = "logistic" if settings.loss == "classical" else "identity"
    if settings.activation == "threshold" and not predicting:
        output = "threshold"
    return Network(
        problem.sizes(split, trial.architecture, settings),
        settings.activation,
        output,
        settings.slope,
        split.input_rules(settings),
        len(problem.dataset.schema.features),
    )


def train_network(
    problem: Problem, trial: Trial, split: Split, seed: int, control: Control, teach: Teach
) -> tuple[Network, Floats]:
    settings, solver = trial.settings, SOLVERS[trial.settings.solver]
    network = build_network(problem, trial, split, predicting=False)
    examples, rows = split.targets(settings.loss).examples, split.training
    descent = _describe_descent(problem, settings, len(rows))
    watched: Indices = split.stopping
    if settings.teachers:
        examples = teach(settings, split, control)
        rows, watched = np.split(np.arange(len(examples.features)), [settings.made_up_rows])
    elif settings.activation == "threshold":
        # The pocket: keep the weights that got the fewest training rows wrong.
        watched, descent = rows, replace(descent, patience=descent.epochs)
    elif len(watched):
        descent = replace(descent, patience=problem.spec.patience)
    else:
        watched = split.scoring[:WATCHED_ROWS]  # Only to draw the curve.
    training = Training(network, descent, examples, rows, watched, seed, control)
    if settings.tuned_penalty:
        return network, train_with_tuned_penalty(problem.dataset, solver, training)
    for retries_left in range(settings.retries, -1, -1):
        network.randomise(np.random.default_rng(seed))
        if settings.teachers and sum(trial.architecture) <= _FEW_UNITS:
            _choose_start(solver, training)
        curve = solver.train(training._replace(descent=descent))
        epochs = np.arange(1, len(curve) + 1, dtype=np.float32)
        if not retries_left or not is_undertrained(
            problem, trial, epochs, curve[:, 0], descent.epochs
        ):
            break
        descent = replace(descent, epochs=_RETRY_LENGTH * descent.epochs)
    return network, curve


def _choose_start(solver: Solver, training: Training) -> None:
    """A few units often settle in a poor arrangement, so go on from the best of some brief fits."""
    network, random, tried = training.network, np.random.default_rng(training.seed), []
    brief = replace(training.descent, epochs=math.ceil(training.descent.epochs * _BRIEF_SHARE))
    for _ in range(_STARTS):
        network.randomise(random)
        loss = solver.train(training._replace(descent=brief, watched=training.watched[:0]))[-1, 0]
        tried.append((np.nan_to_num(loss, nan=math.inf), network.memory.copy()))
    network.memory[:] = min(tried, key=lambda pair: pair[0])[1]


def is_undertrained(
    problem: Problem, trial: Trial, epochs: Floats, losses: Floats, planned: int
) -> bool:
    """With more parameters than numbers to fit, a falling loss may be rows learned by heart."""
    could_memorise = trial.parameters > problem.training_rows * len(problem.dataset.schema.targets)
    if epochs[-1] < max(2, planned) or could_memorise:
        return False
    return is_improving_fast(epochs, losses, problem.classifies)


def has_diverged(network: Network, curve: Floats) -> bool:
    """Overflow is not the only way: a loss may also settle at an absurd height."""
    return not (curve[-1, 0] < 1e6 and math.isfinite(network.memory.sum(dtype=np.float64)))


def decode(problem: Problem, trial: Trial, split: Split, raw: Floats) -> Doubles:
    """From a fit's raw outputs to probabilities, or to the user's units."""
    if problem.classifies:
        return uncalibrated(problem).probabilities(raw)
    targets = split.targets(trial.settings.loss)
    return np.asarray(raw * targets.scale + targets.shift)


def uncalibrated(problem: Problem) -> Calibration:
    return undo_class_weights(len(problem.dataset.schema.classes), problem.class_weights)


def scaled_network(
    problem: Problem, trial: Trial, split: Split, parameters: Floats, calibration: Calibration
) -> ScaledNetwork:
    network = build_network(problem, trial, split, predicting=True)
    network.assign(parameters)
    if problem.classifies:
        calibration.build_into(network)
    targets = split.targets(trial.settings.loss)
    return ScaledNetwork(network, targets.scale, targets.shift)


def _describe_descent(problem: Problem, settings: Settings, rows: int) -> Descent:
    perceptron = settings.activation == "threshold"
    return Descent(
        epochs=settings.epochs,
        batch_size=settings.batch_size or rows,
        cross_entropy=problem.classifies and settings.loss == "standard" and not perceptron,
        learning_rate=settings.learning_rate,
        scheduled=settings.schedule == "linear",
        momentum=settings.momentum,
        beta2=0.95 if problem.spec.recipe == "auto" else 0.999,
        weight_decay=settings.weight_decay,
        sparsity=settings.sparsity,
        dropout=settings.dropout,
        smoothing=0.0 if perceptron else settings.label_smoothing,
    )

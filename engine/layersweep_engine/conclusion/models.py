"""Build models from trials: from their fold networks, or by training on all rows."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.conclusion.ranking import full_fits
from layersweep_engine.control import Control
from layersweep_engine.errors import InputError
from layersweep_engine.networks.architecture import format_architecture
from layersweep_engine.networks.calibration import Calibration, calibrate
from layersweep_engine.networks.ensemble import Ensemble, ScaledNetwork
from layersweep_engine.sweep.fitting import (
    decode,
    has_diverged,
    kept_rows,
    scaled_network,
    train_network,
    uncalibrated,
)
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import FitResult, Trial
from layersweep_engine.trials.seeds import all_rows_seed


def train_model(
    problem: Problem, trial: Trial, control: Control, results: Sequence[FitResult] = ()
) -> Ensemble:
    """One network, trained on all rows. The trial's `results` calibrate it and set its epochs."""
    scaled = train_on_all_rows(problem, trial, full_fits(results), 0, control)
    description = (
        f"one network ({format_architecture(trial.architecture)}, trial {trial.number}), "
        f"trained on all {problem.dataset.rows:,} rows"
    )
    return Ensemble(problem.dataset.schema, [scaled], description, problem.class_weights)


def train_on_all_rows(
    problem: Problem, trial: Trial, results: Sequence[FitResult], copy: int, control: Control
) -> ScaledNetwork:
    settings = trial.settings
    if problem.spec.early_stopping and results:
        # No rows are left to stop on, so train for as long as the folds found best.
        ended = [result.epochs for result in results]
        best = [n if n == settings.epochs else max(1, n - problem.spec.patience) for n in ended]
        trial = replace(trial, settings=replace(settings, epochs=round(statistics.median(best))))
    seed = all_rows_seed(trial, copy)
    network, curve = train_network(problem, trial, problem.whole, seed, control)
    if has_diverged(network, curve):
        raise InputError(f"Trial {trial.number} diverged on all rows. Try a lower --learning-rate.")
    calibration = _calibrate(problem, results)
    return scaled_network(problem, trial, problem.whole, network.flatten(), calibration)


def fold_networks(
    problem: Problem, trial: Trial, results: Sequence[FitResult], control: Control
) -> list[ScaledNetwork]:
    """One for each result. One without its weights is trained again, from its stored seed."""
    networks, calibration = [], _calibrate(problem, results)
    for result in results:
        split = problem.split(*result.fit[1:])
        if result.weights is None:
            parameters = train_network(problem, trial, split, result.seed, control)[0].flatten()
        else:
            parameters = np.frombuffer(result.weights, "<f4")
        networks.append(scaled_network(problem, trial, split, parameters, calibration))
    return networks


def out_of_fold(problem: Problem, trial: Trial, results: Sequence[FitResult]) -> Doubles:
    """The predictions for `rows_of_kept_outputs`, with the timidity of label smoothing undone."""
    if problem.classifies and trial.settings.label_smoothing:
        sharpness = _calibrate(problem, results).sharpness
        sharpened = Calibration(sharpness, sharpness * uncalibrated(problem).offsets)
        return np.concatenate([sharpened.probabilities(_kept_outputs(problem, r)) for r in results])
    raw = ((problem.split(*r.fit[1:]), _kept_outputs(problem, r)) for r in results)
    return np.concatenate([decode(problem, trial, *each) for each in raw])


def _kept_outputs(problem: Problem, result: FitResult) -> Floats:
    return np.frombuffer(result.predictions or b"", "<f4").reshape(-1, problem.outputs)


def rows_of_kept_outputs(problem: Problem, results: Sequence[FitResult]) -> Indices:
    splits = (problem.split(*result.fit[1:]) for result in results)
    return np.concatenate([split.scoring[: kept_rows(problem)] for split in splits])


def _calibrate(problem: Problem, results: Sequence[FitResult]) -> Calibration:
    if not (problem.classifies and results):
        return uncalibrated(problem)
    rows = rows_of_kept_outputs(problem, results)
    sums = np.concatenate([_kept_outputs(problem, result) for result in results])
    labels, weights = problem.dataset.labels[rows], problem.row_weights[rows]
    return calibrate(sums, labels, weights, uncalibrated(problem))

"""What trials predicted for rows that they did not train on, from the outputs that fits keep."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.conclusion.ranking import RankedTrial
from layersweep_engine.networks.calibration import Calibration, calibrate
from layersweep_engine.sweep.fitting import decode, kept_rows, uncalibrated
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import FitResult


class OutOfFold(NamedTuple):
    """The last two are (trials, rows, outputs)."""

    rows: Indices
    folds: Indices
    predictions: Doubles
    residuals: Doubles


def gather(problem: Problem, trials: Sequence[RankedTrial]) -> OutOfFold:
    results = trials[0].results
    rows = _rows(problem, results)
    folds = np.repeat([result.fit.fold for result in results], list(map(len, rows)))
    predictions = np.array([_predictions(problem, ranked) for ranked in trials])
    joined = np.concatenate(rows)
    return OutOfFold(joined, folds, predictions, problem.residuals(joined, predictions))


def calibrate_trial(problem: Problem, results: Sequence[FitResult]) -> Calibration:
    if not (problem.classifies and results):
        return uncalibrated(problem)
    rows = np.concatenate(_rows(problem, results))
    sums = np.concatenate([_kept_outputs(problem, result) for result in results])
    labels, weights = problem.dataset.labels[rows], problem.row_weights[rows]
    return calibrate(sums, labels, weights, uncalibrated(problem))


def calibrated_predictions(problem: Problem, ranked: RankedTrial) -> Doubles:
    if not problem.classifies:
        return _predictions(problem, ranked)
    return _probabilities(problem, ranked.results, calibrate_trial(problem, ranked.results))


def _predictions(problem: Problem, ranked: RankedTrial) -> Doubles:
    """With the timidity of label smoothing undone."""
    trial, results = ranked.trial, ranked.results
    if problem.classifies and trial.settings.label_smoothing:
        sharpness = calibrate_trial(problem, results).sharpness
        sharpened = Calibration(sharpness, sharpness * uncalibrated(problem).offsets)
        return _probabilities(problem, results, sharpened)
    raw = ((problem.split(*r.fit[1:]), _kept_outputs(problem, r)) for r in results)
    return np.concatenate([decode(problem, trial, *each) for each in raw])


def _probabilities(
    problem: Problem, results: Sequence[FitResult], calibration: Calibration
) -> Doubles:
    return np.concatenate([calibration.probabilities(_kept_outputs(problem, r)) for r in results])


def _kept_outputs(problem: Problem, result: FitResult) -> Floats:
    return np.frombuffer(result.predictions or b"", "<f4").reshape(-1, problem.outputs)


def _rows(problem: Problem, results: Sequence[FitResult]) -> list[Indices]:
    return [problem.split(*result.fit[1:]).scoring[: kept_rows(problem)] for result in results]

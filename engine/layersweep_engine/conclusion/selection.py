"""Select the trials that may enter the blend, from their out-of-fold predictions."""

import numpy as np

from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.conclusion.out_of_fold import OutOfFold
from layersweep_engine.sweep.problem import Problem

_CONTENDERS = 8


def judge(problem: Problem, out_of_fold: OutOfFold, weightings: Doubles) -> tuple[Doubles, Doubles]:
    """Each trial's merit and loss, under each weighting of the rows."""
    rows, _, predictions, residuals = out_of_fold
    scores = [problem.metric.under(problem.outcome(rows, each), weightings) for each in predictions]
    merits = np.nan_to_num(problem.metric.sign * np.round(scores, 12), nan=-np.inf)
    losses = np.einsum("trk,trk->tr", residuals, residuals) @ weightings.T
    return merits, losses / np.maximum(weightings.sum(axis=1), 1e-300)


def select_contenders(problem: Problem, out_of_fold: OutOfFold, weightings: Doubles) -> Indices:
    """Under each weighting of the rows: the trial with the top score, then those of least loss.

    The first weighting is the real one, whose winner is the first trial.
    """
    merits, losses = judge(problem, out_of_fold, weightings)
    winners = np.lexsort((losses, -merits), axis=0)[0]
    winners[0] = 0
    losses[winners, np.arange(len(winners))] = -np.inf
    return np.argsort(losses, axis=0, kind="stable")[:_CONTENDERS].T

"""Select the trials that may enter the blend, from their out-of-fold predictions."""

from typing import NamedTuple

import numpy as np

from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.sweep.problem import Problem

_CONTENDERS = 8


class OutOfFold(NamedTuple):
    """The last two are (trials, rows, outputs), with the best trial first."""

    rows: Indices
    predictions: Doubles
    residuals: Doubles


def select_contenders(problem: Problem, out_of_fold: OutOfFold, weightings: Doubles) -> Indices:
    """Under each weighting of the rows: the trial with the top score, then those of least loss.

    The first weighting is the real one, whose winner the ranking has already named.
    """
    rows, predictions, residuals = out_of_fold
    scores = [problem.metric.under(problem.outcome(rows, each), weightings) for each in predictions]
    merits = problem.metric.sign * np.array(scores)
    losses = np.einsum("trk,trk->tr", residuals, residuals) @ weightings.T
    winners = np.lexsort((losses, -np.nan_to_num(merits.round(12), nan=-np.inf)), axis=0)[0]
    winners[0] = 0
    losses[winners, np.arange(len(winners))] = -np.inf
    return np.argsort(losses, axis=0, kind="stable")[:_CONTENDERS].T

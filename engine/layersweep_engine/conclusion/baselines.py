"""What can be had with no network at all, and with no hidden layer, on the sweep's own folds."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from layersweep_engine.conclusion.models import Models
from layersweep_engine.conclusion.ranking import RankedTrial
from layersweep_engine.control import Control
from layersweep_engine.sweep.fitting import run_fit
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import Fit, Trial
from layersweep_engine.trials.seeds import trial_seed


def constant_baseline(problem: Problem) -> tuple[float, float]:
    """The score and loss of always predicting the training rows' class shares, or their mean."""
    dataset, scores, losses = problem.dataset, [], []
    for fold in range(problem.spec.folds):
        split = problem.split(fold, 0, 0)
        seen, weights = dataset.targets[split.training], problem.row_weights[split.training]
        totals: ArrayLike
        if problem.classifies:
            totals = np.bincount(seen[:, 0].astype(np.int64), weights, len(dataset.schema.classes))
        else:
            totals = weights @ seen
        predicted = np.tile(np.divide(totals, weights.sum() or 1), (len(split.scoring), 1))
        outcome = problem.outcome(split.scoring, predicted)
        scores.append(problem.metric.score(outcome, problem.row_weights[split.scoring]))
        losses.append(problem.loss(split.scoring, predicted))
    return _mean(scores) or 0.0, fmean(losses)


def linear_baseline(
    models: Models, ranking: Sequence[RankedTrial], control: Control
) -> float | None:
    """The score of a well-tuned linear model. If the sweep has none, one is trained for this."""
    problem = models.problem
    trial = Trial(0, (), problem.recipe.linear_settings(), 0, trial_seed(problem.spec.seed, ()))
    for ranked in ranking:
        if (ranked.trial.architecture, ranked.trial.settings) == ((), trial.settings):
            return ranked.standing.score
    fits = (Fit(0, fold) for fold in range(problem.spec.folds))
    return _mean([run_fit(problem, trial, fit, control, models.teach).score for fit in fits])


def _mean(scores: list[float | None]) -> float | None:
    defined = [score for score in scores if score is not None]
    return fmean(defined) if defined else None

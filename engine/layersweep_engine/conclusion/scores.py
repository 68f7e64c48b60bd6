"""Every metric of a task, for one model."""

from dataclasses import replace
from typing import Any

import numpy as np

from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.conclusion.findings import TargetScores
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.outcome import Outcome
from layersweep_engine.networks.ensemble import Ensemble
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.metrics import METRICS, metrics_of

Scored = tuple[Outcome, Doubles]
"""With (parts, rows) weights. The score is the mean over the parts."""


def cross_validated(problem: Problem, rows: Indices, folds: Indices, predicted: Doubles) -> Scored:
    """Forward in time each period is scored by itself, as a later one would be."""
    weights = problem.row_weights[rows]
    parts = folds == np.unique(folds)[:, None] if problem.validation.forward else np.ones((1, 1))
    return problem.outcome(rows, predicted), weights * parts


def tested(model: Ensemble, test: Dataset, threads: int) -> Scored:
    outcome = Outcome(test.targets, model.predict(test.features, threads), model.class_weights)
    return outcome, (np.ones(test.rows) if test.weights is None else test.weights)[None]


def score_model(problem: Problem, validation: Scored, test: Scored | None) -> dict[str, Any]:
    """The fields `metrics`, `test` and `targets` of the findings."""
    schema = problem.dataset.schema
    names = metrics_of(schema.task)
    targets = [
        TargetScores(
            target=target,
            metrics=_score(names, _of_target(validation, index)),
            test=test and _score(names, _of_target(test, index)),
        )
        for index, target in enumerate(schema.targets if len(schema.targets) > 1 else ())
    ]
    if targets:  # Their units differ, so errors are averaged only if the user ranks by one.
        names = [n for n in names if not METRICS[n].in_target_units or n == problem.spec.metric]
    overall = {"metrics": _score(names, validation), "test": test and _score(names, test)}
    return overall | {"targets": targets}


def _of_target(scored: Scored, index: int) -> Scored:
    outcome, weights = scored
    own = slice(index, index + 1)
    return replace(
        outcome, targets=outcome.targets[:, own], predicted=outcome.predicted[:, own]
    ), weights


def _score(names: list[str], scored: Scored) -> dict[str, float]:
    outcome, parts = scored
    scores = {}
    for name in names:
        each = [METRICS[name].score(outcome, weights) for weights in parts]
        if defined := [score for score in each if score is not None]:
            scores[name] = sum(defined) / len(defined)
    return scores

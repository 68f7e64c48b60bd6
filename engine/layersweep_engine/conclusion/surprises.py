"""Why a test file scored far from the estimate."""

import math

import numpy as np

from layersweep_engine.arrays import Doubles, Floats
from layersweep_engine.conclusion.findings import Estimate
from layersweep_engine.conclusion.scores import Scored
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.outcome import Outcome
from layersweep_engine.sweep.problem import Problem

_RESAMPLES = 40
_MOST_ROWS = 5000
_FAR = 1.5
"""Times the margin that the estimate and the test rows' own noise leave."""
_SHIFT = 0.3
"""A column has shifted if this share of its test cells would have to move to match training."""
_NAMED_COLUMNS = 3
_SHARED_ROWS = 0.1


def note_on_test(problem: Problem, estimate: Estimate, test: Dataset, scored: Scored) -> list[str]:
    (outcome, (weights,)), metric = scored, problem.metric
    if (score := metric.score(outcome, weights)) is None:
        return []
    margin = (
        estimate.high - estimate.value if score > estimate.value else estimate.value - estimate.low
    )
    if abs(score - estimate.value) <= _FAR * math.hypot(margin, 1.96 * _noise(problem, outcome)):
        return []
    is_better = metric.sign * (score - estimate.value) > 0
    side = "better" if is_better else "worse"
    return [
        f"The test file scores far {side} than the estimate, well outside its interval. "
        + _likely_cause(problem, test, is_better)
    ]


def _noise(problem: Problem, outcome: Outcome) -> float:
    rows, every = len(outcome.targets), slice(None, None, 1 + len(outcome.targets) // _MOST_ROWS)
    some = Outcome(outcome.targets[every], outcome.predicted[every], outcome.class_weights)
    draws = problem.random("test").poisson(size=(_RESAMPLES, len(some.targets)))
    scores = problem.metric.under(some, draws.astype(np.float64))
    defined = scores[np.isfinite(scores)]
    return float(defined.std() * math.sqrt(len(some.targets) / rows)) if len(defined) else math.inf


def _likely_cause(problem: Problem, test: Dataset, is_better: bool) -> str:
    dataset, schema = problem.dataset, problem.dataset.schema
    if is_better and (shared := _share_seen(dataset.features, test.features)) > _SHARED_ROWS:
        return f"{shared:.0%} of its rows are in the training table too, so it is no fair test."
    columns = [(f.column, f.kind == "category") for f in schema.features]
    columns += [(target, problem.classifies) for target in schema.targets]
    before, after = (_sample(each) for each in (dataset, test))
    shifts: dict[str, float] = {}
    for (name, is_category), one, other in zip(columns, before.T, after.T, strict=True):
        if name != schema.order:
            shifts[name] = max(shifts.get(name, 0.0), _shift(one, other, is_category))
    least = max(_SHIFT, 2 / math.sqrt(min(len(before), len(after))))
    shifted = sorted((name for name in shifts if shifts[name] > least), key=lambda n: -shifts[n])
    if shifted:
        names = ", ".join(map(repr, shifted[:_NAMED_COLUMNS]))
        return (
            f"Its values of {names} differ from the training table's, so it probably comes from "
            "another time, place or instrument, or is in other units."
        )
    if is_better:
        return "Its rows may be easier, or may share subjects with the training table."
    return (
        "Its columns look like the training table's, so either the target behaves differently in "
        "it, or training rows share subjects or times. If so, name them with --group or --order."
    )


def _sample(dataset: Dataset) -> Doubles:
    every = slice(None, None, 1 + dataset.rows // _MOST_ROWS)
    return np.hstack([dataset.features[every], dataset.targets[every]])


def _shift(one: Doubles, other: Doubles, is_category: bool) -> float:
    """The largest gap between their distributions, with missing cells counted as a value."""
    values, codes = np.unique(np.concatenate([one, other]), return_inverse=True)
    gaps = np.bincount(codes[: len(one)], minlength=len(values)) / len(one)
    gaps -= np.bincount(codes[len(one) :], minlength=len(values)) / len(other)
    return float(np.abs(gaps if is_category else np.cumsum(gaps)).max())


def _share_seen(training: Floats, test: Floats) -> float:
    some = {row.tobytes() for row in test[:: 1 + len(test) // _MOST_ROWS]}
    return len(some.intersection(row.tobytes() for row in training)) / len(some)

"""Estimate the score on new data, without the optimism of having been chosen.

The whole choice is made again on bootstrap resamples, and each time scored on the rows that the
resample left out (Tsamardinos et al., 2018). Forward in time, each period is left out in turn
instead, as its rows are not independent. Nothing is trained.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.conclusion.blending import Blend
from layersweep_engine.conclusion.findings import Estimate
from layersweep_engine.conclusion.out_of_fold import OutOfFold
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.metrics import Metric

_RESAMPLES = 80


class Weightings(NamedTuple):
    """Each is (1 + resamples, rows). The first row holds the real weights."""

    choosing: Doubles
    scoring: Doubles


class BlendScore(NamedTuple):
    value: float
    """Out of fold, and before calibration, which is fitted to the same rows."""
    optimism: float
    """How far that value overstates the score on other rows."""
    left_out: Doubles
    """The score of each resample."""
    by_chance: Doubles
    """Forward in time, the scores of as many rows as a period has, drawn from all periods."""


def resample(problem: Problem, out_of_fold: OutOfFold, screened: Indices) -> Weightings:
    """A group, or a row's repeats, is drawn as one.

    A race's choice cannot be made again, so the `screened` rows, on which it was made, never score.
    """
    rows, folds = out_of_fold.rows, out_of_fold.folds
    groups, weights = problem.dataset.groups, problem.row_weights[rows]
    if problem.validation.forward:
        draws, fresh = (folds != np.unique(folds)[:, None]).astype(np.int64), weights
    else:
        units, unit_of = np.unique(rows if groups is None else groups[rows], return_inverse=True)
        picks = problem.random("bootstrap").integers(len(units), size=(_RESAMPLES, len(units)))
        draws = np.array([np.bincount(pick, minlength=len(units)) for pick in picks])[:, unit_of]
        fresh = weights * ~np.isin(rows, screened)
    return Weightings(
        np.vstack([weights, draws * weights]), np.vstack([weights, (draws == 0) * fresh])
    )


def score_blends(
    problem: Problem,
    out_of_fold: OutOfFold,
    blends: Sequence[Blend],
    weightings: Doubles,
    chosen: bool,
) -> BlendScore:
    """Unless a trial was `chosen` among several, any optimism would be the resamples' own noise."""

    def score(blend: Blend, weighting: Doubles) -> float:
        counted = np.flatnonzero(weighting)
        if not len(counted):
            return np.nan
        mixed = sum(out_of_fold.predictions[i, counted] * s for i, s in blend.members.items())
        outcome = problem.outcome(out_of_fold.rows[counted], np.asarray(mixed))
        return float(problem.metric.under(outcome, weighting[None, counted])[0])

    scores = np.array(list(map(score, blends, weightings)))
    left_out = scores[1:][np.isfinite(scores[1:])]
    if len(left_out) < 2:
        left_out = np.nan_to_num(scores[:1])
    sign = problem.metric.sign
    optimism = max(0.0, sign * float(scores[0] - left_out.mean())) if chosen else 0.0
    by_chance = np.empty(0)
    if problem.validation.forward:
        draws = problem.random("periods").random((_RESAMPLES // 2, len(out_of_fold.rows)))
        periods = (draws < 1 / problem.spec.folds) * weightings[0]
        by_chance = np.array([score(blends[0], period) for period in periods])
    return BlendScore(
        float(scores[0]), sign * optimism, left_out, by_chance[np.isfinite(by_chance)]
    )


def estimate(
    problem: Problem, calibrated_score: float, blended: BlendScore, constant: float
) -> Estimate:
    metric, dataset, left_out = problem.metric, problem.dataset, blended.left_out
    if problem.validation.forward and len(left_out) > 1:
        # The next period is one more like these, so the interval is that of a new draw.
        value, periods = float(left_out.mean()), len(left_out)
        spread = float(left_out.std(ddof=1)) / math.sqrt(periods)
        stretched = _stretch(metric, left_out)
        centre = float(stretched.mean())
        # A few periods may agree by luck, more closely than their rows' own noise allows.
        noise = _stretch(metric, blended.by_chance).std() if len(blended.by_chance) else 0.0
        deviation = float(max(stretched.std(ddof=1), noise))
        # Neighbouring periods are alike, for which one degree of freedom is given up.
        margin = _student_95(periods - 2) * deviation * (1 + 1 / periods) ** 0.5
    else:
        needs_calibration = metric.needs_calibration or not np.isfinite(blended.value)
        value = (calibrated_score if needs_calibration else blended.value) - blended.optimism
        spread, centre = float(left_out.std()), float(_stretch(metric, np.array(value)))
        margin = _student_95(problem.units - 1) * float(_stretch(metric, left_out).std())
    if problem.classifies:
        # The rule of three: a kind of error that no row shows may still be this common.
        margin = max(margin, 3 / dataset.rows)
    low, high = sorted(_unstretch(metric, centre + side * margin) for side in (-1, 1))
    # A lead over the constant guess that is within the noise is mostly noise, so it is shrunk.
    if (lead := metric.sign * (value - constant)) > 0:
        value -= metric.sign * min(lead, spread**2 / lead)
    ends = np.clip([min(low, value), value, max(high, value)], metric.low, metric.high)
    return Estimate(low=ends[0], value=ends[1], high=ends[2])


def _stretch(metric: Metric, scores: Doubles) -> Doubles:
    """Chance multiplies an error that has no bound, so its interval is set on its logarithm."""
    if math.isfinite(metric.high - metric.low):
        return scores
    return np.asarray(np.log(np.maximum(metric.sign * (metric.perfect - scores), 1e-100)))


def _unstretch(metric: Metric, stretched: float) -> float:
    if math.isfinite(metric.high - metric.low):
        return stretched
    return metric.perfect - metric.sign * math.exp(min(stretched, 700))


def _student_95(freedom: int) -> float:
    """The 97.5% point of Student's t, by its series in 1 / freedom (Cornish and Fisher)."""
    return float(np.polyval([1.59, 2.556, 2.823, 2.372, 1.96], 1 / max(freedom, 1)))

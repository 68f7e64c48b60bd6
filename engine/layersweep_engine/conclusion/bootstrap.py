"""Estimate the score on new rows, without the optimism of having been chosen.

The whole choice is made again on bootstrap resamples, and each time scored on the rows that the
resample left out (Tsamardinos et al., 2018). Nothing is trained.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.conclusion.blending import Blend
from layersweep_engine.conclusion.findings import Estimate
from layersweep_engine.conclusion.selection import OutOfFold
from layersweep_engine.sweep.problem import Problem

_RESAMPLES = 80
_NORMAL_95 = 1.96


class Weightings(NamedTuple):
    """Each is (1 + resamples, rows). The first row holds the real weights."""

    choosing: Doubles
    scoring: Doubles


class BlendScore(NamedTuple):
    value: float
    """Out of fold, and before calibration, which is fitted to the same rows."""
    optimism: float
    """How far that value overstates the score on other rows."""
    spread: float
    """Its standard deviation over the resamples."""


def resample(problem: Problem, rows: Indices, screened: Indices) -> Weightings:
    """A group, or a row's repeats, is drawn as one.

    A race's choice cannot be made again, so the `screened` rows, on which it was made, never score.
    """
    groups, weights = problem.dataset.groups, problem.row_weights[rows]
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
    return BlendScore(float(scores[0]), sign * optimism, float(left_out.std()))


def estimate(
    problem: Problem, calibrated_score: float, blended: BlendScore, constant: float
) -> Estimate:
    metric = problem.metric
    needs_calibration = metric.needs_calibration or not np.isfinite(blended.value)
    score = calibrated_score if needs_calibration else blended.value
    value, margin = score - blended.optimism, _NORMAL_95 * blended.spread
    if problem.classifies:
        # The rule of three: a kind of error that no row shows may still be this common.
        margin = max(margin, 3 / problem.dataset.rows)
    # A gap to the constant baseline that is within the noise is mostly noise, so it is shrunk.
    gap = value - constant
    shrunk = value - blended.spread**2 / gap if abs(gap) > blended.spread else constant
    low, value, high = np.clip([value - margin, shrunk, value + margin], metric.low, metric.high)
    return Estimate(value=value, low=low, high=high)

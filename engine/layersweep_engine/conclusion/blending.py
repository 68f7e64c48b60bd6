"""Choose the trials that `best` blends, and measure how much luck went into the choice."""

from dataclasses import dataclass

import numpy as np

from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.conclusion.findings import Estimate
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import sign_of

_CONTENDERS = 8
_VOTES = 6
_LEAST_GAIN = 0.002
"""A further vote must cut the loss by this share, to be worth its cost at every prediction."""
_RESAMPLES = 80
_NORMAL_95 = 1.96


@dataclass(frozen=True, slots=True)
class Blend:
    shares: dict[int, float]
    """By index into the predictions. The first, the best trial, is always among them."""
    score: float
    """Out of fold, and before calibration, which is fitted to the same rows."""
    luck: float
    """How far that score overstates what it scores on other rows."""
    spread: float
    """The standard deviation of that score over resamples."""


def blend(problem: Problem, rows: Indices, predictions: Doubles, screened: Indices) -> Blend:
    """`predictions` are (trials, rows, outputs), out of fold, with the best trial first.

    The whole choice is made again on bootstrap resamples, and each time scored on the rows that
    the resample left out (Tsamardinos et al., 2018). Nothing is trained. A race's choice cannot be
    made again, so the `screened` rows, on which it was made, never count in that score.
    """
    metric, weights = problem.metric, problem.row_weights[rows]
    fresh = weights * ~np.isin(rows, screened)
    draws = _resample(problem, rows)
    # The first weighting is the real one.
    chosen_on = np.vstack([weights, draws * weights])
    scored_on = np.vstack([weights, (draws == 0) * fresh])
    sign = sign_of(problem.spec.metric)
    merits = sign * np.array(
        [metric.under(problem.outcome(rows, p), chosen_on) for p in predictions]
    )
    residuals = problem.residuals(rows, predictions)
    losses = np.einsum("trk,trk->tr", residuals, residuals) @ chosen_on.T
    winners = np.lexsort((losses, -np.nan_to_num(merits.round(12), nan=-np.inf)), axis=0)[0]
    winners[0] = 0
    losses[winners, np.arange(len(winners))] = -np.inf
    contenders = np.argsort(losses, axis=0, kind="stable")[:_CONTENDERS].T
    shares = _vote(_overlaps(residuals, contenders, chosen_on))

    def score(chosen: Indices, share: Doubles, weighting: Doubles) -> float:
        counted = np.flatnonzero(weighting)
        mixed = sum(predictions[i, counted] * s for i, s in zip(chosen, share, strict=True) if s)
        outcome = problem.outcome(rows[counted], np.asarray(mixed))
        return metric.under(outcome, weighting[None, counted])[0] if len(counted) else np.nan

    scores = np.array(list(map(score, contenders, shares, scored_on)))
    honest = scores[1:][np.isfinite(scores[1:])]
    if len(honest) < 2:
        honest = np.nan_to_num(scores[:1])
    members = {int(i): float(s) for i, s in zip(contenders[0], shares[0], strict=True) if s}
    # With one trial nothing was chosen, and the gap would be only the resamples' own noise.
    chose = len(predictions) > 1 or len(screened) > 0
    luck = max(0.0, sign * float(scores[0] - honest.mean())) if chose else 0.0
    return Blend(members, float(scores[0]), sign * luck, float(honest.std()))


def estimate(problem: Problem, calibrated_score: float, chosen: Blend, constant: float) -> Estimate:
    metric = problem.metric
    # Log loss is the one metric that calibration changes by more than its own luck.
    needs_calibration = problem.spec.metric == "log_loss" or not np.isfinite(chosen.score)
    score = calibrated_score if needs_calibration else chosen.score
    value, margin = score - chosen.luck, _NORMAL_95 * chosen.spread
    if problem.classifies:
        # The rule of three: a kind of error that no row shows may still be this common.
        margin = max(margin, 3 / problem.dataset.rows)
    # A gap to the constant baseline that is within the noise is mostly noise, so it is shrunk.
    gap = value - constant
    shrunk = value - chosen.spread**2 / gap if abs(gap) > chosen.spread else constant
    low, value, high = np.clip([value - margin, shrunk, value + margin], metric.low, metric.high)
    return Estimate(value=value, low=low, high=high)


def _resample(problem: Problem, rows: Indices) -> Indices:
    """How often each resample draws each row. A group, or a row's repeats, is drawn as one."""
    groups = problem.dataset.groups
    units, unit_of = np.unique(rows if groups is None else groups[rows], return_inverse=True)
    picks = problem.random("bootstrap").integers(len(units), size=(_RESAMPLES, len(units)))
    return np.array([np.bincount(pick, minlength=len(units)) for pick in picks])[:, unit_of]


def _overlaps(residuals: Doubles, contenders: Indices, weightings: Doubles) -> Doubles:
    """(weightings, contenders, contenders) products of residuals: they give any blend's loss."""
    involved, places = np.unique(contenders, return_inverse=True)
    places = places.reshape(contenders.shape)
    own = residuals[involved]
    if len(involved) > 3 * _CONTENDERS:
        pairs = zip(places, weightings, strict=True)
        return np.array([np.einsum("irk,jrk->ij", own[p] * w[:, None], own[p]) for p, w in pairs])
    products = np.stack([weightings @ np.einsum("rk,trk->rt", one, own) for one in own], axis=1)
    return products[np.arange(len(places))[:, None, None], places[:, :, None], places[:, None, :]]


def _vote(overlaps: Doubles) -> Doubles:
    """From the first contender, keep adding the vote that cuts the loss most (Caruana, 2004)."""
    each = np.arange(len(overlaps))
    votes = np.zeros(overlaps.shape[:2])
    votes[:, 0] = 1
    shares, lowest = votes.copy(), overlaps[:, 0, 0]
    for count in range(2, _VOTES + 1):
        pull = np.einsum("bij,bj->bi", overlaps, votes)
        so_far = (pull * votes).sum(axis=1, keepdims=True)
        losses = (so_far + 2 * pull + np.einsum("bii->bi", overlaps)) / count**2
        votes[each, losses.argmin(axis=1)] += 1
        better = losses.min(axis=1) < lowest * (1 - _LEAST_GAIN)
        shares[better], lowest = votes[better] / count, np.where(better, losses.min(axis=1), lowest)
    return shares

"""Give each contender its share of the blend, by greedy forward selection (Caruana, 2004)."""

from typing import NamedTuple

import numpy as np

from layersweep_engine.arrays import Doubles, Indices

_VOTES = 6
_LEAST_GAIN = 0.002
"""A further vote must cut the loss by this share, to be worth its cost at every prediction."""
_MOST_PAIRED_AT_ONCE = 24


class Blend(NamedTuple):
    trials: Indices
    """Indices into the predictions. The first, the winner, always has a share."""
    shares: Doubles

    @property
    def members(self) -> dict[int, float]:
        return {int(trial): float(share) for trial, share in zip(*self, strict=True) if share}


def blend(residuals: Doubles, contenders: Indices, weightings: Doubles) -> list[Blend]:
    """A blend for each weighting of the rows, from that weighting's row of `contenders`."""
    return list(map(Blend, contenders, _vote(_overlaps(residuals, contenders, weightings))))


def _overlaps(residuals: Doubles, contenders: Indices, weightings: Doubles) -> Doubles:
    """(weightings, contenders, contenders) products of residuals: they give any blend's loss."""
    involved, places = np.unique(contenders, return_inverse=True)
    places = places.reshape(contenders.shape)
    own = residuals[involved]
    if len(involved) > _MOST_PAIRED_AT_ONCE:
        pairs = zip(places, weightings, strict=True)
        return np.array([np.einsum("irk,jrk->ij", own[p] * w[:, None], own[p]) for p, w in pairs])
    products = np.stack([weightings @ np.einsum("rk,trk->rt", one, own) for one in own], axis=1)
    return products[np.arange(len(places))[:, None, None], places[:, :, None], places[:, None, :]]


def _vote(overlaps: Doubles) -> Doubles:
    """From the first contender, keep adding the vote that cuts the loss most."""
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

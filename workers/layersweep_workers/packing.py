"""Cutting a round into packs, by estimated cost."""

from layersweep_engine.trials.records import Fit, Round
from layersweep_workers.store.rounds import PackedRound

LONGEST_SECONDS = 1.0
"""Short enough that other sweeps get their turn. A longer fit makes a pack by itself."""
SHORTEST_SECONDS = 0.05
"""Long enough to be worth a claim."""
MOST_FITS = 500


def pack_round(round: Round, workers: int) -> PackedRound:
    """The longest fits go first and the packs shrink towards the end, so workers end together.

    The threads of one worker share each pack, so a lone worker needs no small ones.
    """
    packs: list[dict[Fit, float]] = []
    left = sum(round.fits.values())
    room = 0.0
    for fit, cost in sorted(round.fits.items(), key=lambda item: -item[1]):
        if not packs or cost > room or len(packs[-1]) == MOST_FITS:
            packs.append({})
            share = left / (2 * workers) if workers > 1 else LONGEST_SECONDS
            room = min(max(share, SHORTEST_SECONDS), LONGEST_SECONDS)
        packs[-1][fit] = cost
        room -= cost
        left -= cost
    return PackedRound(round.trials, packs, round.later_cost)

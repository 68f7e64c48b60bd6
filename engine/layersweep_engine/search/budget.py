"""Cut a stage down to what `--time` still allows."""

from layersweep_engine.search.space import Candidate
from layersweep_engine.search.state import SearchState, SplitKey

Wanted = dict[Candidate, list[SplitKey]]

_SEARCHING_SHARE = 0.9
"""The rest of the time is for the conclusion."""
_FIRST_ROUND_SHARE = 0.2
"""Until a round has ended, the speed of the workers is only a guess."""


def afford(state: SearchState, wanted: Wanted, budget: float, elapsed: float) -> Wanted:
    """However short the time, one trial is finished, so that the sweep has an answer."""
    spent = sum(state.cost(candidate, list(state.results(candidate))) for candidate in state.trials)
    speed = spent / elapsed if spent and elapsed else _FIRST_ROUND_SHARE
    allowance = (budget * _SEARCHING_SHARE - elapsed) * speed
    standings = {candidate: state.standing(candidate) for candidate in state.trials}
    scored = [candidate for candidate in standings if standings[candidate].loss is not None]
    leader = min(scored, key=lambda candidate: standings[candidate].loss or 0.0, default=None)
    finishing = {leader: state.missing(leader, state.all_splits)} if leader else {}
    reserve = sum(state.cost(*item) for item in finishing.items())

    costs = {candidate: state.cost(candidate, splits) for candidate, splits in wanted.items()}
    taken: Wanted = {}
    left = allowance - reserve
    for candidate, cost in costs.items():
        # Going half the way each round leaves room to correct the speed.
        if cost <= left - (allowance - reserve) / 2 * bool(taken):
            taken[candidate], left = wanted[candidate], left - cost
    if taken:
        return taken
    if any(standing.state == "done" for standing in standings.values()):
        return finishing if 0 < reserve <= allowance else {}
    if reserve:
        return finishing
    cheapest = min(costs, key=costs.__getitem__)
    return {cheapest: wanted[cheapest]}

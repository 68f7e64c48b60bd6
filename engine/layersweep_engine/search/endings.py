"""The stages that take the place of a search: finishing one that is cut short, and extending."""

import math

from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.search.space import Candidate
from layersweep_engine.search.state import SearchState, Stage, Stages

_LEADERS = 3


def finish_leaders(state: SearchState) -> Stages:
    """It goes by the stored results alone, so it serves a sweep of any search and method.

    The leaders are those that came furthest, so finishing them leaves them in the lead.
    """
    standings = {candidate: state.standing(candidate) for candidate in state.trials}
    alive = [c for c, standing in standings.items() if standing.state in ("done", "stopped")]

    def lead(candidate: Candidate) -> tuple[int, float]:
        standing = standings[candidate]
        return -standing.fits, math.inf if standing.loss is None else standing.loss

    yield Stage(sorted(alive, key=lead)[:_LEADERS], state.all_splits)


def extend(state: SearchState, added: list[Architecture], exhaustive: bool) -> Stages:
    """A grid tries added architectures with all its settings; other searches, with their best."""
    space = state.space
    if exhaustive:
        crossed = dict.fromkeys(space.cross(added, space.choices))
        # One that an earlier recipe has trained is not trained again under today's.
        trained = {c.architecture for c in state.trials if c not in crossed}
        candidates = [c for c in crossed if c.architecture not in trained]
    else:
        # Not the added trials, whose results would change the choice from round to round.
        earlier = [c for c in state.trials if c.architecture not in added] or list(state.trials)
        leader = min(earlier, key=lambda c: sum(state.losses(c, state.all_splits)))
        candidates = [Candidate(architecture, leader.settings) for architecture in added]
    for candidate in candidates:
        space.check_candidate(candidate)
    yield Stage(candidates, state.all_splits)

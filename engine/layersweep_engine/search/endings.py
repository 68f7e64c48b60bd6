"""The stages that take the place of a search: finishing one that is cut short, and extending."""

import math
from collections import Counter

from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.search.space import Candidate, Choice
from layersweep_engine.search.state import SearchState, Stage, Stages
from layersweep_engine.trials.recipes import SMOOTH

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
    """A grid tries added architectures with all its settings; other searches, with their best.

    They also join the size stage, if there was one.
    """
    space = state.space
    # Not the added trials, whose results would change the choice from round to round.
    earlier = [c for c in state.trials if c.architecture not in added] or list(state.trials)
    earlier.sort(key=lambda c: sum(state.losses(c, state.all_splits)))
    hidden = [candidate for candidate in earlier if candidate.architecture] or earlier
    if exhaustive:
        choices = space.choices
        if hidden[0].settings.solver == SMOOTH.solver and "solver" not in space.axes:
            choices = [Choice(SMOOTH, choice.given) for choice in choices]
        crossed = dict.fromkeys(space.cross(added, choices))
        # One that an earlier recipe has trained is not trained again under today's.
        finished = (c for c in state.trials if state.standing(c).state != "stopped")
        trained = {c.architecture for c in finished if c not in crossed}
        candidates = [c for c in crossed if c.architecture not in trained]
    else:
        leaders = [c.settings for c in hidden if not c.settings.teachers][:1]
        taught = Counter(c.settings for c in earlier if c.settings.teachers)
        leaders += [settings for settings, _ in taught.most_common(1)]
        candidates = [
            Candidate(architecture, settings)
            if architecture and hidden[0].architecture
            else space.candidate(architecture, space.choices[0])
            for architecture in added
            for settings in leaders
        ]
    for candidate in candidates:
        space.check_candidate(candidate)
    yield Stage(list(dict.fromkeys(candidates)), state.all_splits)

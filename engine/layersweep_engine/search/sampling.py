"""The searches that finish every trial they start: grid and random."""

from collections.abc import Generator

from layersweep_engine.arrays import np
from layersweep_engine.search import smooth
from layersweep_engine.search.space import Candidate, Choice
from layersweep_engine.search.state import SearchState, Stage, Stages
from layersweep_engine.trials.recipes import SMOOTH

_DEFAULT_TRIALS = 30
_DRAWS_A_TRIAL = 20
"""A space is taken to be used up when this many draws for each trial bring no new one."""


def grid(state: SearchState) -> Stages:
    space = state.space
    choices = space.choices
    if (yield from _is_smooth(state)):
        choices = [Choice(SMOOTH, choice.given) for choice in choices]
    candidates = space.cross(space.architectures, choices)
    yield Stage(thin(candidates, state.conditions.most_trials), state.all_splits)


def _is_smooth(state: SearchState) -> Generator[Stage, None, bool]:
    """Try both solvers on one fold of one architecture. The loser is the one trial that stops."""
    space, heat, choice = state.space, state.all_splits[:1], state.space.choices[0]
    if state.conditions.most_trials or not smooth.is_worth_trying(state, 0.0):
        return False
    hidden = list(filter(None, space.architectures))
    architecture = smooth.probe(state, hidden, choice)
    if architecture is None or smooth.affordable(state, hidden, choice) != hidden:
        return False
    usual, other = space.candidate(architecture, choice), smooth.smooth(state, architecture, choice)
    later_cost = sum(state.cost(c, state.all_splits) for c in space.cross(hidden, space.choices))
    yield Stage([usual], heat, later_cost)
    (loss,) = state.losses(usual, heat)
    if not smooth.is_worth_trying(state, loss):
        return False
    yield Stage([other], heat, later_cost)
    return smooth.wins(state.losses(other, heat)[0], loss)


def thin(candidates: list[Candidate], most: int | None) -> list[Candidate]:
    """Keep at most so many, evenly spread."""
    if most is None or len(candidates) <= most:
        return candidates
    return [candidates[(2 * i + 1) * len(candidates) // (2 * most)] for i in range(most)]


def random(state: SearchState) -> Stages:
    budget = count_trials(state)
    # Under a time budget alone, draw only a little further than the sweep has got.
    count = (
        budget
        if state.conditions.most_trials
        else min(budget, 2 * len(state.trials) + _DEFAULT_TRIALS)
    )
    yield Stage(draw_candidates(state, count), state.all_splits)


def count_trials(state: SearchState) -> int:
    unset = state.space.most_trials if state.conditions.seconds else _DEFAULT_TRIALS
    budget = min(state.conditions.most_trials or unset, state.space.size)
    state.space.check_size(budget)
    return budget


def draw_candidates(state: SearchState, count: int) -> list[Candidate]:
    """Distinct candidates. A larger count begins with the same ones."""
    generator = np.random.default_rng(state.seed("draws"))
    drawn: dict[Candidate, None] = {}
    for _ in range(_DRAWS_A_TRIAL * count):
        drawn[state.space.draw(generator)] = None
        if len(drawn) == count:
            break
    return list(drawn)

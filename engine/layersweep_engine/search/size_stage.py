"""The size stage: plain networks that differ in nothing but size, each finished on every fold.

Where the recipe is free to, it has them learn from the race's best trials. A small network then
comes close to all that its size allows, and a large one hardly overfits.
"""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.search import smooth
from layersweep_engine.search.sampling import thin
from layersweep_engine.search.space import Candidate, Choice
from layersweep_engine.search.state import SearchState, Stage, Stages
from layersweep_engine.trials.recipes import PLAIN, SMOOTH
from layersweep_engine.trials.settings import Settings

_TEACHERS = 3
_TEACHER_LOSS = 1.25
"""A trial teaches if its loss is at most this many times the lowest."""
_UNITS = "silu", "tanh"
_MOST_PROBES = 5
_WIDEST_PROBE = 16
_CLOSE = 0.08
_FIRST_WIDTH = 8
_FIRST_DEPTH = 2
_LEAST_GAIN = 0.01
_FREE_SECONDS = 3.0
"""Unless the user names it, no size costs over this much more than the race's finished trials."""
_MOST_NAMED = 200

_Make = Callable[[Architecture], Candidate]


def compare_sizes(state: SearchState, finished: dict[Candidate, Choice]) -> Stages:
    """`finished` are the trials that the race has run on every fold."""
    ranked = sorted((c for c in finished if _loss(state, c) < math.inf), key=partial(_loss, state))
    hidden = list(filter(None, state.space.architectures))
    if len(hidden) < 2 or not ranked:
        return
    leader, choice = ranked[0], finished[ranked[0]]
    goal, space = _loss(state, leader), state.space
    others = [_loss(state, c) for c in ranked if finished[c].variant != SMOOTH]
    make: _Make
    if choice.variant == SMOOTH and smooth.wins(goal, min(others, default=math.inf)):
        make = partial(smooth.smooth, state, choice=choice)
        hidden = smooth.affordable(state, hidden, choice)
    elif student := _student(state, ranked, choice):
        if "activation" not in choice.given:
            student = yield from _choose_activation(state, student, hidden, goal)
        make = partial(Candidate, settings=student)
    else:
        make = partial(space.on_equal_terms, choice=Choice(PLAIN, choice.given))
    if space.is_default:
        most = _FREE_SECONDS + sum(state.cost(c, state.all_splits) for c in finished)
        hidden = [a for a in hidden if state.cost(make(a), state.all_splits) <= most] or hidden[:2]
        yield from _grow(state, make, hidden, goal)
    else:
        yield Stage(thin(list(map(make, hidden)), _MOST_NAMED), state.all_splits)


def _student(state: SearchState, ranked: list[Candidate], choice: Choice) -> Settings | None:
    recipe, lowest = state.space.recipe, _loss(state, ranked[0])
    if not recipe.is_free(state.space.axes):
        return None
    close = [c for c in ranked if _loss(state, c) <= _TEACHER_LOSS * lowest][:_TEACHERS]
    teachers = sorted(state.trials[candidate].number for candidate in close)
    return recipe.student_settings(teachers, lowest, choice.given)


def _choose_activation(
    state: SearchState, student: Settings, hidden: list[Architecture], goal: float
) -> Generator[Stage, None, Settings]:
    """The kind of unit that first comes close to the race's loss, as one layer grows."""
    tolerance, kinds = state.conditions.tolerance, [replace(student, activation=a) for a in _UNITS]
    narrow = sorted(each for each in hidden if len(each) == 1 and each[0] <= _WIDEST_PROBE)
    losses = dict.fromkeys(kinds, 0.0)
    for architecture in narrow[:: 1 + len(narrow) // _MOST_PROBES]:
        later = sum(state.cost(Candidate(each, student), state.all_splits) for each in narrow)
        yield Stage([Candidate(architecture, kind) for kind in kinds], state.all_splits, 3 * later)
        losses = {kind: _loss(state, Candidate(architecture, kind)) for kind in kinds}
        if tolerance.excess(min(losses.values()), goal) < _CLOSE:
            break
    return min(kinds, key=losses.__getitem__)


def _grow(state: SearchState, make: _Make, hidden: list[Architecture], goal: float) -> Stages:
    """Double the width, and add a layer, for as long as that pays. `goal` is the race's loss."""
    tolerance, splits = state.conditions.tolerance, state.all_splits
    worthwhile = max(tolerance.share, _LEAST_GAIN)

    def lowest(architectures: Sequence[Architecture]) -> float:
        return min((_loss(state, make(each)) for each in architectures), default=math.inf)

    def gain(larger: Sequence[Architecture], smaller: Sequence[Architecture]) -> float:
        return tolerance.excess(lowest(smaller), lowest(larger))

    widths = sorted({max(architecture) for architecture in hidden})
    depth, tried = _FIRST_DEPTH, list[Architecture]()
    for width in [each for each in widths if each >= _FIRST_WIDTH] or widths[-1:]:
        fresh = [a for a in hidden if max(a) <= width and len(a) <= depth and a not in tried]
        tried += fresh
        yield Stage(
            list(map(make, fresh)), splits, sum(state.cost(make(a), splits) for a in fresh) / 2
        )
        if depth == _FIRST_DEPTH and gain([(width,) * depth], [(width,)]) > 2 * worthwhile:
            depth += 1
            fresh = [a for a in hidden if width / 2 <= max(a) <= width and len(a) == depth]
            tried += fresh
            yield Stage(list(map(make, fresh)), splits)
        # Far from the goal, one doubling that gains little may be chance, so it takes two.
        doublings = 2 if tolerance.excess(lowest(tried), goal) > 2 * worthwhile else 1
        if gain(tried, [a for a in tried if max(a) <= width / 2**doublings]) < worthwhile:
            return


def _loss(state: SearchState, candidate: Candidate) -> float:
    return fmean(state.losses(candidate, state.all_splits))

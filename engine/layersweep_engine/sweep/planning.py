"""From a problem and its results so far to the next round."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from layersweep_engine.networks.architecture import format_architecture, parse_architecture
from layersweep_engine.search.budget import Wanted, afford
from layersweep_engine.search.catalogue import SEARCHES
from layersweep_engine.search.space import Bounds, Candidate, Space
from layersweep_engine.search.state import Conditions, SearchState, Stage, Stages
from layersweep_engine.spec import Spec
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import Fit, FitResult, Round, Trial


class SearchPreview(NamedTuple):
    architectures: list[str]
    cost: float
    """Rough seconds on one core, for the whole sweep."""


def plan_round(
    problem: Problem, trials: Sequence[Trial], results: Sequence[FitResult], elapsed: float = 0.0
) -> Round:
    """Call it when every planned fit has a result. `elapsed` matters only under a time budget."""
    state, spec = _search_state(problem, trials, results), problem.spec
    for stage in _extend(state, spec) if spec.added else SEARCHES[spec.search].stages(state):
        missing = {c: state.missing(c, stage.splits) for c in stage.candidates}
        if wanted := {candidate: splits for candidate, splits in missing.items() if splits}:
            if spec.time and not spec.added:
                return _number(state, afford(state, wanted, spec.time, elapsed), 0.0)
            return _number(state, wanted, stage.later_cost)
    return Round()


def preview(problem: Problem) -> SearchPreview:
    first = plan_round(problem, (), ())
    if SEARCHES[problem.spec.search].staged_entry:
        architectures = _search_state(problem, (), ()).space.architectures
    else:
        architectures = list(dict.fromkeys(trial.architecture for trial in first.trials))
    cost = problem.spec.time or sum(first.fits.values()) + first.later_cost
    return SearchPreview(
        [format_architecture(architecture) for architecture in architectures], cost
    )


def _search_state(
    problem: Problem, trials: Sequence[Trial], results: Sequence[FitResult]
) -> SearchState:
    spec, dataset = problem.spec, problem.dataset
    exact = [parse_architecture(text) for text in spec.arch]
    space = Space(
        Bounds(exact, spec.layers, spec.sizes, spec.shapes, spec.axes),
        problem.recipe,
        partial(problem.sizes, problem.whole),
        fits_a_trial=spec.folds * spec.repeats,
        exhaustive=SEARCHES[spec.search].exhaustive,
    )
    conditions = Conditions(
        spec.validation, dataset.rows, dataset.order is not None, spec.trials, spec.time, spec.seed
    )
    return SearchState(space, conditions, trials, results)


def _extend(state: SearchState, spec: Spec) -> Stages:
    """A grid tries added architectures with all its settings; other searches, with their best."""
    space = state.space
    added = list(dict.fromkeys(map(parse_architecture, spec.added)))
    if SEARCHES[spec.search].exhaustive:
        candidates = space.cross(added, space.choices)
    else:
        # Not the added trials, whose results would change the choice from round to round.
        earlier = [c for c in state.trials if c.architecture not in added] or list(state.trials)
        leader = min(earlier, key=lambda c: sum(state.losses(c, state.all_splits)))
        candidates = [Candidate(architecture, leader.settings) for architecture in added]
    for candidate in candidates:
        space.check_candidate(candidate)
    yield Stage(candidates, state.all_splits)


def _number(state: SearchState, wanted: Wanted, later_cost: float) -> Round:
    planned = Round(later_cost=later_cost)
    for candidate, splits in wanted.items():
        trial = state.trials.get(candidate)
        if trial is None:
            number = len(state.trials) + len(planned.trials) + 1
            trial = Trial(number, *candidate, state.space.parameters(candidate))
            planned.trials.append(trial)
        costs = {
            sample: state.cost(candidate, [(0, 0, sample)]) for sample in {p[2] for p in splits}
        }
        planned.fits.update({Fit(trial.number, *split): costs[split[2]] for split in splits})
    return planned

"""From a problem and its results so far to the next round."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from layersweep_engine.networks.architecture import format_architecture, parse_architecture
from layersweep_engine.search.budget import Wanted, afford
from layersweep_engine.search.catalogue import SEARCHES
from layersweep_engine.search.endings import extend, finish_leaders
from layersweep_engine.search.space import Bounds, Candidate, Space
from layersweep_engine.search.state import Conditions, SearchState, Stages
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import Fit, FitResult, Round, Trial
from layersweep_engine.trials.seeds import trial_seed
from layersweep_engine.versions import METHOD


class SearchPreview(NamedTuple):
    architectures: list[str]
    cost: float
    """Rough seconds on one core, for the whole sweep."""


class _Replay(NamedTuple):
    asked: set[Candidate]
    wanted: Wanted
    later_cost: float


def plan_round(
    problem: Problem, trials: Sequence[Trial], results: Sequence[FitResult], elapsed: float = 0.0
) -> Round:
    """Call it when every planned fit has a result. `elapsed` matters only under a time budget."""
    state, spec = _search_state(problem, trials, results), problem.spec
    search, cut_short = SEARCHES[spec.search], problem.method < METHOD
    if spec.added:
        added = list(dict.fromkeys(map(parse_architecture, spec.added)))
        wanted = _replay(state, extend(state, added, search.exhaustive)).wanted
        return replace(_number(state, wanted, 0.0), cut_short=cut_short)
    if not cut_short:
        replay = _replay(state, search.stages(state))
        # Were a recipe changed and METHOD not raised, the search would otherwise start over.
        cut_short = not all(c in replay.asked or state.space.holds(c) for c in state.trials)
    if cut_short:
        replay = _replay(state, finish_leaders(state))
    if spec.time and replay.wanted:
        planned = _number(state, afford(state, replay.wanted, spec.time, elapsed), 0.0)
    else:
        planned = _number(state, replay.wanted, replay.later_cost)
    return replace(planned, cut_short=cut_short)


def preview(problem: Problem) -> SearchPreview:
    first = plan_round(problem, (), ())
    if first.later_cost and not problem.spec.trials:  # The first round holds only a few of them.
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
        fits_a_trial=spec.folds * problem.validation.repeats,
        exhaustive=SEARCHES[spec.search].exhaustive,
    )
    conditions = Conditions(
        problem.validation, dataset.rows, spec.trials, spec.time, spec.seed, problem.tolerance
    )
    return SearchState(space, conditions, trials, results)


def _replay(state: SearchState, stages: Stages) -> _Replay:
    """Go through the stages as far as the first that lacks results."""
    asked: set[Candidate] = set()
    for stage in stages:
        asked.update(stage.candidates)
        missing = {c: state.missing(c, stage.splits) for c in stage.candidates}
        if wanted := {candidate: splits for candidate, splits in missing.items() if splits}:
            return _Replay(asked, wanted, stage.later_cost)
    return _Replay(asked, {}, 0.0)


def _number(state: SearchState, wanted: Wanted, later_cost: float) -> Round:
    planned = Round(later_cost=later_cost)
    for candidate, splits in wanted.items():
        trial = state.trials.get(candidate)
        if trial is None:
            number = len(state.trials) + len(planned.trials) + 1
            seed = trial_seed(state.conditions.seed, candidate.architecture)
            trial = Trial(number, *candidate, state.space.parameters(candidate), seed)
            planned.trials.append(trial)
        costs = {
            sample: state.cost(candidate, [(0, 0, sample)]) for sample in {p[2] for p in splits}
        }
        planned.fits.update({Fit(trial.number, *split): costs[split[2]] for split in splits})
    return planned

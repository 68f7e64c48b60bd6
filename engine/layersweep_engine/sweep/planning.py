"""From a problem and its results so far to the next round."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from layersweep_engine.networks.architecture import format_architecture, parse_architecture
from layersweep_engine.search import sampling
from layersweep_engine.search.budget import Wanted, afford
from layersweep_engine.search.race import race
from layersweep_engine.search.space import Candidate, Space
from layersweep_engine.search.state import Board, Search, Stage
from layersweep_engine.search.tpe import tpe
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import Fit, FitResult, Round, Trial

_SEARCHES: dict[str, Callable[[Board], Search]] = {
    "race": race,
    "grid": sampling.grid,
    "random": sampling.random,
    "tpe": tpe,
}


class Preview(NamedTuple):
    architectures: list[str]
    cost: float
    """Rough seconds on one core, for the whole sweep."""


def plan_round(
    problem: Problem, trials: Sequence[Trial], results: Sequence[FitResult], elapsed: float = 0.0
) -> Round:
    """Call it when every planned fit has a result. `elapsed` matters only under a time budget."""
    board, spec = Board(Space(problem), trials, results), problem.spec
    for stage in _extend(board) if spec.added else _SEARCHES[spec.search](board):
        missing = {c: board.missing(c, stage.places) for c in stage.candidates}
        if wanted := {candidate: places for candidate, places in missing.items() if places}:
            if spec.time and not spec.added:
                return _number(board, afford(board, wanted, spec.time, elapsed), 0.0)
            return _number(board, wanted, stage.later_cost)
    return Round()


def preview(problem: Problem) -> Preview:
    first, space = plan_round(problem, (), ()), Space(problem)
    if problem.spec.search == "race":
        architectures = space.architectures
    else:
        architectures = list(dict.fromkeys(trial.architecture for trial in first.trials))
    cost = problem.spec.time or sum(first.fits.values()) + first.later_cost
    return Preview([format_architecture(architecture) for architecture in architectures], cost)


def _extend(board: Board) -> Search:
    """A grid tries added architectures with all its settings; other searches, with their best."""
    space = board.space
    added = list(dict.fromkeys(map(parse_architecture, board.spec.added)))
    if board.spec.search == "grid":
        candidates = space.cross(added, space.choices)
    else:
        # Not the added trials, whose results would change the choice from round to round.
        earlier = [c for c in board.trials if c.architecture not in added] or list(board.trials)
        leader = min(earlier, key=lambda c: sum(board.losses(c, board.all_places)))
        candidates = [Candidate(architecture, leader.settings) for architecture in added]
    for candidate in candidates:
        space.check_candidate(candidate)
    yield Stage(candidates, board.all_places)


def _number(board: Board, wanted: Wanted, later_cost: float) -> Round:
    planned = Round(later_cost=later_cost)
    for candidate, places in wanted.items():
        trial = board.trials.get(candidate)
        if trial is None:
            number = len(board.trials) + len(planned.trials) + 1
            trial = Trial(number, *candidate, board.space.parameters(candidate))
            planned.trials.append(trial)
        costs = {
            sample: board.cost(candidate, [(0, 0, sample)]) for sample in {p[2] for p in places}
        }
        planned.fits.update({Fit(trial.number, *place): costs[place[2]] for place in places})
    return planned

"""The searches that finish every trial they start, with no look at the results: grid and random."""

from layersweep_engine.limits import MAX_FITS, MAX_TRIALS
from layersweep_engine.search.space import Candidate
from layersweep_engine.search.state import Board, Search, Stage

_DEFAULT_TRIALS = 30
_DRAWS_A_TRIAL = 20
"""A space is taken to be used up when this many draws for each trial bring no new one."""


def grid(board: Board) -> Search:
    space = board.space
    candidates = space.cross(space.architectures, space.choices)
    yield Stage(thin(candidates, board.spec.trials), board.all_places)


def thin(candidates: list[Candidate], most: int | None) -> list[Candidate]:
    """Keep at most so many, evenly spread."""
    if most is None or len(candidates) <= most:
        return candidates
    return [candidates[(2 * i + 1) * len(candidates) // (2 * most)] for i in range(most)]


def random(board: Board) -> Search:
    budget = count_trials(board)
    # Under a time budget alone, draw only a little further than the sweep has got.
    count = budget if board.spec.trials else min(budget, 2 * len(board.trials) + _DEFAULT_TRIALS)
    yield Stage(draw_candidates(board, count), board.all_places)


def count_trials(board: Board) -> int:
    spec = board.spec
    unbounded = min(MAX_TRIALS, MAX_FITS // len(board.all_places))
    budget = min(spec.trials or (unbounded if spec.time else _DEFAULT_TRIALS), board.space.size)
    board.space.check_size(budget)
    return budget


def draw_candidates(board: Board, count: int) -> list[Candidate]:
    """Distinct candidates. A larger count begins with the same ones."""
    generator = board.problem.random("draws")
    drawn: dict[Candidate, None] = {}
    for _ in range(_DRAWS_A_TRIAL * count):
        drawn[board.space.draw(generator)] = None
        if len(drawn) == count:
            break
    return list(drawn)

"""The searches that finish every trial they start: grid, random and TPE."""

from typing import Any

from layersweep_engine.errors import InputError
from layersweep_engine.limits import MAX_FITS, MAX_TRIALS
from layersweep_engine.search.board import Board, Search, Stage
from layersweep_engine.search.space import Candidate, Choice, Space, arrange

_DEFAULT_TRIALS = 30
_FIRST_ROUND = 10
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
    budget = _budget(board)
    # Under a time budget alone, draw only a little further than the sweep has got.
    count = budget if board.spec.trials else min(budget, 2 * len(board.trials) + _DEFAULT_TRIALS)
    yield Stage(_draw(board, count), board.all_places)


def tpe(board: Board) -> Search:
    """Optuna's sampler, told every finished trial anew each round."""
    try:
        import optuna
    except ImportError:
        raise InputError(
            '--search tpe needs Optuna. Run pip install ".[tpe]" in layersweep\'s source folder.'
        ) from None
    budget, space = _budget(board), board.space
    yield Stage(_draw(board, min(_FIRST_ROUND, budget)), board.all_places)
    started = list(board.trials)
    count = min(max(4, len(started) // 5), budget - len(started))
    if count <= 0:
        return
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seed = board.problem.seed("tpe", len(started))
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=0)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    optuna.logging.set_verbosity(verbosity)
    distributions = _distributions(optuna.distributions, space)
    for candidate in started:
        if (merit := board.standing(candidate).merit) is not None:
            point = _locate(space, candidate)
            known = {name: distributions[name] for name in point}
            study.add_trial(optuna.create_trial(params=point, distributions=known, value=merit))
    asked = [_interpret(space, study.ask(distributions).params) for _ in range(4 * count)]
    # Near its favourite the sampler repeats itself; random draws make up the number.
    offers = dict.fromkeys(asked + _draw(board, len(started) + count))
    fresh = [candidate for candidate in offers if candidate not in board.trials][:count]
    yield Stage(fresh, board.all_places, _cost_of(board, budget - len(started) - count))


def _budget(board: Board) -> int:
    spec = board.spec
    unbounded = min(MAX_TRIALS, MAX_FITS // len(board.all_places))
    budget = min(spec.trials or (unbounded if spec.time else _DEFAULT_TRIALS), board.space.size)
    board.space.check_size(budget)
    return budget


def _draw(board: Board, count: int) -> list[Candidate]:
    """Distinct candidates. A larger count begins with the same ones."""
    generator = board.problem.random("draws")
    drawn: dict[Candidate, None] = {}
    for _ in range(_DRAWS_A_TRIAL * count):
        drawn[board.space.draw(generator)] = None
        if len(drawn) == count:
            break
    return list(drawn)


def _cost_of(board: Board, trials: int) -> float:
    costs = [board.cost(candidate, board.all_places) for candidate in board.trials]
    return trials * sum(costs) / len(costs)


def _distributions(kinds: Any, space: Space) -> dict[str, Any]:
    """Every dimension is an index: ordered for sizes, and unordered for the rest."""
    counts = {"family": len(space.families) + len(space.exact), "variant": len(space.variants)}
    counts |= {name: len(values) for name, values in space.axes.items()}
    unordered = {name: kinds.CategoricalDistribution(range(n)) for name, n in counts.items()}
    sizes = kinds.IntDistribution(0, len(space.sizes) - 1)
    return unordered | {f"size {layer}": sizes for layer in range(max(space.layers, default=0))}


def _interpret(space: Space, point: dict[str, int]) -> Candidate:
    if point["family"] < len(space.families):
        shape, depth = space.families[point["family"]]
        places = [point[f"size {layer}"] for layer in range(depth)]
        if shape == "funnel":
            # Sizes must differ, so a repeated one gives way to its nearest free neighbour.
            free = list(range(len(space.sizes)))
            places = [
                free.pop(min(range(len(free)), key=lambda i: abs(free[i] - p))) for p in places
            ]
        architecture = arrange(shape, [space.sizes[place] for place in places])
    else:
        architecture = space.exact[point["family"] - len(space.families)]
    given = {name: values[point[name]] for name, values in space.axes.items()}
    return space.candidate(architecture, Choice(space.variants[point["variant"]], given))


def _locate(space: Space, candidate: Candidate) -> dict[str, int]:
    """The inverse of `_interpret`."""
    architecture, settings = candidate
    given = {name: getattr(settings, name) for name in space.axes}
    point = {name: space.axes[name].index(value) for name, value in given.items()}
    alike = [space.candidate(architecture, Choice(variant, given)) for variant in space.variants]
    point["variant"] = alike.index(candidate)
    if architecture in space.exact:
        return point | {"family": len(space.families) + space.exact.index(architecture)}
    point["family"] = next(
        index
        for index, (shape, depth) in enumerate(space.families)
        if depth == len(architecture) and arrange(shape, list(architecture)) == architecture
    )
    return point | {f"size {i}": space.sizes.index(size) for i, size in enumerate(architecture)}

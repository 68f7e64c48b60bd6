"""Search by the tree-structured Parzen estimator, through Optuna."""

from typing import Any

from layersweep_engine.errors import InputError
from layersweep_engine.search.sampling import count_trials, draw_candidates
from layersweep_engine.search.space import Candidate, Choice, Space, arrange
from layersweep_engine.search.state import SearchState, Stage, Stages

_FIRST_ROUND = 10


def tpe(state: SearchState) -> Stages:
    """Optuna's sampler, told every finished trial anew each round."""
    try:
        import optuna
    except ImportError:
        raise InputError(
            '--search tpe needs Optuna. Run pip install ".[tpe]" in layersweep\'s source folder.'
        ) from None
    budget, space = count_trials(state), state.space
    yield Stage(draw_candidates(state, min(_FIRST_ROUND, budget)), state.all_splits)
    started = list(state.trials)
    count = min(max(4, len(started) // 5), budget - len(started))
    if count <= 0:
        return
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seed = state.seed("tpe", len(started))
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=0)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    optuna.logging.set_verbosity(verbosity)
    distributions = _distributions(optuna.distributions, space)
    for candidate in started:
        merit, point = state.standing(candidate).merit, _locate(space, candidate)
        if merit is not None and point is not None:
            known = {name: distributions[name] for name in point}
            study.add_trial(optuna.create_trial(params=point, distributions=known, value=merit))
    asked = [_interpret(space, study.ask(distributions).params) for _ in range(4 * count)]
    # Near its favourite the sampler repeats itself; random draws make up the number.
    offers = dict.fromkeys(asked + draw_candidates(state, len(started) + count))
    fresh = [candidate for candidate in offers if candidate not in state.trials][:count]
    yield Stage(fresh, state.all_splits, _cost_of(state, budget - len(started) - count))


def _cost_of(state: SearchState, trials: int) -> float:
    costs = [state.cost(candidate, state.all_splits) for candidate in state.trials]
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


def _locate(space: Space, candidate: Candidate) -> dict[str, int] | None:
    """The inverse of `_interpret`. None for a trial that the space does not hold."""
    architecture, choice = candidate.architecture, space.choice_of(candidate)
    if choice is None:
        return None
    point = {name: space.axes[name].index(value) for name, value in choice.given.items()}
    point["variant"] = space.variants.index(choice.variant)
    if architecture in space.exact:
        return point | {"family": len(space.families) + space.exact.index(architecture)}
    if (family := space.family_of(architecture)) is None:
        return None
    sizes = {f"size {i}": space.sizes.index(size) for i, size in enumerate(architecture)}
    return point | {"family": family} | sizes

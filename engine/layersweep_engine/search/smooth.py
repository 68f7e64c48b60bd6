"""Where a search turns to Levenberg–Marquardt, which wins by far on tables with little noise."""

from collections.abc import Iterable

from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.search.space import Candidate, Choice
from layersweep_engine.search.state import SearchState
from layersweep_engine.solvers.catalogue import SOLVERS
from layersweep_engine.trials.recipes import SMOOTH

_NOISY_LOSS = 0.1
_FEW_INPUTS = 4
"""With so few, a large loss may only mean that gradient descent has missed the curve's bends."""
_PROBE_PARAMETERS = 250
_PROBE_SECONDS = 1.0
_MOST_SECONDS = 5.0
_CLEAR_WIN = 0.8


def is_worth_trying(state: SearchState, loss: float) -> bool:
    """`loss` is the lowest that gradient descent has reached."""
    recipe = state.space.recipe
    if recipe.classifies or not recipe.is_free(state.space.axes):
        return False
    return loss < _NOISY_LOSS or recipe.inputs <= _FEW_INPUTS


def wins(smooth_loss: float, other_loss: float) -> bool:
    return smooth_loss < _CLEAR_WIN * other_loss


def smooth(state: SearchState, architecture: Architecture, choice: Choice) -> Candidate:
    return state.space.candidate(architecture, Choice(SMOOTH, choice.given))


def affordable(
    state: SearchState,
    architectures: Iterable[Architecture],
    choice: Choice,
    seconds: float = _MOST_SECONDS,
) -> list[Architecture]:
    """Those with a hidden layer that it can train in good time."""
    candidates = (smooth(state, each, choice) for each in architectures if each)
    return [
        candidate.architecture
        for candidate in candidates
        if state.space.parameters(candidate) <= SOLVERS[SMOOTH.solver].most_parameters
        and state.cost(candidate, state.all_splits[:1]) <= seconds
    ]


def probe(
    state: SearchState, architectures: Iterable[Architecture], choice: Choice
) -> Architecture | None:
    """The one on which to find out whether it wins: large enough to show that, and quick."""

    def parameters(architecture: Architecture) -> int:
        return state.space.parameters(smooth(state, architecture, choice))

    quick = sorted(affordable(state, architectures, choice, _PROBE_SECONDS), key=parameters)
    shallow = [each for each in quick if len(each) == 1] or quick
    small = [each for each in shallow if parameters(each) <= _PROBE_PARAMETERS and sum(each) <= 16]
    return (small or shallow[:2])[-1] if shallow else None

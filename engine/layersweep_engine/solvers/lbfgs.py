"""Full-batch L-BFGS (Nocedal and Wright, algorithm 7.4), on the kernels' loss and gradient.

SciPy's is not used, because it sums through a threaded BLAS: its result would depend on the
number of cores, and its threads would fight with those of a sweep.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from layersweep_engine.arrays import Floats, Indices
from layersweep_engine.control import UNATTENDED, Control
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import NO_ROWS, Descent, Examples, Trainer

_MEMORY = 10
_SUFFICIENT_FALL = 1e-4
_SUFFICIENT_FLATTENING = 0.9
_MOST_TRIES = 20


class _Point(NamedTuple):
    """Its arrays are laid out like the network's memory."""

    parameters: Floats
    loss: float
    gradient: Floats
    watched_loss: float


class _Objective:
    def __init__(
        self,
        network: Network,
        descent: Descent,
        examples: Examples,
        rows: Indices,
        watched: Indices,
        control: Control,
    ) -> None:
        one_pass = Descent(
            epochs=1,
            batch_size=len(rows),
            update="none",
            cross_entropy=descent.cross_entropy,
            smoothing=descent.smoothing,
            shuffle=False,
            by_weight=True,
        )
        self._network, self._trainer = network, Trainer(network, one_pass)
        self._arguments = examples, rows, watched, control
        self._penalties = np.zeros_like(network.memory)
        for weights, _ in network.layers(self._penalties):
            weights[:] = descent.penalty / (examples.weights[rows].sum() or 1)
        self.evaluations = 0

    def __call__(self, parameters: Floats) -> _Point:
        self.evaluations += 1
        self._network.memory[:] = parameters
        ((loss, watched_loss),) = self._trainer.run(*self._arguments).tolist()
        pull = self._penalties * parameters
        loss += _dot(pull, parameters) / 2
        return _Point(parameters, loss, self._trainer.gradient + pull, watched_loss)


@np.errstate(all="ignore")
def minimise(
    network: Network,
    descent: Descent,
    examples: Examples,
    rows: Indices | None = None,
    watched: Indices = NO_ROWS,
    control: Control = UNATTENDED,
    tolerance: float = 1e-6,
    most_evaluations: float = math.inf,
    on_limit: Callable[[], None] = lambda: None,
) -> Floats:
    """Like `Trainer.run`, with an iteration for an epoch. Uses the descent's loss and penalty.

    Ends early when no gradient exceeds `tolerance`, or when no step lowers the loss.
    Calls `on_limit` if it runs out of iterations or evaluations first.
    """
    curve: list[tuple[float, float]] = []
    inner = Control(control.threads, lambda _: control.checkpoint(len(curve) / descent.epochs))
    chosen = np.arange(len(examples.features)) if rows is None else rows
    objective = _Objective(network, descent, examples, chosen, watched, inner)
    point = best = objective(network.memory.copy())
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    stale = 0
    while len(curve) < descent.epochs and objective.evaluations < most_evaluations:
        if not np.abs(point.gradient).max() > tolerance:
            break
        found = _search_line(objective, point, _direction(point.gradient, history))
        if found is None:
            if not history:
                break
            history.clear()
            continue
        step, change = found.parameters - point.parameters, found.gradient - point.gradient
        if (curvature := _dot(step, change)) > 1e-20:
            history.append((step, change, curvature))
        point = found
        curve.append((point.loss, point.watched_loss))
        improved = not descent.patience or point.watched_loss < best.watched_loss
        best, stale = (point, 0) if improved else (best, stale + 1)
        if stale and stale >= descent.patience:
            break
    else:
        on_limit()
    network.memory[:] = best.parameters
    return np.array(curve or [(point.loss, point.watched_loss)], np.float32)


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """The two-loop recursion: minus the gradient, times the remembered inverse curvature."""
    direction = -gradient
    if not history:
        return direction / max(1.0, math.sqrt(_dot(gradient, gradient)))
    shares = []
    for step, change, curvature in reversed(history):
        shares.append(_dot(step, direction) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / max(_dot(change, change), 1e-30)
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - _dot(change, direction) / curvature) * step
    return direction


def _search_line(objective: _Objective, start: _Point, direction: Floats) -> _Point | None:
    """Bisect for the weak Wolfe conditions; failing those, take any step that lowers the loss."""
    slope = _dot(start.gradient, direction)
    length, short, long, found = 1.0, 0.0, math.inf, None
    for _ in range(_MOST_TRIES if slope < 0 else 0):
        tried = objective(start.parameters + length * direction)
        if tried.loss < start.loss + _SUFFICIENT_FALL * length * slope:
            short, found = length, tried
            if _dot(tried.gradient, direction) >= _SUFFICIENT_FLATTENING * slope:
                break
        else:
            long = length
        length = 2 * length if long == math.inf else (short + long) / 2
    return found


def _dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i", a, b))

"""The solvers. Each imports its code when it trains, so that help does not load NumPy."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from layersweep_engine.arrays import Floats, Indices
from layersweep_engine.errors import InputError
from layersweep_engine.limits import MAX_PARAMETERS

if TYPE_CHECKING:
    from layersweep_engine.control import Control
    from layersweep_engine.networks.network import Network
    from layersweep_engine.solvers.descent import Descent, Examples, UpdateRule


class Training(NamedTuple):
    """All that a solver is given."""

    network: Network
    descent: Descent
    examples: Examples
    rows: Indices
    watched: Indices
    seed: int
    control: Control


class Workload(NamedTuple):
    rows: int
    batch_size: int
    parameters: int
    row_seconds: float
    """For one row's way forward and back."""


@dataclass(frozen=True)
class Solver:
    train: Callable[[Training], Floats]
    """Changes the network, and returns a curve as `Trainer.run` does."""
    epoch_seconds: Callable[[Workload], float]
    """A rough guess, for one core."""
    _: KW_ONLY
    aliases: tuple[str, ...] = ()
    help: str = ""
    full_batch: bool = False
    """An epoch is one iteration on all rows, which needs a smooth loss without noise."""
    most_parameters: int = MAX_PARAMETERS
    """It refuses a network with more weights and biases."""
    settings: Callable[[Mapping[str, Any]], dict[str, Any]] = lambda given: {}
    """From the settings that the user gave, those that replace the recipe's."""


def _descend(update: UpdateRule, training: Training) -> Floats:
    from layersweep_engine.solvers.descent import Trainer

    network, descent, examples, rows, watched, seed, control = training
    trainer = Trainer(network, replace(descent, update=update), seed)
    return trainer.run(examples, rows, watched, control)


def _descent_seconds(work: Workload) -> float:
    # A batch fills at least one vector, and its update costs as much as a few more rows.
    return work.rows / work.batch_size * (max(work.batch_size, 16) + 6) * work.row_seconds


def _sgd_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    # Without Adam's scaling, a fixed pull on the weights would swamp a small gradient.
    rate = 0.5 if given.get("loss") == "classical" else 0.02
    return {"learning_rate": rate, "sparsity": 0.0, "weight_decay": 0.0}


def _lbfgs(training: Training) -> Floats:
    from layersweep_engine.solvers.lbfgs import minimise

    network, descent, examples, rows, watched, _, control = training
    penalised = replace(descent, penalty=descent.weight_decay)
    return minimise(network, penalised, examples, rows, watched, control)


def _marquardt(training: Training) -> Floats:
    from layersweep_engine.solvers.marquardt import minimise

    network, descent, examples, rows, watched, seed, control = training
    if network.parameter_count > (most := SOLVERS["lm"].most_parameters):
        raise InputError(
            f"lm trains at most {most:,} parameters, and this network has "
            f"{network.parameter_count:,}. Use --solver lbfgs or adam."
        )
    penalised = replace(descent, penalty=descent.weight_decay)
    return minimise(network, penalised, examples, rows, watched, seed, control)


def _marquardt_seconds(work: Workload) -> float:
    # Multiply-adds in float64, to sum the normal equations and to solve them.
    products = work.parameters**2 * (work.rows + work.parameters) / 3
    return 3 * work.rows * work.row_seconds + products / 2e10


SOLVERS = {
    "adam": Solver(partial(_descend, "adam"), _descent_seconds),
    "sgd": Solver(
        partial(_descend, "momentum"),
        _descent_seconds,
        help="gradient descent with momentum",
        settings=_sgd_settings,
    ),
    "lbfgs": Solver(
        _lbfgs,
        lambda work: work.rows * work.row_seconds + 2e-4,
        full_batch=True,
        settings=lambda given: {"epochs": 1000},
    ),
    "lm": Solver(
        _marquardt,
        _marquardt_seconds,
        aliases=("trainlm", "trainbr"),
        help="Levenberg–Marquardt, for small networks",
        full_batch=True,
        most_parameters=2_500,
        # With no penalty given, the evidence sets it.
        settings=lambda given: {"epochs": 300, "weight_decay": 0.0, "scaling": "standard"},
    ),
}

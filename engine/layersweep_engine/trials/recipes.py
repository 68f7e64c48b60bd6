"""The settings that each recipe chooses, where the user has not. docs/method.md says why."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.solvers.descent import Descent
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.settings import ALL_ROWS, Activation, Scaling, Settings

GivenSettings = dict[str, Any]
"""One value from each list of settings that the user gave."""


class Variant(NamedTuple):
    """One way in which `auto` trains. No way suits every table, so a search tries several."""

    activation: Activation
    learning_rate: float
    length: float
    """Its epochs, as a multiple of the usual number for so many rows."""
    dropout: float
    weight_decay: float
    sparsity: float
    """As a multiple of the pull that a column of pure noise has on its weights."""
    smoothing: float
    bins: int = 0
    scaling: Scaling = "robust"


# fmt: off
FOR_LARGE = (
    #       unit    rate   length dropout decay sparsity smoothing bins
    Variant("relu", 0.02,  1,     0.1,    0.1,  0.04,    0.1),
    Variant("relu", 0.01,  1,     0.1,    0.1,  0.15,    0.1,      16),
    Variant("silu", 0.004, 0.3,   0.1,    0.3,  0.25,    0),
    Variant("silu", 0.007, 0.7,   0.1,    0.1,  0.5,     0,        32),
    Variant("relu", 0.007, 1.5,   0,      0.03, 0,       0.1,      8),
    Variant("silu", 0.025, 1.5,   0,      0.1,  0.08,    0.1,      scaling="standard"),
)
# With few units, what counts is that their shape fits the function.
FOR_SMALL = (
    FOR_LARGE[-1],
    Variant("tanh", 0.025, 1.5,   0,      0.03, 0.01,    0,        scaling="standard"),
    Variant("relu", 0.025, 1.5,   0,      0.03, 0.01,    0,        scaling="standard"),
)
# fmt: on
VARIANTS = tuple(dict.fromkeys(FOR_LARGE + FOR_SMALL))
SMALL_UNITS = 16
"""A network with no more hidden units than this hardly overfits, and is slow to converge."""

_MOST_ROWS_SEEN = 4_000_000
_MOST_BIN_INPUTS = 1024
_LBFGS = Settings(solver="lbfgs", batch_size=ALL_ROWS, epochs=300, weight_decay=0.01)
_PERCEPTRON = Settings(solver="sgd", batch_size=1, momentum=0.0, epochs=100, learning_rate=0.1)


def variants(problem: Problem) -> tuple[Variant, ...]:
    """The first is the one to use alone."""
    return VARIANTS if problem.spec.recipe == "auto" else VARIANTS[:1]


def default_sizes(problem: Problem) -> tuple[int, ...]:
    widest = 128 if problem.training_rows < 2000 else 256
    return tuple(2**power for power in range(1, widest.bit_length()))


def choose_settings(
    problem: Problem, architecture: Architecture, variant: Variant, given: GivenSettings
) -> Settings:
    if given.get("activation") == "threshold":
        base = _PERCEPTRON
    elif given.get("solver") == "lbfgs":
        base = _LBFGS if problem.spec.recipe == "classic" else _auto_lbfgs(architecture, variant)
    elif problem.spec.recipe == "classic":
        base = Settings()
    elif architecture:
        base = _auto(problem, architecture, variant, given)
    else:
        base = linear_settings(problem)
    if given.get("solver") == "sgd" and base.solver != "sgd":
        # Without Adam's scaling, a fixed pull on the weights would swamp a small gradient.
        rate = 0.5 if given.get("loss") == "classical" else 0.02
        base = replace(base, learning_rate=rate, sparsity=0.0, weight_decay=0.0)
    return replace(base, **given)


def linear_settings(problem: Problem) -> Settings:
    """Unclipped and unbinned, so that `linear` is linear in the user's columns."""
    rows = problem.training_rows
    return Settings(
        epochs=max(3, min(100, 30_000 // rows)),
        batch_size=64,
        learning_rate=0.05 if problem.classifies else 0.02,
        schedule="linear",
        weight_decay=0.02 if problem.classifies and rows < 2000 else 0.0,
    )


def _auto(
    problem: Problem, architecture: Architecture, variant: Variant, given: GivenSettings
) -> Settings:
    rows, spec = problem.training_rows, problem.spec
    usual_batch = 32 if rows < 500 else 64 if rows < 2000 else 128 if rows < 10_000 else 256
    batch = min(given.get("batch_size", usual_batch) or rows, rows)
    small = sum(architecture) <= SMALL_UNITS
    epochs = min(100, 100 * (1000 / rows) ** 0.2, _MOST_ROWS_SEEN / rows) * variant.length
    if spec.time:
        # Leave room for a few hundred fits' worth of rows, at about two million rows a second.
        epochs = min(epochs, spec.time * 20_000 / rows)
    epochs = math.ceil(epochs * (3 if small and rows < 10_000 else 1))
    steps = given.get("epochs", epochs) * math.ceil(rows / batch)
    numbers = sum(feature.kind == "number" for feature in problem.dataset.schema.features)
    bins = min(variant.bins, _MOST_BIN_INPUTS // max(1, numbers))
    # A logistic unit is flat: it needs longer steps, and withers under dropout and decay.
    flat = given.get("activation") in ("logistic", "bipolar")
    decay = variant.weight_decay * min(1, 2000 / steps) * (0.1 if flat or small else 1)
    return Settings(
        activation=variant.activation,
        epochs=epochs,
        batch_size=usual_batch,
        learning_rate=variant.learning_rate * (2 if flat else 1),
        schedule="linear",
        momentum=0.8,
        weight_decay=_rounded(decay),
        sparsity=_rounded(variant.sparsity * math.sqrt(min(batch, usual_batch) / rows)),
        dropout=0.0 if flat or min(architecture) < 32 else variant.dropout,
        # Calibration undoes most of smoothing but not all, so it is used only where it pays.
        label_smoothing=variant.smoothing if problem.classifies and not small else 0.0,
        scaling=variant.scaling,
        bins=bins if bins > 2 else 0,
    )


def _auto_lbfgs(architecture: Architecture, variant: Variant) -> Settings:
    """The loss must be smooth and free of noise, so the penalty is all that varies."""
    penalty = _rounded(0.003 + 10 * variant.sparsity**2)
    scaling = variant.scaling if architecture else "standard"
    return replace(_LBFGS, activation="tanh", weight_decay=penalty, scaling=scaling)


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")


def settings_on_sample(settings: Settings, share: float) -> Settings:
    """More and smaller steps over fewer rows, so that a trial is judged on more than its start."""
    return replace(
        settings,
        epochs=math.ceil(settings.epochs / share**0.25),
        batch_size=min(settings.batch_size, 128),
    )


def describe_descent(problem: Problem, settings: Settings, rows: int) -> Descent:
    perceptron = settings.activation == "threshold"
    return Descent(
        epochs=settings.epochs,
        batch_size=settings.batch_size or rows,
        update="adam" if settings.solver == "adam" else "momentum",
        cross_entropy=problem.classifies and settings.loss == "standard" and not perceptron,
        learning_rate=settings.learning_rate,
        scheduled=settings.schedule == "linear",
        momentum=settings.momentum,
        beta2=0.95 if problem.spec.recipe == "auto" else 0.999,
        weight_decay=settings.weight_decay,
        penalty=settings.weight_decay if settings.solver == "lbfgs" else 0.0,
        sparsity=settings.sparsity,
        dropout=settings.dropout,
        smoothing=0.0 if perceptron else settings.label_smoothing,
    )

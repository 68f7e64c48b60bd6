"""The settings that each recipe chooses, where the user has not."""

import math
from dataclasses import replace

from layersweep_engine.architecture import Architecture
from layersweep_engine.problem import Problem
from layersweep_engine.spec import Settings
from layersweep_engine.spec.training import ALL_ROWS
from layersweep_engine.training import Descent


def variants(problem: Problem) -> list[dict[str, object]]:
    """Departures from the base settings that a search may try, the most often useful first."""
    if problem.spec.recipe == "classic":
        return [{}]
    return [{}, {"bins": 16}, {"dropout": 0.2, "weight_decay": 0.3}]


def base_settings(
    problem: Problem, architecture: Architecture, chosen: dict[str, object]
) -> Settings:
    if problem.spec.recipe == "classic":
        return Settings()
    rows = problem.training_rows
    return Settings(
        epochs=max(8, min(100, round(100 * (1000 / rows) ** 0.4))),
        batch_size=32 if rows < 1000 else 64 if rows < 5000 else 128,
        schedule="linear",
        weight_decay=0.02,
        scaling="robust" if architecture else "standard",
    )


def default_sizes(problem: Problem) -> tuple[int, ...]:
    return (4, 16, 64, 128)


def settings_on_sample(settings: Settings, share: float) -> Settings:
    """More passes over fewer rows, so that a trial is judged on more than its first steps."""
    if settings.batch_size == ALL_ROWS:
        return settings
    batch_size = max(
        min(settings.batch_size, 64), round(settings.batch_size * share**0.5 / 64) * 64
    )
    return replace(settings, epochs=math.ceil(settings.epochs / share**0.25), batch_size=batch_size)


def describe_descent(problem: Problem, settings: Settings, rows: int) -> Descent:
    auto = problem.spec.recipe == "auto"
    perceptron = settings.activation == "threshold"
    return Descent(
        epochs=settings.epochs,
        batch_size=settings.batch_size or rows,
        update="adam" if settings.solver == "adam" else "momentum",
        cross_entropy=problem.classifies and settings.loss == "standard" and not perceptron,
        learning_rate=settings.learning_rate,
        scheduled=settings.schedule == "linear",
        momentum=settings.momentum,
        beta2=0.95 if auto else 0.999,
        weight_decay=settings.weight_decay,
        penalty=settings.weight_decay if settings.solver == "lbfgs" else 0.0,
        dropout=settings.dropout,
        smoothing=settings.label_smoothing,
    )


def choose_settings(
    problem: Problem,
    architecture: Architecture,
    variant: dict[str, object],
    given: dict[str, object],
) -> Settings:
    chosen = (variant if architecture else {}) | given
    base = base_settings(problem, architecture, chosen)
    if chosen.get("activation") == "threshold":
        base = Settings(solver="sgd", batch_size=1, momentum=0.0, epochs=100, learning_rate=0.1)
    return replace(base, **chosen)  # type: ignore[arg-type]


def linear_settings(problem: Problem) -> Settings:
    rows = problem.training_rows
    return Settings(
        epochs=max(2, min(100, 30_000 // rows)),
        batch_size=64,
        learning_rate=0.03,
        schedule="linear",
        weight_decay=0.01,
    )

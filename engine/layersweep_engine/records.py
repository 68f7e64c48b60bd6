"""Trials, fits and their results: what passes between a search and whoever runs it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from layersweep_engine.architecture import Architecture
from layersweep_engine.spec import Settings, Spec

FitState = Literal["done", "diverged", "failed"]
TrialState = Literal["running", "done", "stopped", "diverged", "failed"]

LOWER_IS_BETTER = frozenset({"log_loss", "rmse", "mae"})


@dataclass(frozen=True, slots=True)
class Trial:
    number: int
    """From 1, within its sweep."""
    architecture: Architecture
    settings: Settings
    parameters: int


class Fit(NamedTuple):
    """The identity of a fit within its sweep."""

    trial: int
    fold: int
    repeat: int = 0
    sample: int = 0
    """A race screens trials on this many of the training rows. 0 is all of them."""


@dataclass(frozen=True, slots=True)
class FitResult:
    """Numbers are finite or None. A search reads none of the three byte strings."""

    fit: Fit
    state: FitState
    score: float | None = None
    """The sweep's metric on the fold's scoring rows."""
    loss: float | None = None
    """Brier score or relative squared error on those rows: steadier than most metrics."""
    epochs: int = 0
    seconds: float = 0.0
    seed: int = 0
    reason: str | None = None
    curve: bytes | None = None
    """Little-endian float32 triples: epoch, training loss, validation loss."""
    predictions: bytes | None = None
    weights: bytes | None = None
    """Needed only until the sweep is concluded, and absent where training again is cheap."""


@dataclass(frozen=True, slots=True)
class Round:
    trials: list[Trial] = field(default_factory=list)
    """Those that are new in this round."""
    fits: dict[Fit, float] = field(default_factory=dict)
    """Each with its cost: rough seconds on one core. With no fits, the search has ended."""
    later_cost: float = 0.0
    """A guess at the cost of the rounds after this one."""


@dataclass(frozen=True, slots=True)
class Standing:
    """A trial's results so far. Only a `done` trial is ranked."""

    state: TrialState
    fits: int
    seconds: float
    score: float | None = None
    error: float | None = None
    loss: float | None = None
    merit: float | None = None
    """The score, signed so that more is better. Ties go to the lower loss, then number."""


def sign_of(metric: str | None) -> int:
    """What a score is multiplied by, so that more is better."""
    return -1 if metric in LOWER_IS_BETTER else 1


def summarise(spec: Spec, results: Sequence[FitResult], pending: bool = False) -> Standing:
    """Sum up one trial's results. `pending` says that more of its fits are planned."""
    seconds = sum(result.seconds for result in results)
    for state in ("failed", "diverged"):
        if any(result.state == state for result in results):
            return Standing(state, len(results), seconds)
    # Scores from a smaller sample of the rows say nothing once a larger one has been tried.
    sample = max((result.fit.sample for result in results), key=_rows_of, default=0)
    latest = [result for result in results if result.fit.sample == sample]
    finished = sample == 0 and len(latest) >= spec.folds * spec.repeats
    progress: TrialState = "running" if pending else "done" if finished else "stopped"
    scores = [result.score for result in latest if result.score is not None]
    if not scores:
        return Standing(progress, len(results), seconds)
    # fsum is exact, so the order in which fits were recorded cannot change a score.
    score = math.fsum(scores) / len(scores)
    loss = math.fsum(result.loss or 0.0 for result in latest) / len(latest)
    merit = sign_of(spec.metric) * score
    error = standard_error(scores, spec.folds)
    return Standing(progress, len(results), seconds, score, error, loss, merit)


def standard_error(values: Sequence[float], folds: int) -> float | None:
    """Of a mean over folds, widened because their training rows overlap (Nadeau and Bengio)."""
    if len(values) < 2:
        return None
    mean = math.fsum(values) / len(values)
    spread = math.hypot(*sorted(value - mean for value in values)) / math.sqrt(len(values) - 1)
    return spread * math.sqrt(1 / len(values) + 1 / (folds - 1))


def _rows_of(sample: int) -> float:
    return sample or math.inf

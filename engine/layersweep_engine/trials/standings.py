"""A trial's results, summed up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from layersweep_engine.trials.metrics import Metric
from layersweep_engine.trials.records import FitResult, TrialState


@dataclass(frozen=True, slots=True)
class Validation:
    """How every trial of a sweep is scored."""

    folds: int
    repeats: int
    metric: Metric
    forward: bool = False
    """Each fold scores one period, after training on all earlier ones."""

    @property
    def scoring_ratio(self) -> float:
        """A fold's scoring rows over its training rows, on average."""
        return 2 / (self.folds + 1) if self.forward else 1 / (self.folds - 1)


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


def summarise(validation: Validation, results: Sequence[FitResult]) -> Standing:
    """Sum up one trial's results. One that is short of fits counts as stopped."""
    seconds = sum(result.seconds for result in results)
    for state in ("failed", "diverged"):
        if any(result.state == state for result in results):
            return Standing(state, len(results), seconds)
    # Scores from a smaller sample of the rows say nothing once a larger one has been tried.
    sample = max((result.fit.sample for result in results), key=_rows_of, default=0)
    latest = [result for result in results if result.fit.sample == sample]
    finished = sample == 0 and len(latest) >= validation.folds * validation.repeats
    progress: TrialState = "done" if finished else "stopped"
    scores = [result.score for result in latest if result.score is not None]
    if not scores:
        return Standing(progress, len(results), seconds)
    # fsum is exact, so the order in which fits were recorded cannot change a score.
    score = math.fsum(scores) / len(scores)
    loss = math.fsum(result.loss or 0.0 for result in latest) / len(latest)
    merit = validation.metric.sign * score
    error = standard_error(scores, validation)
    return Standing(progress, len(results), seconds, score, error, loss, merit)


def standard_error(values: Sequence[float], validation: Validation) -> float | None:
    """Of a mean over folds, widened because their training rows overlap (Nadeau and Bengio)."""
    if len(values) < 2:
        return None
    mean = math.fsum(values) / len(values)
    spread = math.hypot(*sorted(value - mean for value in values)) / math.sqrt(len(values) - 1)
    return spread * math.sqrt(1 / len(values) + validation.scoring_ratio)


def _rows_of(sample: int) -> float:
    return sample or math.inf

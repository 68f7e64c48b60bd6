"""The metrics. Each is computed under many weightings of the rows at once."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Any, Literal

from layersweep_engine.arrays import Doubles, np
from layersweep_engine.data.outcome import Outcome
from layersweep_engine.data.schema import Task

DOMINANT_SHARE = 0.8
"""Beside a class with this share of the rows, the others are rare."""

# Below, `weights` are (weightings, rows) and each weighting sums to 1. NaN means undefined.


def _accuracy(outcome: Outcome, weights: Doubles) -> Doubles:
    # Counting the misses makes a perfect score exactly 1.
    return np.asarray(1 - _mean(weights, outcome.chosen != outcome.labels))


def _class_totals(outcome: Outcome, weights: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The weight of each class's hits, members and predictions."""
    identity = np.eye(outcome.predicted.shape[1])
    actual, chosen = identity[outcome.labels], identity[outcome.chosen]
    return _mean(weights, actual * chosen), _mean(weights, actual), _mean(weights, chosen)


def _balanced_accuracy(outcome: Outcome, weights: Doubles) -> Doubles:
    hits, members, _ = _class_totals(outcome, weights)
    return _mean_where_defined(hits / members)


def _f1(outcome: Outcome, weights: Doubles) -> Doubles:
    """Of the second of two classes; of more, the mean over classes."""
    hits, members, predictions = _class_totals(outcome, weights)
    scores = 2 * hits / (members + predictions)
    return scores[:, 1] if scores.shape[1] == 2 else _mean_where_defined(scores)


def _auc(outcome: Outcome, weights: Doubles) -> Doubles:
    """The mean over classes, each against the rest."""
    classes = outcome.predicted.shape[1]
    areas = [area(*roc(outcome, weights, label)) for label in range(classes == 2, classes)]
    return _mean_where_defined(np.stack(areas, axis=1))


def roc(outcome: Outcome, weights: Doubles, label: int) -> tuple[Doubles, Doubles]:
    """False and true positive rates, as the threshold falls through each distinct probability."""
    falling = np.argsort(-outcome.predicted[:, label])
    steps = np.flatnonzero(np.diff(outcome.predicted[falling, label], append=-1))
    positive = outcome.labels[falling] == label
    rates = []
    for side in ~positive, positive:
        reached = np.cumsum(weights[:, falling] * side, axis=1)[:, steps]
        rates.append(np.pad(reached / reached[:, -1:], ((0, 0), (1, 0))))
    return rates[0], rates[1]


def area(false_rate: Doubles, true_rate: Doubles) -> Doubles:
    return np.asarray(np.trapezoid(true_rate, false_rate, axis=1))


def _log_loss(outcome: Outcome, weights: Doubles) -> Doubles:
    given = outcome.predicted[np.arange(len(outcome.predicted)), outcome.labels]
    return _mean(weights, -np.log(np.maximum(given, 1e-15)))


def _rmse(outcome: Outcome, weights: Doubles) -> Doubles:
    return np.asarray(
        np.sqrt(_mean(weights, (outcome.predicted - outcome.targets) ** 2)).mean(axis=1)
    )


def _mae(outcome: Outcome, weights: Doubles) -> Doubles:
    return np.asarray(_mean(weights, np.abs(outcome.predicted - outcome.targets)).mean(axis=1))


def _r2(outcome: Outcome, weights: Doubles) -> Doubles:
    centred = outcome.targets - outcome.targets.mean(axis=0)
    variance = _mean(weights, centred**2) - _mean(weights, centred) ** 2
    unexplained = _mean(weights, (outcome.predicted - outcome.targets) ** 2) / variance
    return _mean_where_defined(1 - unexplained)


def _mean(weights: Doubles, values: Any) -> Doubles:
    # A fit's score avoids BLAS, whose sums depend on its thread count.
    single = len(weights) == 1
    return np.asarray(np.einsum("wr,r...->w...", weights, values) if single else weights @ values)


def _mean_where_defined(values: Doubles) -> Doubles:
    defined = np.isfinite(values)
    return np.asarray(np.where(defined, values, 0).sum(axis=1) / defined.sum(axis=1))


@dataclass(frozen=True)
class Metric:
    label: str
    """As it is written in a sentence."""
    task: Task
    compute: Callable[[Outcome, Doubles], Doubles]
    better: Literal["higher", "lower"]
    low: float
    high: float
    _: KW_ONLY
    in_target_units: bool = False
    needs_calibration: bool = False
    """Whether calibrating the probabilities changes it by more than chance does."""

    @property
    def sign(self) -> int:
        """What a score is multiplied by, so that more is better."""
        return 1 if self.better == "higher" else -1

    @property
    def perfect(self) -> float:
        return self.high if self.better == "higher" else self.low

    def under(self, outcome: Outcome, weightings: Doubles) -> Doubles:
        """The score under each row of `weightings`, or NaN where it is undefined."""
        with np.errstate(all="ignore"):
            return self.compute(outcome, weightings / weightings.sum(axis=1, keepdims=True))

    def score(self, outcome: Outcome, weights: Doubles) -> float | None:
        value = self.under(outcome, weights[None])[0]
        # Rounding lets equal scores tie, whichever rows they were summed from.
        return float(f"{min(max(value, self.low), self.high):.12g}") if np.isfinite(value) else None


METRICS = {
    "accuracy": Metric("accuracy", "classification", _accuracy, "higher", 0, 1),
    "balanced_accuracy": Metric(
        "balanced accuracy", "classification", _balanced_accuracy, "higher", 0, 1
    ),
    "f1": Metric("F1", "classification", _f1, "higher", 0, 1),
    "auc": Metric("AUC", "classification", _auc, "higher", 0, 1),
    "log_loss": Metric(
        "log loss", "classification", _log_loss, "lower", 0, inf, needs_calibration=True
    ),
    "rmse": Metric("RMSE", "regression", _rmse, "lower", 0, inf, in_target_units=True),
    "mae": Metric("MAE", "regression", _mae, "lower", 0, inf, in_target_units=True),
    "r2": Metric("R²", "regression", _r2, "higher", -inf, 1),
}


def metrics_of(task: Task) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.task == task]


def default_metric(task: Task, several_targets: bool = False, rare_class: bool = False) -> str:
    if task == "classification":
        # With a rare class, a model that never predicts it has a high accuracy.
        return "auc" if rare_class else "accuracy"
    # Several targets have units of their own, in which errors cannot be averaged fairly.
    return "r2" if several_targets else "rmse"

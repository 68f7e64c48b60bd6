"""How often the 95% interval holds the true score, on generated tables of five kinds.

The truth is the model's score on 20,000 new rows from the same source. For a drifting table it is
the score on the next period, which is a fifth as long as the table. The width is the interval's,
over that of the narrowest one that would hold 95% of the truths: about 1 is right.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import metrics

import layersweep
from benchmarks.measuring import scratch_database

_NEW_ROWS = 20_000


class Source:
    """A bent function of a few columns, with noise. Every other seed has classes."""

    def __init__(self, seed: int) -> None:
        self.random = random = np.random.default_rng(seed)
        self.classifies = seed % 2 == 1
        self.rows, self.columns = int(random.integers(200, 800)), int(random.integers(3, 11))
        self.noise = random.uniform(0.3, 1.2)
        self._weights = random.normal(size=(self.columns, 3)) / self.columns**0.5

    def features(self, rows: int) -> np.ndarray:
        return self.random.normal(size=(rows, self.columns))

    def table(self, features: np.ndarray, offsets: Any = 0.0, share: float = 0.5) -> pd.DataFrame:
        a, b, c = (features @ self._weights).T
        value = self.random.normal(a + np.tanh(2 * b) * c + offsets, self.noise)
        frame = pd.DataFrame(features).add_prefix("v")
        if not self.classifies:
            return frame.assign(target=value)
        return frame.assign(target=np.where(value > np.quantile(value, 1 - share), "yes", "no"))


Tables = tuple[pd.DataFrame, pd.DataFrame]


def independent(source: Source, share: float = 0.5) -> Tables:
    table = source.table(source.features(source.rows + _NEW_ROWS), share=share)
    return table[: source.rows], table[source.rows :]


def rare_class(source: Source) -> Tables:
    source.classifies, source.rows = True, 2 * source.rows
    return independent(source, share=source.random.uniform(0.04, 0.12))


def repeated(source: Source) -> Tables:
    table, new = independent(source)
    table = table[: len(table) // 2]
    return table.sample(3 * len(table), replace=True, random_state=source.random), new


def grouped(source: Source) -> Tables:
    visits = int(source.random.integers(3, 9))
    subject = np.arange(source.rows + _NEW_ROWS) // visits
    features = 0.9 * source.features(subject[-1] + 1)[subject] + 0.4 * source.features(len(subject))
    offsets = source.random.normal(0, 0.8, subject[-1] + 1)[subject]
    table = source.table(features, offsets).assign(chart_no=subject + 1000)
    seen = subject < source.rows // visits
    return table[seen], table[~seen]


def drifting(source: Source) -> Tables:
    rows = source.rows + source.rows // 5
    walks = source.random.normal(size=(rows, source.columns + 1)).cumsum(axis=0) / 12
    table = source.table(walks[:, 1:] + 0.6 * source.features(rows), 1.5 * walks[:, 0])
    table["logged"] = pd.date_range("2024-01-01", periods=rows, freq="min")
    return table[: source.rows], table[source.rows :]


KINDS = {kind.__name__: kind for kind in (independent, grouped, repeated, drifting, rare_class)}


class Draw(NamedTuple):
    low: float
    value: float
    high: float
    truth: float

    @property
    def holds(self) -> bool:
        return self.low <= self.truth <= self.high


def draw(kind: Callable[[Source], Tables], seed: int, **options: Any) -> dict[str, Draw]:
    """For each pick."""
    table, new = kind(Source(seed))
    result = layersweep.sweep(table, "target", seed=seed, progress=False, **options)
    estimates = {"best": result.estimate, "simplest": result.findings.simplest_model.estimate}
    return {
        pick: Draw(each.low, each.value, each.high, _score(result, pick, new))
        for pick, each in estimates.items()
    }


def _score(result: layersweep.SweepResult, pick: str, new: pd.DataFrame) -> float:
    if result.metric == "auc":
        return metrics.roc_auc_score(new.target == "yes", result.predict_proba(new, pick)[:, 1])
    score = {"accuracy": metrics.accuracy_score, "rmse": metrics.root_mean_squared_error}
    return score[result.metric](new.target, result.predict(new, pick))


def width(draws: list[Draw]) -> float:
    """The factor by which all the intervals could shrink, and still hold 95% of the truths."""
    needed = [
        (each.truth - each.value)
        / ((each.high if each.truth > each.value else each.low) - each.value or 1e-9)
        for each in draws
    ]
    return float(1 / np.quantile(np.abs(needed), 0.95))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=40, help="of each kind")
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    warnings.simplefilter(
        "ignore", layersweep.PredictionWarning
    )  # Among so many, some are far out.
    with scratch_database():
        for place, (name, kind) in enumerate(KINDS.items()):
            first = given.first_seed + place * given.tables
            drawn = [draw(kind, seed) for seed in range(first, first + given.tables)]
            for pick in "best", "simplest":
                own = [each[pick] for each in drawn]
                held = sum(each.holds for each in own)
                print(
                    f"{name:12}{pick:9} holds {held} of {len(own)}, width {width(own):.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()

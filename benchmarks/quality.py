"""The held-out error of the default sweep beside the peers', and how often its interval holds.

Error is the share of wrong labels, or RMSE over the target's standard deviation. Tools compare
by the geometric mean over tables of (error + 0.01) / (other's error + 0.01). Seconds are CPU
time for one split, on one thread. The peers take about half an hour on a dozen tables, so
--keep saves their figures in a file and reads them from it the next time.
"""

import json
import logging
import math
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import layersweep
from benchmarks import tables
from benchmarks.measuring import scratch_database
from benchmarks.peers import defaults
from benchmarks.tables import Table

PEERS = {
    "boosted trees": defaults.boosted_trees,
    "RealMLP": defaults.realmlp,
    "sklearn grid": defaults.sklearn_grid,
}


class Figures(NamedTuple):
    error: float
    seconds: float


def measure(table: Table, predict: Callable[[Table, pd.DataFrame], np.ndarray]) -> Figures:
    started = time.process_time()
    errors = [
        error_of(table, test, predict(train, test.features)) for train, test in table.splits()
    ]
    return Figures(fmean(errors), (time.process_time() - started) / len(errors))


def error_of(table: Table, test: Table, predicted: np.ndarray) -> float:
    loss = row_losses(test, predicted).mean()
    return float(loss if table.classifies else loss**0.5 / table.target.std(ddof=0))


def row_losses(test: Table, predicted: np.ndarray) -> np.ndarray:
    actual = test.target.to_numpy()
    return actual != predicted if test.classifies else (actual - predicted) ** 2


def sweep(train: Table, **options: Any) -> layersweep.SweepResult:
    options = {"task": train.task, "threads": 1, "progress": False} | options
    return layersweep.sweep(train.frame, "target", **options)


def error_ratio(ours: list[Figures], theirs: list[Figures]) -> float:
    pairs = zip(ours, theirs, strict=True)
    return geometric_mean((a.error + 0.01) / (b.error + 0.01) for a, b in pairs)


def holds(result: layersweep.SweepResult, test: Table) -> tuple[bool, bool]:
    """Whether the interval holds the test score: as it is, and allowing for that score's noise."""
    losses, estimate = row_losses(test, result.predict(test.features)), result.estimate
    noise = 1.96 * losses.std() / math.sqrt(len(losses))
    if test.classifies:
        score = 1 - losses.mean()
    else:
        score = math.sqrt(losses.mean())
        noise /= 2 * score
    margin = (
        estimate.high - estimate.value if score > estimate.value else estimate.value - estimate.low
    )
    gap = abs(score - estimate.value)
    return gap <= margin, gap <= math.hypot(margin, noise)


def measure_default(table: Table) -> tuple[Figures, list[tuple[bool, bool]]]:
    results = []

    def predict(train: Table, new: pd.DataFrame) -> np.ndarray:
        results.append(sweep(train))
        return results[-1].predict(new)

    figures = measure(table, predict)
    pairs = zip(results, table.splits(), strict=True)
    return figures, [holds(result, test) for result, (_, test) in pairs]


def measure_peer(peer: str, table: Table, keep: Path | None) -> Figures:
    kept = json.loads(keep.read_text()) if keep and keep.exists() else {}
    if (key := f"{peer}, {table.name}") not in kept:
        kept[key] = measure(table, PEERS[peer])
        if keep:
            keep.write_text(json.dumps(kept, indent=1))
    return Figures(*kept[key])


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--keep", type=Path, help="a JSON file for the peers' figures")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    columns: dict[str, list[Figures]] = {name: [] for name in ("layersweep", *given.peers)}
    held = []
    print(f"{'':22}" + "".join(f"{name:>20}" for name in columns))
    with scratch_database(), threadpool_limits(1):
        loaded = tables.load(given.data)
        sweep(loaded[0], arch="linear")  # Loads the kernels.
        for table in loaded:
            figures, own = measure_default(table)
            held += own
            row = [figures, *(measure_peer(peer, table, given.keep) for peer in given.peers)]
            for column, each in zip(columns.values(), row, strict=True):
                column.append(each)
            cells = "".join(f"{error:11.4f}{seconds:7.1f} s" for error, seconds in row)
            print(f"{table.name:22}{cells}", flush=True)
    totals = {name: sum(each.seconds for each in column) for name, column in columns.items()}
    print(f"layersweep takes {totals['layersweep']:.0f} s in all")
    for peer in given.peers:
        print(
            f"To {peer}: {error_ratio(columns['layersweep'], columns[peer]):.3f} of the error, "
            f"in {totals['layersweep'] / totals[peer]:.3f} of the time ({totals[peer]:.0f} s)"
        )
    plain, allowing = np.sum(held, axis=0)
    print(
        f"The interval holds the test score in {allowing} of {len(held)} splits, allowing for the "
        f"test rows' own noise, and in {plain} without that"
    )


if __name__ == "__main__":
    main()

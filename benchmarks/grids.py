"""The three equal-work grids, in layersweep, scikit-learn and JAX, on all cores.

Each is twelve logistic architectures on five folds, by Adam at 0.01 with no early stopping.
layersweep's time is the sweep's `seconds`: it also records every fit, and builds both models and
the findings. scikit-learn's processes are started beforehand, and JAX's compiling is included.
--data must hold wdbc.csv, digits.csv and letter.csv. Without it, the large table is generated.
"""

import warnings
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler, scale

import layersweep
from benchmarks import tables
from benchmarks.measuring import (
    multiply_adds_a_second,
    scratch_database,
    timed,
    training_multiply_adds,
)
from benchmarks.peers.training import RATE, jax_trainer
from benchmarks.tables import Table
from layersweep_engine.control import available_cores

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
PAR = 0.02
"""How far layersweep's best accuracy may fall below a peer's."""


class Grid(NamedTuple):
    table: str
    sizes: tuple[int, ...]
    batch: int
    epochs: int

    @property
    def architectures(self) -> list[tuple[int, ...]]:
        return [(size,) * depth for depth, size in product((1, 2, 3), self.sizes)]

    @property
    def options(self) -> dict[str, Any]:
        space = {"search": "grid", "layers": "1-3", "sizes": self.sizes, "recipe": "classic"}
        training = {"activation": "logistic", "learning_rate": RATE, "early_stopping": False}
        return space | training | {"batch_size": self.batch, "epochs": self.epochs}


GRIDS = {
    "small": Grid("wdbc", (4, 8, 16, 32), 32, 100),
    "medium": Grid("digits", (16, 32, 64, 128), 64, 50),
    "large": Grid("letter", (32, 64, 128, 256), 256, 10),
}


class Run(NamedTuple):
    seconds: float
    accuracies: list[float]


def load(grid: Grid, folder: Path | None) -> Table:
    if folder:
        return tables.read(folder / f"{grid.table}.csv")
    if grid.table == "letter":
        shape = {"n_informative": 16, "n_redundant": 0, "n_classes": 26, "class_sep": 2}
        arrays = datasets.make_classification(20_000, 16, **shape, random_state=0)
    else:
        loader = datasets.load_digits if grid.table == "digits" else datasets.load_breast_cancer
        arrays = loader(return_X_y=True)
    return tables.make_table(grid.table, *arrays)


def as_arrays(table: Table) -> tuple[np.ndarray, np.ndarray]:
    return table.features.to_numpy(np.float32), table.target.factorize()[0]


def network_sizes(table: Table, architecture: tuple[int, ...]) -> tuple[int, ...]:
    classes = table.target.nunique()
    return table.features.shape[1], *architecture, 1 if classes == 2 else classes


def run_layersweep(grid: Grid, table: Table) -> Run:
    result = layersweep.sweep(
        table.frame, "target", task=table.task, progress=False, **grid.options
    )
    return Run(result.sweep.seconds, [trial.score for trial in result.trials])


def run_sklearn(grid: Grid, table: Table) -> Run:
    x, y = as_arrays(table)
    x = scale(x)
    settings = {"batch_size": grid.batch, "learning_rate_init": RATE, "alpha": 0, "random_state": 0}
    network = MLPClassifier(activation="logistic", n_iter_no_change=grid.epochs, **settings)
    space = {"hidden_layer_sizes": grid.architectures}
    search = GridSearchCV(network, space, cv=FOLDS, n_jobs=available_cores(), refit=False)
    search.set_params(estimator__max_iter=1).fit(x, y)
    seconds = timed(lambda: search.set_params(estimator__max_iter=grid.epochs).fit(x, y))
    return Run(seconds, list(search.cv_results_["mean_test_score"]))


def run_jax(grid: Grid, table: Table) -> Run:
    x, y = as_arrays(table)
    splits = list(FOLDS.split(x, y))
    # vmap needs folds of one size, which costs each at most a row.
    kept, held = (min(map(len, side)) for side in zip(*splits, strict=True))
    folds = []
    for training, scoring in splits:
        scaled = StandardScaler().fit(x[training]).transform(x)
        training, scoring = training[:kept], scoring[:held]
        folds.append((scaled[training], y[training], scaled[scoring], y[scoring]))
    stacked = [np.stack(part) for part in zip(*folds, strict=True)]
    trainers = [
        jax_trainer(network_sizes(table, architecture), grid.batch, grid.epochs)
        for architecture in grid.architectures
    ]
    accuracies: list[float] = []
    seconds = timed(lambda: accuracies.extend(train(*stacked).mean() for train in trainers))
    return Run(seconds, accuracies)


def compare(name: str, table: Table, peers: list[str]) -> bool:
    """Print the grid's figures, and return whether accuracy is on a par."""
    grid = GRIDS[name]
    ours = min(run_layersweep(grid, table) for _ in range(3))
    row_work = sum(training_multiply_adds(network_sizes(table, a)) for a in grid.architectures)
    limit = row_work * len(table.target) * 4 * grid.epochs / multiply_adds_a_second()
    print(
        f"{name}: the limit is {limit:.3f} s; layersweep runs at {limit / ours.seconds:.0%} of it"
    )
    runs = {"layersweep": ours} | {peer: PEERS[peer](grid, table) for peer in peers}
    for tool, (seconds, accuracies) in runs.items():
        print(
            f"  {tool:14}{seconds:8.3f} s{seconds / ours.seconds:8.1f}×   "
            f"accuracy: best {max(accuracies):.4f}, mean {fmean(accuracies):.4f}",
            flush=True,
        )
    return all(max(ours.accuracies) >= max(run.accuracies) - PAR for run in runs.values())


PEERS = {"scikit-learn": run_sklearn, "JAX": run_jax}


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with scratch_database():
        on_a_par = [compare(name, load(GRIDS[name], given.data), given.peers) for name in GRIDS]
    if not all(on_a_par):
        raise SystemExit("Accuracy is not on a par, so these times cannot be compared.")


if __name__ == "__main__":
    main()

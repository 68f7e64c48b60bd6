"""Whether the default sweep fools itself, and whether it loses anything by racing."""

from functools import partial
from statistics import fmean

import numpy as np
import pandas as pd

from benchmarks import tables
from benchmarks.measuring import scratch_database
from benchmarks.quality import Figures, error_ratio, measure, sweep
from benchmarks.tables import Table, make_table

SEEDS = range(20)


def random_labels(seed: int) -> Table:
    random = np.random.default_rng(seed)
    return make_table("", random.normal(size=(200, 20)), random.permutation(200) % 2)


def labels_by_patient(seed: int) -> Table:
    """Each patient's rows are alike and share a label, which is otherwise random."""
    random, patient = np.random.default_rng(seed), np.arange(400) // 8
    rows = random.normal(size=(50, 10))[patient] + 0.1 * random.normal(size=(400, 10))
    features = pd.DataFrame(rows).assign(patient_id=patient)
    return make_table("", features, (random.permutation(50) % 2)[patient])


def nothing_to_learn() -> None:
    for make in random_labels, labels_by_patient:
        results = [sweep(make(seed), seed=seed, threads=None) for seed in SEEDS]
        print(
            f"{make.__name__}, over {len(SEEDS)} seeds: the best trial scores "
            f"{fmean(result.best.score for result in results):.3f}, and the estimate is "
            f"{fmean(result.estimate.value for result in results):.4f}",
            flush=True,
        )


def predict_after(search: str, train: Table, rows: pd.DataFrame) -> np.ndarray:
    return sweep(train, search=search, threads=None).predict(rows)


def race_beside_grid(loaded: list[Table]) -> None:
    figures: dict[str, list[Figures]] = {"race": [], "grid": []}
    for table in loaded:
        for search, own in figures.items():
            own.append(measure(table, partial(predict_after, search)))
        cells = (
            f"{name} {own[-1].error:.4f} {own[-1].seconds:6.1f} s" for name, own in figures.items()
        )
        print(f"{table.name:22}", *cells, sep="  ", flush=True)
    race, grid = (sum(each.seconds for each in own) for own in figures.values())
    print(
        f"The race takes {race / grid:.3f} of the grid's CPU time, "
        f"for {error_ratio(*figures.values()):.3f} of its error"
    )


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--only", choices=["generated", "race"])
    given = parser.parse_args()
    with scratch_database():
        if given.only != "race":
            nothing_to_learn()
        if given.only != "generated":
            race_beside_grid(tables.load(given.data))


if __name__ == "__main__":
    main()

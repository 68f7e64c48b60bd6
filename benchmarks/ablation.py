"""What each part of the default is worth: the held-out error without it, over the error with it.

Each row runs the whole default sweep on every table, with one option fixed.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import tables
from benchmarks.measuring import scratch_database
from benchmarks.quality import Figures, error_ratio, measure, sweep

CHANGES = [
    "",
    "pick=simplest",
    "recipe=classic",
    "bins=0",
    "schedule=constant",
    "scaling=standard",
    "activation=relu",
    "sparsity=0",
    "dropout=0",
    "weight_decay=0",
    "label_smoothing=0",
]


def measure_change(change: str, folder: Path | None) -> list[Figures]:
    options = dict([change.split("=")] if change else [])
    pick = options.pop("pick", "best")
    with scratch_database(), threadpool_limits(1):
        return [
            measure(table, lambda train, new: sweep(train, **options).predict(new, pick))
            for table in tables.load(folder)
        ]


def main() -> None:
    folder = tables.parser(__doc__).parse_args().data
    classifies = [table.classifies for table in tables.load(folder)]
    kinds = {"all": (True, False), "classification": (True,), "regression": (False,)}
    print(f"{'':22}" + "".join(f"{kind:>16}" for kind in kinds))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        rows = pool.map(measure_change, CHANGES, [folder] * len(CHANGES))
        default = next(rows)
        for change, row in zip(CHANGES[1:], rows, strict=True):
            print(f"{change:22}", end="")
            for wanted in kinds.values():
                chosen = [i for i, kind in enumerate(classifies) if kind in wanted]
                ratio = error_ratio([row[i] for i in chosen], [default[i] for i in chosen])
                print(f"{ratio:16.3f}", end="")
            print(flush=True)


if __name__ == "__main__":
    main()

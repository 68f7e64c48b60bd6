"""Time and peak memory of reading a large CSV file, and the time to encode new rows.

python -m benchmarks.reading [--rows 1000000] [--columns 50]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import polars as pl

from layersweep import tables
from layersweep_engine.spec import ReadingOptions

OPTIONS = ReadingOptions(target=("y",))
FORMS = {
    "commas": {},
    "semicolons, decimal commas": {"separator": ";", "decimal_comma": True},
    "2% NA": {"null_value": "NA"},
}


def make_frame(rows: int, columns: int, seed: int = 0, gaps: float = 0.0) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns + 1)).round(5)
    values[:, :-1][rng.random((rows, columns)) < gaps] = np.nan
    return pl.DataFrame(values, schema=[*(f"x{i}" for i in range(columns)), "y"]).fill_nan(None)


def write_file(path: Path, rows: int, columns: int, form: dict) -> None:
    gaps = 0.02 if "null_value" in form else 0.0
    with path.open("wb") as file:
        for start in range(0, rows, 50_000):
            frame = make_frame(min(50_000, rows - start), columns, start, gaps)
            frame.write_csv(file, include_header=start == 0, **form)


def read_file(path: Path) -> tuple[float, float, float]:
    """Seconds, the float32 table's megabytes, and this process's peak megabytes."""
    start = time.perf_counter()
    dataset = tables.read_table(path, OPTIONS).dataset
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return seconds, dataset.features.nbytes / 1e6, peak / 1e6


def time_files(rows: int, columns: int) -> None:
    print(f"A CSV file of {rows:,} rows by {columns} columns")
    for name, form in FORMS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            # Each step has a fresh process, so that the peak memory is the reading's alone.
            with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                pool.apply(write_file, (path, rows, columns, form))
                seconds, table, peak = pool.apply(read_file, (path,))
        print(f"  {name:28} {seconds:6.2f} s   peak {peak:,.0f} MB   table {table:,.0f} MB")


def time_new_rows(rows: int, columns: int) -> None:
    frame = make_frame(rows, columns)
    schema = tables.read_table(frame.head(1000), OPTIONS).dataset.schema
    frame = frame.drop("y")
    array = frame.to_numpy(order="c")
    sources = {
        "one row, array": array[:1],
        "one row, dict": frame.row(0, named=True),
        "one row, frame": frame.head(1),
        f"{rows:,} rows, array": array,
        f"{rows:,} rows, frame": frame,
    }
    print("New rows to features")
    for name, source in sources.items():
        runs = timeit.repeat(lambda s=source: tables.read_features(s, schema), number=1, repeat=7)
        print(f"  {name:28} {min(runs) * 1000:9.3f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=50)
    arguments = parser.parse_args()
    time_files(arguments.rows, arguments.columns)
    time_new_rows(arguments.rows, arguments.columns)

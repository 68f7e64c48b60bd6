"""The first compile, a million rows, 10,000 tiny trials, and growth to ten times the size."""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import layersweep
from benchmarks.grids import GRIDS
from benchmarks.measuring import scratch_database, timed
from layersweep_engine import kernels
from layersweep_engine.control import available_cores
from layersweep_engine.kernels import launch
from layersweep_workers.store import open_store

BRIEF = ["--search=grid", "--recipe=classic", "--no-early-stopping", "--epochs=3"]


class Run(NamedTuple):
    started: float
    """Seconds from the command to the first claim of a pack."""
    seconds: float
    megabytes: float


def write_table(path: Path, rows: int, columns: int) -> Path:
    """Two classes, which depend on eight columns in a way that no linear model can learn."""
    with path.open("wb") as file:
        for start in range(0, rows, 10_000):
            random = np.random.default_rng(start)
            x = random.normal(size=(min(10_000, rows - start), columns)).round(5)
            signal = (x[:, :4] * x[:, 4:8]).sum(axis=1) + random.normal(size=len(x))
            frame = pl.DataFrame(x).with_columns(y=np.where(signal > 0, "yes", "no"))
            frame.write_csv(file, include_header=start == 0)
    return path


def run(table: Path, *flags: str) -> Run:
    """`layersweep run` as a whole process, on a new database."""
    command = [sys.executable, "-m", "layersweep", "run", table, "--target=y", *flags]
    with scratch_database() as path:
        open_store().close()
        begun = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        with closing(sqlite3.connect(path)) as database:
            claimed = "SELECT 1 FROM sweeps WHERE state != 'queued'"
            while not database.execute(claimed).fetchall():
                assert process.poll() is None, "The command ended without training."
                time.sleep(0.02)
        started = time.perf_counter() - begun
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, "The sweep failed."
        return Run(started, time.perf_counter() - begun, usage.ru_maxrss * 1024 / 1e6)


def first_compile(folder: Path) -> None:
    command = [sys.executable, "-c", "from layersweep_engine import kernels; kernels.warm_up()"]
    empty = os.environ | {"LAYERSWEEP_CACHE_DIR": str(folder / "kernels")}
    first, again = (timed(lambda: subprocess.run(command, env=empty, check=True)) for _ in range(2))
    print(f"The first compile takes {first:.1f} s, and loading the kernels again {again:.1f} s")


def tiny_trials(folder: Path) -> None:
    """The small grid's training, on one layer of 1 to 10 units, at 1,000 rates."""
    kernels.warm_up()
    plain, spans = launch._loaded[False], []
    launch._loaded[False] = plain._replace(
        train=lambda *arguments: spans.append(cpu_seconds(plain.train, *arguments))
    )
    rates = [0.001 + step / 1e5 for step in range(1000)]
    space = GRIDS["small"].options | {"layers": 1, "sizes": "1-10", "learning_rate": rates}
    with scratch_database() as path:
        sweep = layersweep.sweep(
            layersweep.example_path(), "diagnosis", progress=False, **space
        ).sweep
        print(
            f"{sweep.trials:,} tiny trials take {sweep.seconds:.0f} s, "
            f"{sum(spans) / sweep.seconds / available_cores():.0%} of all cores' time in kernels, "
            f"and {path.stat().st_size / 1e6:.0f} MB of database"
        )


def cpu_seconds(function, *arguments) -> float:
    """Waiting for the interpreter's lock afterwards does not count."""
    started = time.thread_time()
    function(*arguments)
    return time.thread_time() - started


def growth(folder: Path) -> None:
    usual = write_table(folder / "usual.csv", 50_000, 20)
    base = run(usual, *BRIEF, "--layers=1", "--sizes=21-40")
    larger = {
        "rows": (write_table(folder / "long.csv", 500_000, 20), "--layers=1", "--sizes=21-40"),
        "columns": (write_table(folder / "wide.csv", 50_000, 200), "--layers=1", "--sizes=21-40"),
        "trials": (usual, "--layers=1", "--sizes=21-40", "--momentum=0,.1,.2,.3,.4,.5,.6,.7,.8,.9"),
        "folds": (usual, "--layers=1", "--sizes=21-40", "--folds=50"),
    }
    print(f"50,000 rows, 20 columns, 20 trials: {base.seconds:.1f} s, {base.megabytes:.0f} MB")
    for name, (table, *flags) in larger.items():
        own = run(table, *BRIEF, *flags)
        print(
            f"  ten times the {name}: {own.seconds / base.seconds:.1f}× the time, "
            f"{own.megabytes / base.megabytes:.1f}× the memory",
            flush=True,
        )


def million_rows(folder: Path) -> None:
    own = run(write_table(folder / "million.csv", 1_000_000, 50))
    print(
        f"A million rows of 50 floats (200 MB): training starts in {own.started:.1f} s, "
        f"the default sweep ends in {own.seconds:.0f} s, and memory peaks at {own.megabytes:.0f} MB"
    )


def main() -> None:
    parts = {part.__name__: part for part in (first_compile, growth, million_rows, tiny_trials)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().only:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()

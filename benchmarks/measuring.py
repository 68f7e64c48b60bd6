"""Clocks, the machine's limit, and a database and a service that leave the user's own alone."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def least_seconds(action: Callable[[], object], repeats: int = 3) -> float:
    """Noise only ever adds time, so the least of several runs is the steadiest figure."""
    return min(timed(action) for _ in range(repeats))


def multiply_adds_a_second() -> float:
    """The limit: the rate of a large float32 product, on the cores that BLAS may use."""
    square = np.random.default_rng(0).random((2048, 2048), np.float32)
    return len(square) ** 3 / least_seconds(lambda: square @ square, 9)


def training_multiply_adds(sizes: tuple[int, ...]) -> int:
    """For one row: the forward product and both backward ones. The inputs need no deltas."""
    products = [below * above for below, above in pairwise(sizes)]
    return 3 * sum(products) - products[0]


@contextmanager
def scratch_database() -> Iterator[Path]:
    """Point this process and its children at a new SQLite file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "layersweep.db"
        for name in "SERVER", "BROKER_URL", "TOKEN":
            os.environ.pop(f"LAYERSWEEP_{name}", None)
        os.environ["LAYERSWEEP_DATABASE_URL"] = f"sqlite:///{path}"
        yield path


@contextmanager
def service() -> Iterator[dict[str, str]]:
    """`layersweep serve` on the current database. Yields its url, token and link."""
    command = [sys.executable, "-m", "layersweep", "serve", "--port=0", "--json"]
    with subprocess.Popen([*command, "--log-level=warning"], stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()

"""An iteration of Levenberg–Marquardt on one core, beside NumPy with LAPACK, and PyTorch.

python -m benchmarks.marquardt
"""

import math
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from benchmarks.peers.marquardt import numpy_marquardt, torch_marquardt
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import Descent, Examples
from layersweep_engine.solvers.marquardt import Marquardt
from layersweep_engine.solvers.starts import spread_units

# Inputs, hidden units, outputs and rows.
CASES = [
    (1, 10, 1, 200),
    (5, 14, 1, 400),
    (8, 30, 1, 500),
    (8, 30, 1, 5000),
    (100, 4, 1, 500),
    (10, 50, 1, 1000),
    (10, 83, 1, 2000),
    (30, 31, 1, 2000),
    (8, 24, 4, 500),
]
ITERATIONS = 20
REPEATS = 3


def layersweep_marquardt(
    x: np.ndarray, y: np.ndarray, units: int, iterations: int, penalty: float
) -> int:
    network = Network([x.shape[1], units, y.shape[1]], "tanh")
    spread_units(network, 0, 0)
    return len(Marquardt(network, Descent(iterations, penalty=penalty)).run(Examples(x, y)))


def beside_peers() -> None:
    trainers = {
        "layersweep": partial(layersweep_marquardt, penalty=1e-9),
        "with the evidence": partial(layersweep_marquardt, penalty=0),
        "NumPy": numpy_marquardt,
        "PyTorch": torch_marquardt,
    }
    for inputs, units, outputs, rows in CASES:
        random = np.random.default_rng(0)
        x = random.uniform(-1.7, 1.7, (rows, inputs))
        mixed = x @ random.normal(size=(inputs, 3, outputs)).reshape(inputs, -1) / inputs**0.5
        y = np.sin(2 * mixed).reshape(rows, 3, outputs).sum(axis=1)
        seconds = dict.fromkeys(trainers, math.inf)
        for name, train in [*trainers.items()] * REPEATS:
            started = time.perf_counter()
            done = train(x, y, units, ITERATIONS)
            seconds[name] = min(seconds[name], (time.perf_counter() - started) / done)
        peer = min(seconds["NumPy"], seconds["PyTorch"])
        parameters = units * (inputs + 1) + outputs * (units + 1)
        print(
            f"{inputs}-{units}-{outputs}, {parameters} parameters, {rows} rows: "
            + ", ".join(f"{name} {each * 1e3:.3g} ms" for name, each in seconds.items())
            + f"; {peer / seconds['layersweep']:.1f}× the faster peer, "
            f"and {peer / seconds['with the evidence']:.1f}× with the evidence",
            flush=True,
        )


def main() -> None:
    # Libraries size their thread pools as they load, so a new process inherits the one core.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(beside_peers).result()


if __name__ == "__main__":
    main()

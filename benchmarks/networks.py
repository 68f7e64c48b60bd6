"""One network's training step on one core, beside compiled JAX and PyTorch, and on two threads.

JAX trains five networks at once under `vmap`, its best case, and is charged a fifth of the time.
Every network is logistic, and is trained by Adam on random rows.
"""

import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import least_seconds, multiply_adds_a_second, training_multiply_adds
from benchmarks.peers.training import jax_trainer, torch_train
from layersweep_engine.control import Control
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import Descent, Examples, Trainer
from layersweep_engine.spec import parse_spec
from layersweep_engine.sweep.fitting import train_network
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.recipes import VARIANTS
from layersweep_engine.trials.records import Trial
from layersweep_engine.trials.settings import Settings
from tests.support.datasets import classification

ROWS = 2048
MAPPED = 5


class Case(NamedTuple):
    sizes: tuple[int, ...]
    batch: int
    spread: float = 1.0
    """Of the inputs. A large one saturates the sigmoids."""

    def __str__(self) -> str:
        return f"{'-'.join(map(str, self.sizes))}, {self.batch}{', saturated' * (self.spread > 1)}"

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(0)
        features = self.spread * random.standard_normal((ROWS, self.sizes[0]), np.float32)
        return features, random.integers(max(2, self.sizes[-1]), size=ROWS)

    def epochs(self, step_overhead: float) -> int:
        """Enough for a steady time, given roughly what a step costs in multiply-adds."""
        step = training_multiply_adds(self.sizes) * max(self.batch, 16) + step_overhead
        return max(1, round(8e9 / (step * ROWS / self.batch)))


CASES = [
    Case((30, 8, 1), 32),
    Case((30, 32, 32, 1), 32),
    Case((64, 64, 64, 10), 64),
    Case((16, 256, 256, 26), 256),
    Case((16, 512, 512, 512, 26), 256),
    Case((16, 1024, 1024, 26), 256),
    Case((1, 3, 1), 200),
    Case((5, 10, 10, 1), 200),
    Case((5, 10, 100), 200),
    Case((5, 50, 50, 100), 200),
    Case((800, 10, 1), 200),
    Case((800, 100, 1), 200),
    Case((20, 10, 1), 1),
    Case((20, 50, 50, 1), 1),
    Case((20, 100, 100, 1), 1),
    Case((20, 3, 1), ROWS),
    Case((20, 100, 100, 1), ROWS),
    Case((30, 32, 32, 1), 32, spread=100),
]
LARGE = [Case((16, 512, 512, 512, 26), 256), Case((100, 1024, 1024, 10), 512)]


def layersweep_epoch(case: Case, threads: int = 1) -> float:
    network = Network(case.sizes, "logistic", "logistic" if case.sizes[-1] == 1 else "softmax")
    network.randomise(np.random.default_rng(0))
    epochs, examples = case.epochs(1e5) * threads, Examples(*case.rows())
    trainer = Trainer(network, Descent(epochs, case.batch, cross_entropy=True))
    control = Control(threads=lambda: threads)
    return least_seconds(lambda: trainer.run(examples, control=control), 5) / epochs


def jax_epoch(case: Case) -> float:
    epochs = max(1, case.epochs(1e5) // MAPPED)
    train = jax_trainer(case.sizes, case.batch, epochs)
    x, y = (np.stack([part] * MAPPED) for part in case.rows())
    # The first of the runs compiles.
    seconds = least_seconds(lambda: train(x, y, x[:, :1], y[:, :1]), 4)
    return seconds / epochs / MAPPED * ROWS / (ROWS // case.batch * case.batch)


def torch_epoch(case: Case) -> float:
    epochs, rows = case.epochs(1e7), case.rows()
    return least_seconds(lambda: torch_train(case.sizes, case.batch, epochs, *rows)) / epochs


def beside_peers() -> None:
    limit = multiply_adds_a_second()
    print(f"{'network, batch':30}{'µs a step':>10}{'of the limit':>14}{'JAX':>8}{'PyTorch':>9}")
    for case in CASES:
        ours = layersweep_epoch(case)
        share = training_multiply_adds(case.sizes) * ROWS / ours / limit
        print(
            f"{case!s:30}{ours / -(-ROWS // case.batch) * 1e6:10.1f}{share:14.0%}"
            f"{jax_epoch(case) / ours:7.1f}×{torch_epoch(case) / ours:8.1f}×",
            flush=True,
        )


def on_two_threads() -> None:
    for case in LARGE:
        gain = layersweep_epoch(case) / layersweep_epoch(case, threads=2)
        print(f"{case}: two threads are {gain:.2f}× as fast as one")


def auto_beside_classic() -> None:
    problem = Problem(classification(4000, 20, 3), parse_spec({}))
    split, shared = problem.split(0, 0, 0), {"epochs": 20, "batch_size": 128}

    def seconds_a_multiply_add(trial: Trial) -> float:
        seconds = least_seconds(lambda: train_network(problem, trial, split, 0, Control()), 7)
        sizes = problem.sizes(split, trial.architecture, trial.settings)
        return seconds / training_multiply_adds(sizes)

    for architecture in (16,), (64, 64), (256, 256):
        classic = Trial(1, architecture, Settings(**shared), 0, 0)
        ratios = [
            seconds_a_multiply_add(replace(classic, settings=settings))
            / seconds_a_multiply_add(classic)
            for settings in (problem.recipe.settings(architecture, v, shared) for v in VARIANTS)
        ]
        print(
            f"{architecture}: a multiply-add of auto's variants takes {min(ratios):.2f}× to "
            f"{max(ratios):.2f}× as long as one of classic"
        )


def main() -> None:
    on_two_threads()
    auto_beside_classic()
    # Libraries size their thread pools as they load, so a new process inherits the one core.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(beside_peers).result()


if __name__ == "__main__":
    main()

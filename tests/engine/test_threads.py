"""Kernels under threads, forks and other CPUs. What could kill the interpreter runs in its own."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from layersweep_engine.control import Control, available_cores
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import Descent, Examples, Trainer

ROOT = Path(__file__).parents[2]


def fingerprint(threads):
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 20))
    network = Network([20, 150, 130, 3], "relu", "softmax")
    network.randomise(random)
    descent = Descent(epochs=2, batch_size=333, cross_entropy=True, dropout=0.1, sparsity=0.01)
    examples = Examples(x, x[:, :3].argmax(axis=1))
    curve = Trainer(network, descent).run(examples, control=Control(lambda: threads))
    return curve.tobytes() + network.memory.tobytes() + network.predict(x, None, threads).tobytes()


def run_python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


USE_FROM_EVERYWHERE = """
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
import numba
from tests.engine.test_threads import fingerprint

expected = fingerprint(1)
assert fingerprint(2) == fingerprint(3) == fingerprint(4) == expected
assert numba.threading_layer()
with ThreadPoolExecutor(4) as pool:
    assert set(pool.map(fingerprint, [2] * 8)) == {expected}
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert set(pool.map_async(fingerprint, [2] * 2).get(60)) == {expected}
"""


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_results_are_the_same_on_any_threads_from_any_thread_and_after_a_fork(layer):
    run_python("-c", USE_FROM_EVERYWHERE, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="4")


@pytest.mark.parametrize(
    "environment",
    [
        {"NUMBA_CPU_NAME": "generic"},
        {"LAYERSWEEP_VECTOR_LANES": "8"},
        {"LAYERSWEEP_VECTOR_LANES": "16"},
    ],
    ids=["generic CPU, 4 lanes", "8 lanes", "16 lanes"],
)
def test_the_kernel_tests_pass_at_every_vector_width(environment):
    files = [f"tests/engine/test_{name}.py" for name in ("gradients", "jacobian", "preprocessing")]
    assert " passed" in run_python("-m", "pytest", "-q", "--noconftest", *files, **environment)


def test_kernels_are_compiled_once_and_then_loaded():
    script = "from layersweep_engine.kernels import warm_up; warm_up(lambda: print('compiling'))"
    run_python("-c", script)
    log = run_python("-c", script, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in log
    assert "compiling" not in log
    assert "saved" not in log


def test_the_callers_floating_point_mode_is_left_alone():
    fingerprint(1)
    assert np.float32(1e-38) / np.float32(100) > 0


@pytest.mark.parametrize(
    ("files", "most"),
    [
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, files, most):
    unlimited = available_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert available_cores(tmp_path) == (most or unlimited)

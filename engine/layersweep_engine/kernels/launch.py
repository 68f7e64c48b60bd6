"""Compile or load the entry points once, and call them safely from any thread or forked child."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numba
from filelock import FileLock

from layersweep_engine.kernels.compiler import cache_folder, entry_point


class Kernels(NamedTuple):
    train: Callable[..., None]
    predict: Callable[..., None]
    marquardt: Callable[..., None]
    """It has no parallel variant."""


_loaded: dict[bool, Kernels] = {}
_loading = threading.Lock()
# Numba's own thread pool kills the process if two threads enter it at once.
_pool = threading.Lock()


def prepare(on_compile: Callable[[], None] | None) -> None:
    """Compile both variants now if need be, so that no sweep stalls on it halfway."""
    if _loaded:
        return
    folder = _writable_folder()
    is_cached = folder and any(folder.glob("*/*predict_parallel*.nbc"))
    if on_compile and not is_cached:
        on_compile()
    # Loading the parallel variant starts Numba's thread pool, which small sweeps never need.
    for parallel in [False] if is_cached else [False, True]:
        _load(parallel)


@contextmanager
def borrow(threads: int) -> Iterator[tuple[Kernels, int]]:
    """Kernels, and the threads that they will run on: one, if the pool is not to be had."""
    threads = min(threads, numba.config.NUMBA_NUM_THREADS)
    if threads < 2 or not _pool.acquire(blocking=False):
        yield _load(False), 1
        return
    try:
        kernels = _load(True)
        users_threads = numba.get_num_threads()
        numba.set_num_threads(threads)
        try:
            yield kernels, threads
        finally:
            numba.set_num_threads(users_threads)
    finally:
        _pool.release()


def _load(parallel: bool) -> Kernels:
    if parallel not in _loaded:
        folder = _writable_folder()
        # Numba writes its cache without a lock, and the index before the data.
        with _loading, FileLock(folder / "lock") if folder else nullcontext():
            _loaded[parallel] = _loaded.get(parallel) or _compile(parallel, folder)
    return _loaded[parallel]


def _compile(parallel: bool, folder: Path | None) -> Kernels:
    from layersweep_engine.kernels import loops, marquardt

    def compiled(function: Callable[..., None], parallel: bool) -> Any:
        signature = (numba.int64,) * function.__code__.co_argcount
        return entry_point(function, parallel, folder).compile(signature)

    train, predict = compiled(loops.train, parallel), compiled(loops.predict, parallel)
    other = _loaded.get(not parallel)
    return Kernels(train, predict, other.marquardt if other else compiled(marquardt.iterate, False))


@cache
def _writable_folder() -> Path | None:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None  # Each process then compiles for itself.
    return folder


def _after_fork() -> None:
    global _loading, _pool
    _loading, _pool = threading.Lock(), threading.Lock()
    try:
        numba.threading_layer()
    except ValueError:
        return
    # The parent had started its pool, and GNU OpenMP aborts in a child that uses it.
    _pool.acquire()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

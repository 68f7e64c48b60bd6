"""Running one sweep in this process, here and now."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from layersweep_engine import kernels
from layersweep_workers import sweeps
from layersweep_workers.cache import offer_dataset
from layersweep_workers.errors import StoreError, StoreUnreachableError, SweepInterrupted
from layersweep_workers.reports import SweepReport, SweepSummary
from layersweep_workers.store import Store, lifecycle, queries
from layersweep_workers.worker import Worker, count_threads

OnProgress = Callable[[SweepSummary], None]

_PROGRESS_SECONDS = 0.2


def run(
    store: Store,
    submission: sweeps.Submission,
    threads: int | None = None,
    on_progress: OnProgress | None = None,
) -> SweepReport:
    """Create a sweep that workers leave alone, and run it to its end."""
    threads = count_threads(threads)
    new, plan = sweeps.prepare(submission, workers=1, local=True)
    kernels.warm_up()
    sweep_id = lifecycle.create(store, new, plan)

    worker = Worker(store, threads, sweep_id)
    if submission.test and new.test:
        offer_dataset(new.test.hash, submission.test)
    cache = worker.caches.get(sweep_id, new.revision, new.inputs)
    cache.adopt(submission.problem, plan.trials)
    del new, plan  # They hold a second copy of the dataset.
    return _run(store, sweep_id, worker, on_progress)


def resume(
    store: Store,
    sweep_id: int,
    add: Sequence[str] = (),
    threads: int | None = None,
    on_progress: OnProgress | None = None,
) -> SweepReport:
    """Run the rest of a sweep. One that is on the queue stays there, and this process helps."""
    worker = Worker(store, threads, sweep_id)
    kernels.warm_up()
    sweeps.resume(store, sweep_id, add, local=True)
    return _run(store, sweep_id, worker, on_progress)


def _run(
    store: Store, sweep_id: int, worker: Worker, on_progress: OnProgress | None
) -> SweepReport:
    try:
        with worker:
            _follow(store, sweep_id, worker, on_progress)
    except BaseException as error:
        with suppress(StoreError):
            lifecycle.give_up(store, sweep_id)
        if isinstance(error, KeyboardInterrupt):
            raise SweepInterrupted(sweep_id) from None
        raise
    return queries.get_sweep(store, sweep_id)


def _follow(store: Store, sweep_id: int, worker: Worker, on_progress: OnProgress | None) -> None:
    while True:
        drained = worker.drain(_PROGRESS_SECONDS)
        if worker.failure is not None:
            raise worker.failure
        with suppress(StoreUnreachableError):  # The worker decides how long an outage may last.
            if queries.has_ended(store, sweep_id):
                return
            if on_progress is not None:
                on_progress(queries.get_summary(store, sweep_id))
        if drained:  # What is left is in other hands.
            time.sleep(_PROGRESS_SECONDS)

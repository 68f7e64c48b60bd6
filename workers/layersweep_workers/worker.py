"""The threads of one process, claiming packs and sharing out their fits.

A local run, a service without a broker and a Celery process each have one worker.
"""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from layersweep_engine import kernels
from layersweep_engine.control import available_cores
from layersweep_engine.errors import InputError, NewerVersionError
from layersweep_engine.trials.records import Fit
from layersweep_workers.cache import SweepCaches
from layersweep_workers.environment import lease_seconds
from layersweep_workers.errors import (
    LaterMethodError,
    NotFoundError,
    StoreError,
    StoreFullError,
    StoreUnreachableError,
)
from layersweep_workers.heartbeat import Heartbeat
from layersweep_workers.job import AbandonedError, Job
from layersweep_workers.store import Store, claims

logger = logging.getLogger(__name__)

MAX_THREADS = 1024
RECORD_SECONDS = 0.25
"""A finished fit is recorded within this, or as soon as the rest of its pack has finished."""

# When every thread has been in one fit for this long, spare threads start sweeps that have none.
_STUCK_SECONDS = 2.0
_SPARE_THREADS = 3
_RETRY_SECONDS = 0.5
_STOP_SECONDS = 0.5


@dataclass(eq=False)
class _RunningStep:
    job: Job
    step: Fit | None
    started: float = field(default_factory=time.monotonic)


class Worker:
    """A context manager. On leaving, it records what is finished and hands back the rest."""

    def __init__(
        self,
        store: Store,
        threads: int | None,
        sweep_id: int | None = None,
        on_round: Callable[[int], object] = lambda sweep_id: None,
    ) -> None:
        """With `sweep_id` it is a local run of that sweep; without, it serves the queue."""
        self.threads = count_threads(threads)
        self.name = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        self.failure: Exception | None = None
        self._local = sweep_id is not None
        self._on_round = on_round
        self._claimant = claims.Claimant(self.name, lease_seconds(), sweep_id)
        self._store = store.persistent(self._wait_out_outage)
        self.caches = SweepCaches(self._store)
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self._jobs: list[Job] = []
        self._running: list[_RunningStep] = []
        self._declined: frozenset[int] = frozenset()
        self._worth_looking = True
        self._claiming = False
        self._nothing_to_claim = False  # If so, idle cores will stay idle.
        self._heartbeat = Heartbeat(store, self._claimant, self.threads, self._jobs.copy)

    def __enter__(self) -> Self:
        if not self._local:
            self._heartbeat.beat()
        for work in (self._begin, self._beat_now_and_then, self._record_now_and_then):
            self._spawn(work)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        with self._changed:
            self._changed.wait_for(lambda: not (self._running or self._claiming), _STOP_SECONDS)
        try:
            self._record()
            self._heartbeat.leave()
        except StoreError as error:
            logger.info(
                "Could not hand back this process's packs; their leases will end. %s", error
            )

    def wake(self) -> None:
        """Have a free thread look for packs."""
        with self._changed:
            self._drop_finished_jobs()
            self._worth_looking = True
            self._changed.notify_all()

    def drain(self, timeout: float | None = None) -> bool:
        """Work until there is nothing to claim or run. Return False if time ran out first."""
        self.wake()
        with self._changed:
            return self._changed.wait_for(self._drained, timeout)

    def stop(self) -> None:
        self._stopping.set()
        with self._changed:
            for job in self._jobs:
                job.abandon()
            self._changed.notify_all()

    def _drained(self) -> bool:
        return self._stopping.is_set() or not (self._jobs or self._claiming or self._worth_looking)

    def _spawn(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                with suppress(AbandonedError):
                    work()
            except Exception as error:
                self.failure = self.failure or error
                self.stop()

        threading.Thread(target=guarded, name="layersweep", daemon=True).start()

    def _beat_now_and_then(self) -> None:
        while not self._stopping.wait(self._heartbeat.pause):
            self._heartbeat.beat()
            self.caches.trim()
            # Messages may be lost, and the packs of a dead worker come back without one.
            self.wake()

    def _begin(self) -> None:
        kernels.warm_up(lambda: logger.info("Compiling the kernels. This happens once."))
        for _ in range(self.threads - 1 + (0 if self._local else _SPARE_THREADS)):
            self._spawn(self._work)
        self._work()

    def _work(self) -> None:
        while (running := self._next_step()) is not None:
            try:
                with self._dropping_on_error(running.job):
                    running.job.run(running.step, partial(self._cores_for, running))
            finally:
                self._end(running)
            del running  # An idle thread must not keep a dataset in memory.

    def _record_now_and_then(self) -> None:
        while not self._stopping.wait(RECORD_SECONDS):
            self._record()

    def _record(self) -> None:
        for job in self._jobs.copy():
            with self._dropping_on_error(job):
                job.record()

    @contextmanager
    def _dropping_on_error(self, job: Job) -> Iterator[None]:
        try:
            yield
        except AbandonedError:
            job.abandon()
        except NewerVersionError as error:
            job.abandon()
            self._decline(job.claim.sweep_id, error)
        except StoreError as error:
            if self._local:
                raise
            logger.error("Giving up a pack of sweep %d. %s", job.claim.sweep_id, error)
            job.abandon()

    def _next_step(self) -> _RunningStep | None:
        while True:
            with self._changed:
                if self._stopping.is_set():
                    return None
                free = len(self._running) < self.threads
                may_work = free or self._stuck()
                if may_work and (running := self._start_step()):
                    return running
                alone = any(job.claim.suspect for job in self._jobs)
                if not (may_work and self._worth_looking) or self._claiming or alone:
                    self._changed.wait()
                    continue
                self._claiming, self._worth_looking = True, False
                idle = not self._jobs
            self._claim(idle, starving_only=not free)

    def _stuck(self) -> bool:
        return time.monotonic() - self._running[-1].started > _STUCK_SECONDS

    def _start_step(self) -> _RunningStep | None:
        for job in self._jobs:
            with suppress(IndexError):
                self._running.append(_RunningStep(job, job.steps.popleft()))
                return self._running[-1]
        return None

    def _claim(self, idle: bool, starving_only: bool) -> None:
        """The store may be slow, so this runs without the lock, in one thread at a time."""
        job = None
        try:
            claim = claims.claim(
                self._store,
                self._claimant,
                idle=idle,
                starving_only=starving_only,
                declined=self._declined,
            )
            job = None if claim is None else self._start_job(claim)
        except LaterMethodError as error:
            self._decline(error.sweep_id, error)
        finally:
            with self._changed:
                self._claiming = False
                self._nothing_to_claim = job is None or job.claim.suspect
                if job is not None:
                    self._jobs.append(job)
                    self._worth_looking = True
                self._changed.notify_all()

    def _start_job(self, claim: claims.Claim) -> Job | None:
        try:
            cache = self.caches.get(claim.sweep_id, claim.revision)
        except NotFoundError:
            return None
        except NewerVersionError as error:
            self._decline(claim.sweep_id, error)
            return None
        return Job(self._store, claim, cache, self._on_round)

    def _decline(self, sweep_id: int, error: NewerVersionError) -> None:
        """Leave a sweep of a later version to the workers that can run it."""
        if self._local:
            raise error
        with self._changed:
            is_news = sweep_id not in self._declined
            self._declined |= {sweep_id}
            self._worth_looking = True
        if is_news:
            logger.warning("Leaving sweep %d to other workers. %s", sweep_id, error)
        reason = f"Worker {self.name} cannot run it. {error}"
        claims.decline(self._store, self._claimant, sweep_id, reason)

    def _end(self, running: _RunningStep) -> None:
        with self._changed:
            self._running.remove(running)
            self._worth_looking = True
            if not running.job.steps:
                self._drop_finished_jobs()
                self._changed.notify_all()

    def _drop_finished_jobs(self) -> None:
        if not self._stopping.is_set():
            busy = {running.job for running in self._running}
            self._jobs[:] = [job for job in self._jobs if job.steps or job in busy]

    def _cores_for(self, running: _RunningStep) -> int:
        """Cores that have no fit to start are lent to those still running, the oldest first."""
        if not self._nothing_to_claim:
            return 1
        steps = self._running.copy()
        each, extra = divmod(self.threads, len(steps))
        return max(1, each + (steps.index(running) < extra))

    def _wait_out_outage(self, error: StoreError) -> None:
        """Wait for the database to return and, unless this is a local run, for disk space."""
        if self._local:
            passing = isinstance(error, StoreUnreachableError) and not self._heartbeat.cut_off
        else:
            passing = isinstance(error, StoreUnreachableError | StoreFullError)
        if not passing:
            raise error
        self._heartbeat.warn(error)
        if self._stopping.wait(_RETRY_SECONDS):
            raise AbandonedError


def count_threads(threads: int | None) -> int:
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise InputError(f"--threads cannot be {threads}: give it 1 to {MAX_THREADS:,}.")
    return threads or available_cores()

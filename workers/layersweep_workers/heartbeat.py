"""A worker's heartbeat: it renews its own leases, and frees those of workers that have died."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence

from layersweep_workers.errors import StoreError
from layersweep_workers.job import Job
from layersweep_workers.store import Store, claims, monitoring

logger = logging.getLogger(__name__)

_BEAT_SECONDS = 0.5
_CHECKS_PER_LEASE = 5
_CUT_OFF_LEASES = 4
_WARNING_SECONDS = 30.0


class Heartbeat:
    """It goes by the wall clock, as only that one runs on while a machine sleeps."""

    def __init__(
        self,
        store: Store,
        claimant: claims.Claimant,
        threads: int,
        jobs: Callable[[], Sequence[Job]],
    ) -> None:
        self._store = store
        self._claimant = claimant
        self._threads = threads
        self._jobs = jobs
        self._lease = claimant.lease_seconds
        self._listed = claimant.sweep_id is None
        self._lock = threading.Lock()
        self._left = False
        self._heard_at = time.time()
        self._checked_at = self._returned_at = self._warned_at = -math.inf

    @property
    def pause(self) -> float:
        """Between beats. A beat is also how a cancel is noticed."""
        return min(_BEAT_SECONDS, self._lease / _CHECKS_PER_LEASE)

    @property
    def cut_off(self) -> bool:
        return time.time() - self._heard_at > _CUT_OFF_LEASES * self._lease

    def beat(self) -> None:
        try:
            with self._lock:
                if not self._left:
                    self._renew()
                    self._check_in_and_reap()
        except StoreError as error:
            self.warn(error)

    def leave(self) -> None:
        with self._lock:
            self._left = True
            if jobs := self._jobs():
                claims.release(self._store, [job.claim for job in jobs])
            if self._listed:
                monitoring.check_out(self._store, self._claimant)

    def warn(self, error: StoreError) -> None:
        if time.time() - self._warned_at > _WARNING_SECONDS:
            self._warned_at = time.time()
            logger.warning("%s Trying again.", error)

    def _renew(self) -> None:
        jobs = {job.claim: job for job in self._jobs()}
        if jobs:
            progress = {claim: job.cost_unrecorded for claim, job in jobs.items()}
            for lost in claims.renew(self._store, self._claimant, progress):
                jobs[lost].abandon()

    def _check_in_and_reap(self) -> None:
        if 0 <= time.time() - self._checked_at < self._lease / _CHECKS_PER_LEASE:
            return
        if self._listed:
            monitoring.check_in(self._store, self._claimant, self._threads)
        else:
            self._store.ping()
        self._checked_at = now = time.time()
        if now - self._heard_at > self._lease / 2:
            self._returned_at = now
        self._heard_at = now
        # After an outage all leases look expired, so their holders get time to renew them.
        settled = not 0 <= now - self._returned_at < self._lease / 2
        if settled and (reaped := claims.reap(self._store, self._claimant)):
            logger.warning("A worker went silent. Its %d packs are queued again.", reaped)

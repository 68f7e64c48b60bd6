"""What every backend offers. The commands, the routes and the pages are written against this."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

from layersweep.tables.inspection import Inspection
from layersweep_engine.formats import Record
from layersweep_workers.reports import (
    ACTIVE,
    FitReport,
    SweepPage,
    SweepReport,
    SweepState,
    SweepSummary,
    TrialPage,
    TrialQuery,
    TrialReport,
    Upload,
    WorkerReport,
)

if TYPE_CHECKING:
    from datetime import datetime

    from layersweep.tables import Source
    from layersweep_engine.networks.ensemble import Ensemble

Reference = int | str
"""A sweep's id, or `last`."""

EVERY_TRIAL = TrialQuery()
_LONGEST_POLL_SECONDS = 0.25
_CACHED_MODELS = 4


class Preview(Record):
    """What a sweep would do, were it started."""

    inspection: Inspection
    notes: list[str]
    architectures: list[str]
    cost: float
    """Rough seconds on one core."""


class Watcher:
    """Is told how a sweep is going, in the thread that waits for it. This one says nothing."""

    def note(self, text: str) -> None:
        """A sentence for the user, such as how the table was read."""

    def progress(self, sweep: SweepSummary) -> None:
        """Called several times a second."""


SILENT = Watcher()


class Backend(ABC):
    """Safe to call from several threads. `options` are fields of the spec, as values or as text."""

    def __init__(self) -> None:
        self._cached_model = lru_cache(_CACHED_MODELS)(self._model_as_of)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(
        self, sweep: Reference, timeout: float | None = None, watcher: Watcher = SILENT
    ) -> SweepReport:
        """Return the sweep when it has ended, or as it stands after `timeout` seconds."""
        started = time.monotonic()
        summary = self.get_summary(sweep)
        while summary.state in ACTIVE:
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                break
            watcher.progress(summary)
            time.sleep(min(0.02 + waited / 10, _LONGEST_POLL_SECONDS))
            summary = self.get_summary(summary.id)
        return self.get_sweep(summary.id)

    def load_model(self, sweep: Reference, pick: int | str = "best") -> Ensemble:
        """`pick` is `best`, `simplest`, or the id of a trial, which is then trained again."""
        summary = self.get_summary(sweep)
        return self._cached_model(summary.id, str(pick), summary.finished_at)

    def _model_as_of(self, sweep_id: int, pick: str, finished_at: datetime | None) -> Ensemble:
        """Extending a sweep changes its picks, so its end is part of the cache's key."""
        return self._fetch_model(sweep_id, pick)

    @abstractmethod
    def _fetch_model(self, sweep_id: int, pick: str) -> Ensemble: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def upload(self, table: Source) -> Upload:
        """Store a raw table, to inspect or sweep it many times without sending it again."""

    @abstractmethod
    def get_upload(self, upload_id: str) -> Upload: ...

    @abstractmethod
    def inspect(self, table: Source | Upload, **options: Any) -> Inspection:
        """How a table is read, column by column."""

    @abstractmethod
    def preview(self, table: Source | Upload, **options: Any) -> Preview: ...

    @abstractmethod
    def submit(
        self,
        table: Source | Upload,
        *,
        test: Source | Upload | None = None,
        key: str | None = None,
        **options: Any,
    ) -> SweepReport:
        """Queue a sweep. A second submit with the same `key` returns the first one's sweep."""

    @abstractmethod
    def run(
        self,
        table: Source | Upload,
        *,
        test: Source | Upload | None = None,
        watcher: Watcher = SILENT,
        **options: Any,
    ) -> SweepReport:
        """Sweep now. Ctrl-C cancels it, and raises `SweepInterrupted`."""

    @abstractmethod
    def requeue(self, sweep: Reference, add: Sequence[str] = ()) -> SweepReport:
        """Put an ended sweep back on the queue, with more architectures if given, and return."""

    @abstractmethod
    def resume(
        self, sweep: Reference, add: Sequence[str] = (), watcher: Watcher = SILENT
    ) -> SweepReport:
        """Go on with a sweep to its end, as `run` would. No finished fit is repeated."""

    @abstractmethod
    def cancel(self, sweep: Reference) -> SweepReport: ...

    @abstractmethod
    def delete(self, sweep: Reference) -> None: ...

    @abstractmethod
    def list_sweeps(
        self, state: SweepState | None = None, offset: int = 0, limit: int | None = None
    ) -> SweepPage:
        """The newest comes first."""

    @abstractmethod
    def get_summary(self, sweep: Reference) -> SweepSummary: ...

    @abstractmethod
    def get_sweep(self, sweep: Reference) -> SweepReport: ...

    @abstractmethod
    def list_trials(self, sweep: Reference, query: TrialQuery = EVERY_TRIAL) -> TrialPage: ...

    @abstractmethod
    def get_trial(self, sweep: Reference, trial: int) -> TrialReport: ...

    @abstractmethod
    def list_fits(self, sweep: Reference, trial: int) -> list[FitReport]: ...

    @abstractmethod
    def list_workers(self) -> list[WorkerReport]: ...

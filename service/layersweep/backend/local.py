"""The backend that talks to the database itself.

Reading tables and training need polars, NumPy and Numba. They are imported where they are used,
so that listing and showing sweeps stays quick.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol, cast

from layersweep.backend.base import EVERY_TRIAL, SILENT, Backend, Preview, Reference, Watcher
from layersweep.limits import MAX_KEY_CHARACTERS
from layersweep.options import parse_architectures, parse_reading
from layersweep.tables.inspection import Inspection
from layersweep.wording import COMPILING
from layersweep_engine import kernels
from layersweep_engine.errors import InputError
from layersweep_engine.spec import parse_spec
from layersweep_workers.reports import (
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
from layersweep_workers.store import Store, leaderboard, monitoring, queries, uploads

if TYPE_CHECKING:
    from layersweep.tables import Source, Table
    from layersweep_engine.networks.ensemble import Ensemble


class Dispatcher(Protocol):
    """Tells whoever trains that a sweep is waiting."""

    def announce(self, sweep_id: int) -> object: ...

    def ping(self) -> bool: ...


class LocalBackend(Backend):
    """Closing it closes the store. `threads` bounds the training that it does itself."""

    def __init__(
        self, store: Store, dispatcher: Dispatcher | None = None, threads: int | None = None
    ) -> None:
        super().__init__()
        self.store, self.dispatcher, self.threads = store, dispatcher, threads

    def close(self) -> None:
        self.store.close()

    def upload(self, table: Source) -> Upload:
        from layersweep.backend.sources import open_as_file

        with open_as_file(table) as (name, file):
            return uploads.put_upload(self.store, name, cast(BinaryIO, file))

    def get_upload(self, upload_id: str) -> Upload:
        return uploads.get_upload(self.store, upload_id)

    def inspect(self, table: Source | Upload, **options: Any) -> Inspection:
        from layersweep.backend import reading

        return reading.inspect(self.store, table, parse_reading(options))

    def inspect_leniently(self, table: Source | Upload, **options: Any) -> Inspection:
        """The columns of a table that is refused for its cells, so that each can be settled."""
        from layersweep.backend import reading

        return reading.inspect(self.store, table, parse_reading(options), lenient=True)

    def preview(self, table: Source | Upload, **options: Any) -> Preview:
        from layersweep.backend import reading

        return reading.preview(self.store, table, parse_spec(options))

    def submit(
        self,
        table: Source | Upload,
        *,
        test: Source | Upload | None = None,
        key: str | None = None,
        **options: Any,
    ) -> SweepReport:
        from layersweep.backend import reading
        from layersweep_workers import sweeps

        if key and len(key) > MAX_KEY_CHARACTERS:
            raise InputError(f"A key has at most {MAX_KEY_CHARACTERS} characters. Shorten it.")
        submission = reading.prepare(self.store, table, parse_spec(options), test, key)
        return self._announce(sweeps.submit(self.store, submission))

    def run(
        self,
        table: Source | Upload | Table,
        *,
        test: Source | Upload | None = None,
        watcher: Watcher = SILENT,
        **options: Any,
    ) -> SweepReport:
        from layersweep.backend import reading
        from layersweep_workers import local

        submission = reading.prepare(self.store, table, parse_spec(options), test)
        for note in submission.notes:
            watcher.note(note)
        kernels.warm_up(lambda: watcher.note(COMPILING))
        return local.run(self.store, submission, self.threads, watcher.progress)

    def requeue(self, sweep: Reference, add: Sequence[str] = ()) -> SweepReport:
        from layersweep_workers import sweeps

        sweep_id = self._find(sweep)
        sweeps.resume(self.store, sweep_id, parse_architectures(add))
        return self._announce(sweep_id)

    def resume(
        self, sweep: Reference, add: Sequence[str] = (), watcher: Watcher = SILENT
    ) -> SweepReport:
        from layersweep_workers import local

        sweep_id, add = self._find(sweep), parse_architectures(add)
        kernels.warm_up(lambda: watcher.note(COMPILING))
        return local.resume(self.store, sweep_id, add, self.threads, watcher.progress)

    def cancel(self, sweep: Reference) -> SweepReport:
        from layersweep_workers import sweeps

        sweep_id = self._find(sweep)
        sweeps.cancel(self.store, sweep_id)
        return queries.get_sweep(self.store, sweep_id)

    def delete(self, sweep: Reference) -> None:
        from layersweep_workers import sweeps

        sweeps.delete(self.store, self._find(sweep))

    def list_sweeps(
        self, state: SweepState | None = None, offset: int = 0, limit: int | None = None
    ) -> SweepPage:
        return queries.list_sweeps(self.store, state, offset, limit)

    def get_summary(self, sweep: Reference) -> SweepSummary:
        return queries.get_summary(self.store, self._find(sweep))

    def get_sweep(self, sweep: Reference) -> SweepReport:
        return queries.get_sweep(self.store, self._find(sweep))

    def list_trials(self, sweep: Reference, query: TrialQuery = EVERY_TRIAL) -> TrialPage:
        return leaderboard.list_trials(self.store, self._find(sweep), query)

    def get_trial(self, sweep: Reference, trial: int) -> TrialReport:
        return leaderboard.get_trial(self.store, self._find(sweep), trial)

    def list_fits(self, sweep: Reference, trial: int) -> list[FitReport]:
        return leaderboard.list_fits(self.store, self._find(sweep), trial)

    def list_workers(self) -> list[WorkerReport]:
        return monitoring.list_workers(self.store)

    def _fetch_model(self, sweep_id: int, pick: str) -> Ensemble:
        from layersweep_workers import sweeps

        return sweeps.load_model(self.store, sweep_id, pick, self.threads)

    def _find(self, sweep: Reference) -> int:
        return queries.find_sweep(self.store, sweep)

    def _announce(self, sweep_id: int) -> SweepReport:
        if self.dispatcher:
            self.dispatcher.announce(sweep_id)
        return queries.get_sweep(self.store, sweep_id)

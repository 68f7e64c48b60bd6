"""The backend that sends every call to a running service."""

from __future__ import annotations

import os
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import TypeAdapter

from layersweep.backend.base import EVERY_TRIAL, SILENT, Backend, Preview, Reference, Watcher
from layersweep.backend.sources import open_as_file
from layersweep.backend.transport import Transport
from layersweep.options import parse_architectures, parse_reading
from layersweep.tables.inspection import Inspection
from layersweep_engine.errors import InputError
from layersweep_engine.spec import parse_spec
from layersweep_workers.errors import SweepInterrupted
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

if TYPE_CHECKING:
    from layersweep.tables import Source
    from layersweep_engine.networks.ensemble import Ensemble


class RemoteBackend(Backend):
    """Its address and token are by default LAYERSWEEP_SERVER and LAYERSWEEP_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        super().__init__()
        url = url or os.environ.get("LAYERSWEEP_SERVER")
        if not url:
            raise InputError("Give the service's address, or set LAYERSWEEP_SERVER to it.")
        self._transport = Transport(url, token or os.environ.get("LAYERSWEEP_TOKEN", ""))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._transport.url!r})"

    def close(self) -> None:
        self._transport.close()

    def upload(self, table: Source) -> Upload:
        with open_as_file(table) as (name, file):
            form = {"files": {"file": ("table", file)}, "params": {"name": name}}
            return Upload.model_validate_json(self._post("/uploads", **form))

    def get_upload(self, upload_id: str) -> Upload:
        return Upload.model_validate_json(self._get(f"/uploads/{_segment(upload_id)}"))

    def inspect(self, table: Source | Upload, **options: Any) -> Inspection:
        spec = parse_reading(options).model_dump(mode="json", exclude_unset=True)
        body = {"upload": self._stored(table), "spec": spec}
        return Inspection.model_validate_json(self._post("/inspections", json=body))

    def preview(self, table: Source | Upload, **options: Any) -> Preview:
        return Preview.model_validate_json(self._post("/previews", json=self._body(table, options)))

    def submit(
        self,
        table: Source | Upload,
        *,
        test: Source | Upload | None = None,
        key: str | None = None,
        **options: Any,
    ) -> SweepReport:
        body = self._body(table, options)
        body["test"] = None if test is None else self._stored(test)
        body["key"] = key or secrets.token_urlsafe()  # So that a retry makes no second sweep.
        return SweepReport.model_validate_json(self._post("/sweeps", json=body))

    def run(
        self,
        table: Source | Upload,
        *,
        test: Source | Upload | None = None,
        watcher: Watcher = SILENT,
        **options: Any,
    ) -> SweepReport:
        sweep = self.submit(table, test=test, **options)
        for note in sweep.notes:
            watcher.note(note)
        return self._wait_or_cancel(sweep.id, watcher)

    def requeue(self, sweep: Reference, add: Sequence[str] = ()) -> SweepReport:
        body = {"arch": parse_architectures(add)}
        return SweepReport.model_validate_json(self._post(f"{_path(sweep)}/resume", json=body))

    def resume(
        self, sweep: Reference, add: Sequence[str] = (), watcher: Watcher = SILENT
    ) -> SweepReport:
        return self._wait_or_cancel(self.requeue(sweep, add).id, watcher)

    def cancel(self, sweep: Reference) -> SweepReport:
        return SweepReport.model_validate_json(self._post(f"{_path(sweep)}/cancel"))

    def delete(self, sweep: Reference) -> None:
        # A retry of "delete the last" would take the one before it too.
        self._transport.request("DELETE", _path(self.get_summary(sweep).id))

    def list_sweeps(
        self, state: SweepState | None = None, offset: int = 0, limit: int | None = None
    ) -> SweepPage:
        content = self._get("/sweeps", state=state, offset=offset, limit=limit)
        return SweepPage.model_validate_json(content)

    def get_summary(self, sweep: Reference) -> SweepSummary:
        return SweepSummary.model_validate_json(self._get(f"{_path(sweep)}/summary"))

    def get_sweep(self, sweep: Reference) -> SweepReport:
        return SweepReport.model_validate_json(self._get(_path(sweep)))

    def list_trials(self, sweep: Reference, query: TrialQuery = EVERY_TRIAL) -> TrialPage:
        content = self._get(f"{_path(sweep)}/trials", **query.model_dump())
        return TrialPage.model_validate_json(content)

    def get_trial(self, sweep: Reference, trial: int) -> TrialReport:
        return TrialReport.model_validate_json(self._get(f"{_path(sweep)}/trials/{trial}"))

    def list_fits(self, sweep: Reference, trial: int) -> list[FitReport]:
        content = self._get(f"{_path(sweep)}/trials/{trial}/fits")
        return TypeAdapter(list[FitReport]).validate_json(content)

    def list_workers(self) -> list[WorkerReport]:
        return TypeAdapter(list[WorkerReport]).validate_json(self._get("/workers"))

    def _fetch_model(self, sweep_id: int, pick: str) -> Ensemble:
        from layersweep_engine.networks.ensemble import Ensemble

        return Ensemble.from_bytes(self._get(f"{_path(sweep_id)}/model", pick=pick))

    def _wait_or_cancel(self, sweep_id: int, watcher: Watcher) -> SweepReport:
        try:
            return self.wait(sweep_id, watcher=watcher)
        except KeyboardInterrupt:
            self._transport.request("POST", f"{_path(sweep_id)}/cancel", patient=False)
            raise SweepInterrupted(sweep_id) from None

    def _body(self, table: Source | Upload, options: dict[str, Any]) -> dict[str, Any]:
        """A bad option is refused before the table is sent."""
        spec = parse_spec(options).model_dump(mode="json", exclude_unset=True)
        return {"spec": spec, "upload": self._stored(table)}

    def _stored(self, table: Source | Upload) -> str:
        return (table if isinstance(table, Upload) else self.upload(table)).id

    def _get(self, path: str, **query: Any) -> bytes:
        given = {name: value for name, value in query.items() if value is not None}
        return self._transport.request("GET", path, params=given)

    def _post(self, path: str, **details: Any) -> bytes:
        return self._transport.request("POST", path, **details)


def _path(sweep: Reference) -> str:
    return f"/sweeps/{_segment(str(sweep))}"


def _segment(text: str) -> str:
    """Whatever was typed stays one part of the path."""
    return quote(text.replace("/", " "), safe="").replace(".", "%2E") or "%20"

"""Routes that submit, follow and steer sweeps, and list their trials."""

import io
from collections.abc import AsyncIterator
from typing import Annotated

import anyio
from fastapi import Depends, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from pydantic import Field

from layersweep import tables
from layersweep.http.routing import (
    ClientInput,
    Local,
    SweepId,
    TrialId,
    answers_with,
    download,
    guarded_router,
)
from layersweep.http.uploads import PreviewRequest, UploadId
from layersweep.presenting.trial_table import trial_table
from layersweep_workers.errors import NotFoundError, StoreError
from layersweep_workers.reports import (
    ACTIVE,
    MAX_ID,
    FitReport,
    SweepPage,
    SweepReport,
    SweepState,
    SweepSummary,
    TrialPage,
    TrialQuery,
    TrialReport,
)

_EVENT_SECONDS = 0.5

router = guarded_router("sweeps")


class SweepRequest(PreviewRequest):
    test: UploadId | None = None
    key: str | None = Field(
        default=None, description="A second request with this key returns the first one's sweep."
    )


class TrialFilter(TrialQuery, ClientInput):
    pass


class ResumeRequest(ClientInput):
    arch: list[str] = Field(default=[], description="Architectures to add, like 64x32.")


@router.post("/sweeps", status_code=201)
def submit_sweep(
    backend: Local,
    body: SweepRequest,
    idempotency_key: Annotated[str | None, Header(description="Does what `key` does.")] = None,
) -> SweepReport:
    """Queue a sweep of an upload."""
    return backend.submit(
        backend.get_upload(body.upload),
        test=backend.get_upload(body.test) if body.test else None,
        key=body.key or idempotency_key,
        **body.spec.model_dump(exclude_unset=True),
    )


@router.get("/sweeps")
def list_sweeps(
    backend: Local,
    state: SweepState | None = None,
    offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0,
    limit: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
) -> SweepPage:
    """The sweeps, newest first."""
    return backend.list_sweeps(state, offset, limit)


@router.get("/sweeps/{sweep}")
def get_sweep(backend: Local, sweep: SweepId) -> SweepReport:
    """A sweep with its spec and, once it is done, its findings."""
    return backend.get_sweep(sweep)


@router.get("/sweeps/{sweep}/summary")
def get_summary(backend: Local, sweep: SweepId) -> SweepSummary:
    """Its state and progress. Cheap enough to poll."""
    return backend.get_summary(sweep)


@router.get("/sweeps/{sweep}/events", response_class=EventSourceResponse)
async def follow_sweep(
    backend: Local, summary: Annotated[SweepSummary, Depends(get_summary)]
) -> AsyncIterator[SweepSummary]:
    """Its summary as server-sent events, twice a second until it has ended."""
    yield summary
    while summary.state in ACTIVE:
        await anyio.sleep(_EVENT_SECONDS)
        try:
            summary = await run_in_threadpool(backend.get_summary, summary.id)
        except (NotFoundError, StoreError):
            return  # The status line has gone. A client that asks again is told why.
        yield summary


@router.post("/sweeps/{sweep}/cancel")
def cancel_sweep(backend: Local, sweep: SweepId) -> SweepReport:
    """Stop it, keeping its finished fits."""
    return backend.cancel(sweep)


@router.post("/sweeps/{sweep}/resume")
def resume_sweep(backend: Local, sweep: SweepId, body: ResumeRequest | None = None) -> SweepReport:
    """Queue it again, with more architectures if given. No finished fit is repeated."""
    return backend.requeue(sweep, body.arch if body else ())


@router.delete("/sweeps/{sweep}", status_code=204)
def delete_sweep(backend: Local, sweep: SweepId) -> None:
    """Remove it with its models, and its data unless another sweep shares that."""
    backend.delete(sweep)


@router.get("/sweeps/{sweep}/trials")
def list_trials(
    backend: Local, sweep: SweepId, query: Annotated[TrialFilter, Query()]
) -> TrialPage:
    """Its trials, filtered, sorted and paged. By default all of them, best first."""
    return backend.list_trials(sweep, query)


@router.get("/sweeps/{sweep}/trials.csv", **answers_with("text/csv"))
def download_trials(
    backend: Local, sweep: SweepId, query: Annotated[TrialFilter, Query()]
) -> Response:
    """The same trials as a CSV file."""
    sweep_id = backend.get_summary(sweep).id
    file = io.BytesIO()
    tables.write_csv(trial_table(backend.list_trials(sweep_id, query).trials), file)
    headers = download(f"sweep-{sweep_id}-trials.csv")
    return Response(file.getvalue(), headers=headers, media_type="text/csv")


@router.get("/sweeps/{sweep}/trials/{trial}")
def get_trial(backend: Local, sweep: SweepId, trial: TrialId) -> TrialReport:
    """One trial."""
    return backend.get_trial(sweep, trial)


@router.get("/sweeps/{sweep}/trials/{trial}/fits")
def list_fits(backend: Local, sweep: SweepId, trial: TrialId) -> list[FitReport]:
    """A trial's fits, with their learning curves."""
    return backend.list_fits(sweep, trial)

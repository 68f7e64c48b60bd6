"""Reading sweeps."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, case, exists, func, select

from layersweep_engine.errors import NewerVersionError
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.environment import lease_seconds
from layersweep_workers.errors import NotFoundError, no_such_sweep
from layersweep_workers.reports import (
    ACTIVE,
    MAX_ID,
    SweepPage,
    SweepReport,
    SweepState,
    SweepSummary,
    TrialReport,
)
from layersweep_workers.store import leaderboard
from layersweep_workers.store.columns import Now
from layersweep_workers.store.database import reads
from layersweep_workers.store.schema import HELD, datasets, packs, sweep_details, sweeps

_NEARLY_DONE = 0.99  # Concluding comes after the last fit.
_ORPHANED = "The process that ran it is gone. Resume it to go on."


@reads
def find_sweep(connection: Connection, reference: str | int) -> int:
    """The id that a user means by `last`, or by a number."""
    if reference == "last":
        last: int | None = connection.scalar(select(func.max(sweeps.c.id)))
        if last is None:
            raise NotFoundError("There are no sweeps yet. Start one with `layersweep run`.")
        return last
    text = str(reference)
    number = int(text) if text.isdecimal() and len(text) <= len(str(MAX_ID)) else 0
    if number > MAX_ID or not connection.scalar(select(exists().where(sweeps.c.id == number))):
        raise no_such_sweep(int(text) if number else reference)
    return number


@reads
def get_summary(connection: Connection, sweep_id: int) -> SweepSummary:
    row = _one(connection, _summaries(), sweep_id)
    return SweepSummary.model_validate(_summary_fields(connection, row))


@reads
def get_sweep(connection: Connection, sweep_id: int) -> SweepReport:
    detailed = (
        _summaries()
        .add_columns(sweep_details, datasets.c.schema.label("dataset_schema"))
        .join_from(sweeps, sweep_details)
        .join(datasets, datasets.c.hash == sweeps.c.dataset)
    )
    return SweepReport.model_validate(
        _summary_fields(connection, _one(connection, detailed, sweep_id))
    )


@reads
def list_sweeps(
    connection: Connection,
    state: SweepState | None = None,
    offset: int = 0,
    limit: int | None = None,
) -> SweepPage:
    """Newest first."""
    which = [] if state is None else [apparent_state() == state]
    total = connection.scalar(select(func.count()).select_from(sweeps).where(*which))
    newest_first = _summaries().where(*which).order_by(sweeps.c.id.desc())
    page = newest_first.offset(min(offset, MAX_ID)).limit(min(limit or MAX_ID, MAX_ID))
    rows = connection.execute(page).all()
    return SweepPage.model_validate(
        {"total": total, "sweeps": [_summary_fields(connection, row) for row in rows]}
    )


@reads
def has_ended(connection: Connection, sweep_id: int) -> bool:
    """For the process that runs a local sweep, which knows that it is not gone."""
    return _one(connection, select(sweeps.c.state), sweep_id).state not in ACTIVE


def apparent_state() -> ColumnElement[str]:
    """A local run that is killed cannot say so, and no worker will go on with it."""
    leased = exists().where(packs.c.sweep_id == sweeps.c.id, HELD, packs.c.expires > Now())
    leased = leased.correlate(sweeps)
    silent = sweeps.c.touched < Now() - lease_seconds()
    orphaned = sweeps.c.local & sweeps.c.state.in_(ACTIVE) & silent & ~leased
    return case((orphaned, "cancelled"), else_=sweeps.c.state)


def _summaries() -> Select[*tuple[Any, ...]]:
    unrecorded = select(func.sum(packs.c.cost_unrecorded)).where(
        packs.c.sweep_id == sweeps.c.id, HELD
    )
    return select(
        sweeps,
        apparent_state().label("apparent_state"),
        unrecorded.scalar_subquery().label("cost_unrecorded"),
        Now().label("now"),
    )


def _one(
    connection: Connection, query: Select[*tuple[Any, ...]], sweep_id: int
) -> Row[*tuple[Any, ...]]:
    row = connection.execute(query.where(sweeps.c.id == sweep_id)).one_or_none()
    if row is None:
        raise no_such_sweep(sweep_id)
    return row


def _summary_fields(connection: Connection, row: Row[*tuple[Any, ...]]) -> Mapping[str, Any]:
    orphaned = row.apparent_state != row.state
    finished_at = row.touched if orphaned else row.finished_at
    share = (row.cost_done + (row.cost_unrecorded or 0)) / (row.cost_total or 1)
    picks = _picks(connection, row)
    estimate = {"value": row.estimate, "low": row.estimate_low, "high": row.estimate_high}
    return row._asdict() | {
        "state": row.apparent_state,
        "reason": _ORPHANED if orphaned else row.reason,
        "finished_at": finished_at,
        "seconds": round((finished_at or row.now) - row.created_at, 3),
        "progress": 1.0 if row.state == "done" else min(share, _NEARLY_DONE),
        "best": picks.get(row.best_trial),
        "simplest": picks.get(row.simplest_trial),
        "estimate": estimate if picks else None,
    }


def _picks(connection: Connection, row: Row[*tuple[Any, ...]]) -> dict[int, TrialReport]:
    """A sweep that only a later version can read is still listed, without them."""
    if row.best_trial is not None and row.metric in METRICS:
        with suppress(NewerVersionError):
            return leaderboard.read_trials(connection, row.id, [row.best_trial, row.simplest_trial])
    return {}

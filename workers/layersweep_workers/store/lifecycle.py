"""Creating, cancelling, resuming and deleting sweeps."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, exists, insert, select, update

from layersweep_engine.data.schema import Schema
from layersweep_engine.spec import Spec
from layersweep_engine.versions import METHOD
from layersweep_workers.errors import ConflictError, no_such_sweep
from layersweep_workers.reports import ACTIVE
from layersweep_workers.store import files, history, rounds, uploads
from layersweep_workers.store.claims import lock_sweep, requeue
from layersweep_workers.store.columns import Now
from layersweep_workers.store.database import writes
from layersweep_workers.store.schema import (
    HELD,
    datasets,
    fits,
    packs,
    sweep_details,
    sweeps,
    trials,
)


@dataclass(frozen=True)
class NewSweep:
    key: str
    revision: str
    local: bool
    spec: Spec
    schema: Schema
    rows: int
    dataset: files.File
    test: files.File | None
    source: str | None
    notes: Sequence[str]
    inspection: Mapping[str, Any] | None
    uploads: Sequence[str]
    versions: Mapping[str, str]

    @property
    def inputs(self) -> history.SweepInputs:
        test = self.test.hash if self.test else None
        return history.SweepInputs(self.spec, self.dataset.hash, test, METHOD)


class Extension(NamedTuple):
    before: Spec
    after: Spec


@writes
def create(connection: Connection, new: NewSweep, plan: rounds.PackedRound) -> int:
    """Store a sweep with its first round, unless its key has been used for the same sweep."""
    earlier = connection.scalar(select(sweeps.c.id).where(sweeps.c.key == new.key))
    if earlier is not None:
        if _as_submitted(history.read_inputs(connection, earlier)) != _as_submitted(new.inputs):
            raise ConflictError(f"That key belongs to sweep {earlier}, which is another sweep.")
        return int(earlier)

    now = connection.execute(select(Now())).scalar_one()
    for file in filter(None, (new.dataset, new.test)):
        _put_dataset(connection, file, new.schema)
    row = {
        "key": new.key,
        "method": METHOD,
        "revision": new.revision,
        "name": new.spec.name,
        "source": new.source,
        "state": "queued",
        "local": new.local,
        "dataset": new.dataset.hash,
        "test_dataset": new.inputs.test_dataset,
        "task": new.schema.task,
        "targets": new.schema.targets,
        "rows": new.rows,
        "features": len(new.schema.features),
        "metric": new.spec.metric,
        "created_at": now,
        "touched": now,
    }
    sweep_id: int = connection.execute(insert(sweeps).returning(sweeps.c.id), row).scalar_one()
    details = {
        "sweep_id": sweep_id,
        "spec": new.spec,
        "notes": list(new.notes),
        "versions": new.versions,
        "inspection": new.inspection,
    }
    connection.execute(insert(sweep_details), details)
    for upload_id in set(new.uploads):
        uploads.attach(connection, sweep_id, upload_id)
    rounds.add_round(connection, sweep_id, plan)
    return sweep_id


@writes
def cancel(connection: Connection, sweep_id: int) -> None:
    if _lock(connection, sweep_id).state in ACTIVE:
        connection.execute(requeue().where(packs.c.sweep_id == sweep_id, HELD))
        end(connection, sweep_id, state="cancelled", reason=None)


@writes
def give_up(connection: Connection, sweep_id: int) -> None:
    """A local run is stopping. Its sweep is cancelled, unless someone else will go on with it."""
    sweep = lock_sweep(connection, sweep_id)
    attended = connection.scalar(select(exists().where(packs.c.sweep_id == sweep_id, HELD)))
    if sweep is not None and sweep.state in ACTIVE and sweep.local and not attended:
        end(connection, sweep_id, state="cancelled", reason="It was interrupted.")


@writes
def resume(
    connection: Connection, sweep_id: int, local: bool, extension: Extension | None = None
) -> None:
    sweep = _lock(connection, sweep_id)
    spec = history.read_inputs(connection, sweep_id).spec
    if extension is not None:
        _extend(connection, sweep, spec, extension)
    elif sweep.state == "done":
        return
    if sweep.state in ACTIVE and not sweep.local:
        return  # It belongs to the workers, and their leases stand.

    # If a local process still holds a claim, losing it is harmless, so none is waited for.
    connection.execute(requeue().where(packs.c.sweep_id == sweep_id).values(deaths=0))
    if sweep.state == "failed":
        _retry_failed_fits(connection, sweep_id)
    left = connection.scalars(select(packs.c.fits).where(packs.c.sweep_id == sweep_id)).all()
    if not left:
        rounds.queue_packs(connection, sweep_id, [{}])
    unfinished = {fit.trial for pack in left for fit in rounds.decode_pack(pack)}
    rounds.revive_trials(connection, sweep_id, unfinished)
    connection.execute(
        update(sweeps)
        .where(sweeps.c.id == sweep_id)
        .values(
            state="queued",
            reason=None,
            finished_at=None,
            local=local,
            revision=secrets.token_hex(16),
            touched=Now(),
        )
    )


@writes
def remove(connection: Connection, sweep_id: int) -> None:
    _lock(connection, sweep_id)
    uploads.detach(connection, sweep_id)
    connection.execute(delete(sweeps).where(sweeps.c.id == sweep_id))
    files.drop_unused(connection)


def end(connection: Connection, sweep_id: int, **outcome: object) -> None:
    rounds.stop_trials(connection, sweep_id)
    now = connection.execute(select(Now())).scalar_one()
    connection.execute(
        update(sweeps).where(sweeps.c.id == sweep_id), {"finished_at": now, **outcome}
    )


def _lock(connection: Connection, sweep_id: int) -> Row[*tuple[Any, ...]]:
    sweep = lock_sweep(connection, sweep_id)
    if sweep is None:
        raise no_such_sweep(sweep_id)
    return sweep


def _as_submitted(inputs: history.SweepInputs) -> object:
    return inputs.dataset, inputs.test_dataset, inputs.spec.model_dump(exclude={"added"})


def _put_dataset(connection: Connection, file: files.File, schema: Schema) -> None:
    if connection.scalar(select(datasets.c.hash).where(datasets.c.hash == file.hash)) is None:
        files.put(connection, file)
        row = {"hash": file.hash, "schema": schema.model_dump(mode="json")}
        connection.execute(insert(datasets), row)


def _extend(
    connection: Connection, sweep: Row[*tuple[Any, ...]], stored: Spec, extension: Extension
) -> None:
    if stored == extension.after:
        return
    if stored != extension.before or sweep.state != "done":
        raise ConflictError(
            f"Sweep {sweep.id} is not done, so it cannot be extended. Wait for it, or resume it."
        )
    details = sweep_details.c.sweep_id == sweep.id
    connection.execute(update(sweep_details).where(details), {"spec": extension.after})


def _retry_failed_fits(connection: Connection, sweep_id: int) -> None:
    failed = history.read_results(connection, sweep_id, fits.c.state == "failed")
    if not failed:
        return
    connection.execute(delete(fits).where(fits.c.sweep_id == sweep_id, fits.c.state == "failed"))
    connection.execute(
        update(trials)
        .where(trials.c.sweep_id == sweep_id, trials.c.state == "failed")
        .values(state="running", reason=None)
    )
    connection.execute(
        update(sweeps).where(sweeps.c.id == sweep_id).values(fits=sweeps.c.fits - len(failed))
    )
    rounds.queue_packs(connection, sweep_id, [{result.fit: 0.0} for result in failed])

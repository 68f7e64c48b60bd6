"""The roll of live workers, and counts for monitoring."""

import os
import socket
from collections import defaultdict
from typing import get_args

from sqlalchemy import Connection, delete, func, insert, select, update

from layersweep_workers.reports import ACTIVE, Counts, RunningPack, SweepState, WorkerReport
from layersweep_workers.store.claims import Claimant
from layersweep_workers.store.columns import Now
from layersweep_workers.store.database import reads, writes
from layersweep_workers.store.queries import apparent_state
from layersweep_workers.store.schema import HELD, QUEUED, packs, sweeps, trials, workers

_ALIVE = workers.c.expires > Now()


@writes
def check_in(connection: Connection, worker: Claimant, threads: int) -> None:
    lease = {"expires": Now() + worker.lease_seconds}
    renewed = update(workers).where(workers.c.name == worker.name).values(lease)
    if connection.execute(renewed).rowcount:
        return
    gone = select(workers.c.name).where(~_ALIVE).with_for_update(skip_locked=True)
    connection.execute(delete(workers).where(workers.c.name.in_(gone)))
    row = {
        "name": worker.name,
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "threads": threads,
        "started_at": connection.scalar(select(Now())),
    }
    connection.execute(insert(workers).values(row | lease))


@writes
def check_out(connection: Connection, worker: Claimant) -> None:
    connection.execute(delete(workers).where(workers.c.name == worker.name))


@reads
def count_workers(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(_ALIVE)).scalar_one()


@reads
def list_workers(connection: Connection) -> list[WorkerReport]:
    held = select(packs.c.worker, packs.c.sweep_id, packs.c.fits, Now() - packs.c.claimed).where(
        HELD
    )
    running = defaultdict(list)
    for worker, sweep_id, fits, seconds in connection.execute(held).all():
        numbers = {trial for trial, *_ in fits}  # The rest may be of a later method.
        names = select(trials.c.architecture).where(
            trials.c.sweep_id == sweep_id, trials.c.number.in_(numbers)
        )
        architectures = sorted(set(connection.scalars(names)))
        running[worker].append(
            RunningPack(
                sweep=sweep_id, architectures=architectures, fits=len(fits), seconds=seconds
            )
        )
    rows = connection.execute(select(workers).where(_ALIVE).order_by(workers.c.started_at))
    return [
        WorkerReport.model_validate(row._asdict() | {"packs": running[row.name]}) for row in rows
    ]


@reads
def count(connection: Connection) -> Counts:
    each = select(apparent_state().label("state"), sweeps.c.trials, sweeps.c.fits).subquery()
    totals = func.count(), func.sum(each.c.trials), func.sum(each.c.fits)
    by_state = connection.execute(select(each.c.state, *totals).group_by(each.c.state)).all()
    live_packs = select(func.count().filter(QUEUED), func.count().filter(HELD))
    queued, running = connection.execute(
        live_packs.join_from(packs, sweeps).where(apparent_state().in_(ACTIVE))
    ).one()
    threads = connection.scalars(select(workers.c.threads).where(_ALIVE)).all()
    return Counts(
        sweeps=dict.fromkeys(get_args(SweepState), 0) | {row[0]: row[1] for row in by_state},
        trials=sum(row[2] for row in by_state),
        fits=sum(row[3] for row in by_state),
        queued_packs=queued,
        running_packs=running,
        workers=len(threads),
        worker_threads=sum(threads),
    )

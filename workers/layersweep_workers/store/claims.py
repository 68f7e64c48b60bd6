"""Claims and leases: who may work on a pack, and for how long.

A claim is a random token on the pack's row. Every later change is guarded by that token, so a
worker that lost its lease can do no harm. A sweep is always locked before its packs.
"""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Update,
    bindparam,
    case,
    exists,
    func,
    select,
    update,
)

from layersweep_engine.trials.records import Fit
from layersweep_engine.versions import METHOD
from layersweep_workers.errors import check_method
from layersweep_workers.reports import ACTIVE
from layersweep_workers.store.columns import Now
from layersweep_workers.store.database import Store, reads, writes
from layersweep_workers.store.rounds import decode_pack, encode_pack, queue_packs, start_afresh
from layersweep_workers.store.schema import HELD, QUEUED, packs, sweeps

SUSPECT_DEATHS = 2
"""From this many, a pack runs alone in its worker, so that a further death is surely its own."""
MAX_DEATHS = 4
_YOUNG_SECONDS = 30.0

_LOCK = select(sweeps).where(sweeps.c.id == bindparam("sweep_id")).with_for_update(key_share=True)
_OF_SWEEP = packs.c.sweep_id == sweeps.c.id
_RUNNING_PACKS = select(func.count()).where(_OF_SWEEP, HELD).scalar_subquery()
_AGE = case(
    (sweeps.c.worked_seconds < _YOUNG_SECONDS, sweeps.c.worked_seconds), else_=_YOUNG_SECONDS
)


@dataclass(frozen=True)
class Claimant:
    name: str
    lease_seconds: float
    sweep_id: int | None = None
    """The one sweep of a local run. A worker takes any sweep that is not local."""

    @property
    def scope(self) -> ColumnElement[bool]:
        return ~sweeps.c.local if self.sweep_id is None else sweeps.c.id == self.sweep_id


@dataclass(frozen=True, eq=False)
class Claim:
    pack_id: int
    token: str
    worker: str
    fits: dict[Fit, float]
    deaths: int
    sweep_id: int
    revision: str
    round: int
    trials: int
    local: bool

    @property
    def suspect(self) -> bool:
        return self.deaths >= SUSPECT_DEATHS

    @property
    def guard(self) -> ColumnElement[bool]:
        """Matches the pack only while this claim holds."""
        return (packs.c.id == self.pack_id) & (packs.c.token == self.token)


def claim(
    store: Store,
    claimant: Claimant,
    *,
    idle: bool = True,
    starving_only: bool = False,
    declined: Collection[int] = (),
) -> Claim | None:
    """Take the next pack of the sweep that is getting least, other than those `declined`.

    Only an `idle` claimant gets a suspect pack; any other gets nothing, and so runs dry.
    `starving_only` passes over every sweep that has a pack running.
    """
    while (sweep_id := _next_sweep(store, claimant, starving_only, declined)) is not None:
        try:
            return _take(store, claimant, sweep_id, idle)
        except _TakenError:
            continue
    return None


@writes
def decline(connection: Connection, claimant: Claimant, sweep_id: int, reason: str) -> None:
    """Hand back any packs of a sweep that the claimant cannot run, and say why if it now waits."""
    lock_sweep(connection, sweep_id)
    connection.execute(
        requeue().where(packs.c.sweep_id == sweep_id, packs.c.worker == claimant.name)
    )
    unattended = sweeps.c.state.in_(ACTIVE) & ~exists().where(_OF_SWEEP, HELD)
    waiting = update(sweeps).where(sweeps.c.id == sweep_id, unattended)
    connection.execute(waiting.values(state="queued", reason=reason))


@writes
def renew(
    connection: Connection, claimant: Claimant, progress: Mapping[Claim, float]
) -> list[Claim]:
    """Extend leases, noting the cost done but not yet recorded. Return the claims that are lost."""
    lost = []
    for held, cost in progress.items():
        lease = {"expires": Now() + claimant.lease_seconds, "cost_unrecorded": cost}
        if not connection.execute(update(packs).where(held.guard).values(lease)).rowcount:
            lost.append(held)
    return lost


@writes
def release(connection: Connection, held: Collection[Claim]) -> None:
    """Hand packs back, blamelessly."""
    for each in held:
        connection.execute(requeue().where(each.guard))


@writes
def reap(connection: Connection, claimant: Claimant) -> int:
    """Queue again the packs whose workers have gone silent, and return how many there were."""
    expired = (
        select(packs.c.id)
        .join(sweeps)
        .where(HELD, packs.c.expires < Now(), claimant.scope)
        .with_for_update(of=packs, skip_locked=True)
    )
    blamed = requeue().values(deaths=packs.c.deaths + 1)
    return connection.execute(blamed.where(packs.c.id.in_(expired))).rowcount


def requeue() -> Update:
    return update(packs).values(
        token=None, worker=None, claimed=None, expires=None, cost_unrecorded=0
    )


def lock_sweep(connection: Connection, sweep_id: int) -> Row[*tuple[Any, ...]] | None:
    return connection.execute(_LOCK, {"sweep_id": sweep_id}).one_or_none()


class _TakenError(Exception):
    """The chosen sweep has no pack for this claimant by the time that its row is locked."""


@reads
def _next_sweep(
    connection: Connection, claimant: Claimant, starving_only: bool, declined: Collection[int]
) -> int | None:
    """Sweeps share the workers equally. Among equals the young go first, and the old take turns."""
    waiting = select(sweeps.c.id).where(
        sweeps.c.state.in_(ACTIVE), claimant.scope, exists().where(_OF_SWEEP, QUEUED)
    )
    if declined:
        waiting = waiting.where(sweeps.c.id.not_in(declined))
    if starving_only:
        waiting = waiting.where(_RUNNING_PACKS == 0)
    fairest = waiting.order_by(_RUNNING_PACKS, _AGE, sweeps.c.touched).limit(1)
    sweep_id: int | None = connection.scalar(fairest)
    return sweep_id


def _has_begun(connection: Connection, sweep: Row[*tuple[Any, ...]]) -> bool:
    held = exists().where(packs.c.sweep_id == sweep.id, HELD)
    return bool(sweep.fits or connection.scalar(select(held)))


@writes
def _take(connection: Connection, claimant: Claimant, sweep_id: int, idle: bool) -> Claim | None:
    sweep = lock_sweep(connection, sweep_id)
    if sweep is not None and sweep.method < METHOD and not _has_begun(connection, sweep):
        start_afresh(connection, sweep_id)
        sweep = lock_sweep(connection, sweep_id)
    first = select(packs.c.id, packs.c.deaths, packs.c.fits).where(
        packs.c.sweep_id == sweep_id, QUEUED
    )
    pack = connection.execute(first.order_by(packs.c.deaths, packs.c.id).limit(1)).one_or_none()
    if sweep is None or pack is None or sweep.state not in ACTIVE:
        raise _TakenError
    if sweep.local and claimant.sweep_id is None:
        raise _TakenError
    check_method(sweep_id, sweep.method)  # Even its packs may be written in another way.
    if pack.deaths >= SUSPECT_DEATHS and not idle:
        return None

    fits = decode_pack(pack.fits)
    if pack.deaths and len(fits) > 1:
        # Any one of them may have killed the last worker, so from now on they travel apart.
        fits, *others = ({fit: cost} for fit, cost in fits.items())
        queue_packs(connection, sweep_id, others, pack.deaths)
    # Time in which no pack was running does not count as time worked.
    touched = case((exists().where(_OF_SWEEP, HELD), sweeps.c.touched), else_=Now())
    connection.execute(
        update(sweeps)
        .where(sweeps.c.id == sweep_id)
        .values(state="running", reason=None, touched=touched)
    )
    token = secrets.token_hex(16)
    lease = {"token": token, "claimed": Now(), "expires": Now() + claimant.lease_seconds}
    connection.execute(
        update(packs)
        .where(packs.c.id == pack.id)
        .values(**lease, worker=claimant.name, fits=encode_pack(fits))
    )
    return Claim(
        pack_id=pack.id,
        token=token,
        worker=claimant.name,
        fits=fits,
        deaths=pack.deaths,
        sweep_id=sweep_id,
        revision=sweep.revision,
        round=sweep.round,
        trials=sweep.trials,
        local=sweep.local,
    )

"""Adding a round of trials and packs to a sweep whose row the caller has locked."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache

from sqlalchemy import Connection, bindparam, delete, insert, update

from layersweep_engine.networks.architecture import format_architecture
from layersweep_engine.trials.records import Fit, Trial
from layersweep_engine.versions import METHOD, library_versions
from layersweep_workers.store.schema import Tier, packs, sweep_details, sweeps, trials

Pack = Mapping[Fit, float]
"""Fits with their costs, in the order to start them."""

StoredPack = list[list[float]]


@dataclass(frozen=True)
class PackedRound:
    """A round, cut into packs."""

    trials: Sequence[Trial]
    packs: Sequence[Pack]
    later_cost: float


def encode_pack(pack: Pack) -> StoredPack:
    return [[*fit, cost] for fit, cost in pack.items()]


def decode_pack(stored: StoredPack) -> dict[Fit, float]:
    return {Fit(*map(int, fit)): cost for *fit, cost in stored}


def add_round(connection: Connection, sweep_id: int, plan: PackedRound) -> None:
    new = {trial.number for trial in plan.trials}
    revive_trials(connection, sweep_id, {fit.trial for pack in plan.packs for fit in pack} - new)
    if plan.trials:
        _add_trials(connection, sweep_id, plan.trials)
    queue_packs(connection, sweep_id, plan.packs)
    cost = sum(sum(pack.values()) for pack in plan.packs) + plan.later_cost
    connection.execute(
        update(sweeps)
        .where(sweeps.c.id == sweep_id)
        .values(
            round=sweeps.c.round + 1,
            trials=sweeps.c.trials + len(plan.trials),
            planned_fits=sweeps.c.planned_fits + sum(map(len, plan.packs)),
            cost_total=sweeps.c.cost_done + cost,
        )
    )


def start_afresh(connection: Connection, sweep_id: int) -> None:
    """Forget the plan of a sweep that has no fits, so that today's method plans it."""
    for table in packs, trials:
        connection.execute(delete(table).where(table.c.sweep_id == sweep_id))
    queue_packs(connection, sweep_id, [{}])
    unplanned = {"round": 0, "trials": 0, "planned_fits": 0, "revision": secrets.token_hex(16)}
    connection.execute(
        update(sweeps).where(sweeps.c.id == sweep_id), unplanned | {"method": METHOD}
    )
    details = update(sweep_details).where(sweep_details.c.sweep_id == sweep_id)
    connection.execute(details, {"versions": library_versions()})


def queue_packs(
    connection: Connection, sweep_id: int, queued: Sequence[Pack], deaths: int = 0
) -> None:
    rows = [{"sweep_id": sweep_id, "fits": encode_pack(pack), "deaths": deaths} for pack in queued]
    connection.execute(insert(packs), rows)


def stop_trials(connection: Connection, sweep_id: int) -> None:
    """Mark every unfinished trial as stopped. Only another round can revive it."""
    unfinished = (trials.c.tier > Tier.RANKED) & (trials.c.state == "running")
    connection.execute(
        update(trials).where(trials.c.sweep_id == sweep_id, unfinished).values(state="stopped")
    )


def revive_trials(connection: Connection, sweep_id: int, numbers: Iterable[int]) -> None:
    if rows := [{"trial": number} for number in numbers]:
        trial = (trials.c.sweep_id == sweep_id) & (trials.c.number == bindparam("trial"))
        stopped = update(trials).where(trial, trials.c.state == "stopped")
        connection.execute(stopped.values(state="running"), rows)


def _add_trials(connection: Connection, sweep_id: int, new: Sequence[Trial]) -> None:
    as_json = cache(asdict)  # Most trials share their settings.
    rows = [
        {
            "sweep_id": sweep_id,
            "number": trial.number,
            "architecture": format_architecture(trial.architecture),
            "layers": len(trial.architecture),
            "width": max(trial.architecture, default=0),
            "parameters": trial.parameters,
            "seed": trial.seed,
            "settings": as_json(trial.settings),
            "state": "running",
            "tier": int(Tier.UNSCORED),
            "fits": 0,
            "seconds": 0.0,
        }
        for trial in new
    ]
    connection.execute(insert(trials), rows)

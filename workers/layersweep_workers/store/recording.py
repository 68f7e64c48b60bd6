"""What the holder of a claim records: fits, the next round, or the sweep's end.

Each function does nothing once the claim is lost, and nothing more when it is repeated.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, delete, exists, insert, select, update

from layersweep_engine.conclusion.findings import Cell, Findings
from layersweep_engine.trials.records import FitResult
from layersweep_engine.trials.standings import Validation, summarise
from layersweep_workers.store import files, history, lifecycle, rounds
from layersweep_workers.store.claims import Claim, lock_sweep
from layersweep_workers.store.columns import Now
from layersweep_workers.store.database import writes
from layersweep_workers.store.schema import (
    Tier,
    attachments,
    fits,
    packs,
    sweep_details,
    sweeps,
    trials,
)

PackState = Literal["held", "over", "last"]
"""The pack has fits left; or is finished or lost; or ended its round, and is kept for planning."""


@writes
def record_fits(
    connection: Connection, claim: Claim, validation: Validation, results: Sequence[FitResult]
) -> PackState:
    sweep = lock_sweep(connection, claim.sweep_id)
    stored = connection.scalar(select(packs.c.fits).where(claim.guard).with_for_update())
    if sweep is None or stored is None:
        return "over"
    left = rounds.decode_pack(stored)
    if new := [result for result in results if result.fit in left]:
        _add_fits(connection, claim, validation, new)
        _note_vector_widths(connection, claim, sweep.vector_widths, new)
        connection.execute(
            update(sweeps)
            .where(sweeps.c.id == claim.sweep_id)
            .values(
                fits=sweeps.c.fits + len(new),
                cost_done=sweeps.c.cost_done + sum(left.pop(result.fit) for result in new),
                worked_seconds=sweeps.c.worked_seconds + Now() - sweeps.c.touched,
                touched=Now(),
            )
        )
    others = exists().where(packs.c.sweep_id == claim.sweep_id, packs.c.id != claim.pack_id)
    if not left and connection.scalar(select(others)):
        connection.execute(delete(packs).where(claim.guard))
        return "over"
    # Deaths were blamed on fits, and the planning that follows them starts with a clean slate.
    rest = {"fits": rounds.encode_pack(left), "cost_unrecorded": 0, "deaths": 0}
    connection.execute(update(packs).where(claim.guard), rest)
    return "held" if left else "last"


@writes
def record_round(connection: Connection, claim: Claim, plan: rounds.PackedRound) -> bool:
    if held := _use_up(connection, claim):
        rounds.stop_trials(connection, claim.sweep_id)
        rounds.add_round(connection, claim.sweep_id, plan)
    return held


@writes
def record_conclusion(
    connection: Connection, claim: Claim, findings: Findings, models: Mapping[str, files.File]
) -> None:
    if not _use_up(connection, claim):
        return
    _replace_models(connection, claim.sweep_id, models)
    connection.execute(
        update(sweep_details).where(sweep_details.c.sweep_id == claim.sweep_id),
        {"findings": findings.model_dump(mode="json")},
    )
    size, simplest = findings.size, findings.simplest_model
    assert size is not None
    assert simplest is not None
    _mark_cells(connection, claim.sweep_id, size.cells)
    members = [member.trial for member in findings.members]
    unneeded = fits.c.weights.is_not(None) & fits.c.trial.not_in(members)
    connection.execute(
        update(fits).where(fits.c.sweep_id == claim.sweep_id, unneeded).values(weights=None)
    )
    lifecycle.end(
        connection,
        claim.sweep_id,
        state="done",
        best_trial=findings.best,
        simplest_trial=findings.simplest,
        estimate=findings.estimate.value,
        estimate_low=findings.estimate.low,
        estimate_high=findings.estimate.high,
        scope=findings.scope,
        size_low=size.low,
        size_high=size.high,
        simplest_estimate=simplest.estimate.value,
        simplest_estimate_low=simplest.estimate.low,
        simplest_estimate_high=simplest.estimate.high,
    )


@writes
def record_failure(connection: Connection, claim: Claim, reason: str) -> None:
    if _use_up(connection, claim):
        lifecycle.end(connection, claim.sweep_id, state="failed", reason=reason)


def _mark_cells(connection: Connection, sweep_id: int, cells: Sequence[Cell]) -> None:
    own = update(trials).where(trials.c.sweep_id == sweep_id)
    connection.execute(own.where(trials.c.enough.is_not(None)).values(enough=None))
    rows = [{"trial": cell.trial, "enough": cell.enough} for cell in cells]
    connection.execute(own.where(trials.c.number == bindparam("trial")), rows)


def _use_up(connection: Connection, claim: Claim) -> bool:
    lock_sweep(connection, claim.sweep_id)
    return connection.execute(delete(packs).where(claim.guard)).rowcount == 1


def _add_fits(
    connection: Connection, claim: Claim, validation: Validation, new: Sequence[FitResult]
) -> None:
    numbers = {result.fit.trial for result in new}
    earlier = history.read_results(connection, claim.sweep_id, fits.c.trial.in_(numbers))
    connection.execute(insert(fits), [_fit_row(claim, result) for result in new])
    by_trial = defaultdict(list)
    for result in (*earlier, *new):
        by_trial[result.fit.trial].append(result)
    trial = (trials.c.sweep_id == claim.sweep_id) & (trials.c.number == bindparam("trial"))
    standings = [_standing(validation, number, results) for number, results in by_trial.items()]
    connection.execute(update(trials).where(trial), standings)


def _note_vector_widths(
    connection: Connection, claim: Claim, known: list[int], new: Sequence[FitResult]
) -> None:
    widths = sorted({*known, *(each.vector_width for each in new if each.vector_width)})
    if widths != known:
        sweep = update(sweeps).where(sweeps.c.id == claim.sweep_id)
        connection.execute(sweep.values(vector_widths=widths))


def _fit_row(claim: Claim, result: FitResult) -> dict[str, Any]:
    values = {column.name: getattr(result, column.name) for column in history.RESULT_COLUMNS}
    origin = {"sweep_id": claim.sweep_id, "round": claim.round, "worker": claim.worker}
    return origin | result.fit._asdict() | values


def _standing(validation: Validation, number: int, results: Sequence[FitResult]) -> dict[str, Any]:
    standing = summarise(validation, results)
    tier = Tier.RANKED if standing.state == "done" else Tier.SCORED
    return {
        "trial": number,
        # Whether a trial short of fits is stopped is not known until the next round is planned.
        "state": "running" if standing.state == "stopped" else standing.state,
        "tier": int(Tier.UNSCORED if standing.merit is None else tier),
        "fits": standing.fits,
        "seconds": standing.seconds,
        "score": standing.score,
        "standard_error": standing.error,
        "loss": standing.loss,
        "merit": standing.merit,
        "reason": next((each.reason for each in results if each.state == standing.state), None),
    }


def _replace_models(
    connection: Connection, sweep_id: int, models: Mapping[str, files.File]
) -> None:
    earlier = delete(attachments).where(
        attachments.c.sweep_id == sweep_id, attachments.c.role != "upload"
    )
    replaced = connection.execute(earlier).rowcount
    for file in models.values():
        files.put(connection, file)
    rows = [
        {"sweep_id": sweep_id, "role": pick, "hash": each.hash} for pick, each in models.items()
    ]
    connection.execute(insert(attachments), rows)
    if replaced:
        files.drop_unused(connection)

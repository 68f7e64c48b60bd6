"""Driving the store's transitions one at a time, with results made up on the spot."""

from sqlalchemy import text

from layersweep_engine.sweep.planning import plan_round
from layersweep_engine.trials.records import FitResult, Round
from layersweep_workers import sweeps
from layersweep_workers.store import claims, history, lifecycle, recording
from layersweep_workers.store.rounds import PackedRound
from tests.support.sweeps import GRID, submission

WORKER = claims.Claimant("worker", lease_seconds=600)
DEAD = claims.Claimant("dead", lease_seconds=-1)
"""Its leases have run out as soon as it takes them."""


def create(store, options=GRID, local=False, **details):
    """A sweep with one pack for each trial."""
    given = submission(options, **details)
    first: Round = plan_round(given.problem, [], [])
    packs = {trial.number: {} for trial in first.trials}
    for fit in first.fits:
        packs[fit.trial][fit] = 1.0
    new, _ = sweeps.prepare(given, 1, local)
    return lifecycle.create(store, new, PackedRound(first.trials, list(packs.values()), 0.0))


def record(store, claim, score=0.5, loss=0.25, fits=None, state="done", **details):
    numbers = {"score": score, "loss": loss} if state == "done" else {}
    results = [FitResult(fit, state, **numbers, **details) for fit in fits or claim.fits]
    spec = history.get_inputs(store, claim.sweep_id).spec
    return recording.record_fits(store, claim, spec.validation, results)


def sql(store, query):
    return store.read(lambda connection: connection.execute(text(query)).all())


def change(store, statement):
    store.write(lambda connection: connection.execute(text(statement)))

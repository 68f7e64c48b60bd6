"""Small sweeps to submit, and what to compare once they have run."""

import itertools
import time

import pytest

import layersweep
from layersweep_engine.spec import parse_spec
from layersweep_engine.sweep.problem import Problem
from layersweep_workers import job, sweeps
from layersweep_workers.reports import MAX_ID
from layersweep_workers.store import history, open_store, queries
from layersweep_workers.sweeps import Submission
from tests.support.datasets import classification
from tests.support.waiting import wait_until

GRID = {"recipe": "classic", "search": "grid", "arch": "2,4,4x4", "folds": 3, "epochs": 5}
"""Nine fits that take no time."""
RACE = {"layers": "1-2", "sizes": "2,4,8", "epochs": 20}
"""Several rounds."""
ENDLESS = GRID | {"arch": "256x256", "epochs": 1_000_000, "early_stopping": False}
"""Three fits, none of which ends within a test."""


def submission(options=GRID, dataset=None, **details):
    return Submission(Problem(dataset or classification(), parse_spec(options)), **details)


def wait_for_end(store, sweep_id, timeout=120):
    wait_until(lambda: queries.has_ended(store, sweep_id), timeout, f"sweep {sweep_id} to end")
    return queries.get_sweep(store, sweep_id)


def outcome(store, sweep_id):
    """Every fit's numbers and the sweep's findings, which no fault may change."""
    sweep = queries.get_sweep(store, sweep_id)
    results = history.get_rounds(store, sweep_id, 1, MAX_ID)
    return {
        "state": (sweep.state, sweep.reason),
        "counts": (sweep.trials, sweep.fits, sweep.planned_fits),
        "fits": [(each.fit, each.state, each.score, each.loss, each.epochs) for each in results],
        "findings": sweep.findings,
    }


def sweep_partly(table, fits, **options):
    """Start a sweep, and cancel it when so many fits have been recorded."""
    run_fit, started = job.run_fit, itertools.count()

    def run_or_cancel(problem, trial, fit, control, teach):
        if next(started) < fits:
            return run_fit(problem, trial, fit, control, teach)
        with open_store() as store:
            sweep = queries.find_sweep(store, "last")
            while True:
                if queries.get_summary(store, sweep).fits == fits:
                    sweeps.cancel(store, sweep)
                control.checkpoint(0.0)
                time.sleep(0.01)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job, "run_fit", run_or_cancel)
        with pytest.raises(layersweep.SweepError, match="cancelled"):
            layersweep.sweep(table, threads=1, progress=False, **options)

"""What can be done to a sweep: submit, resume, extend, cancel, delete, and get its models."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from layersweep_engine.control import Control
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.networks.ensemble import Ensemble
from layersweep_engine.sweep.planning import plan_round
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.versions import library_versions
from layersweep_workers.cache import SweepCache
from layersweep_workers.errors import ConflictError, NotFoundError
from layersweep_workers.packing import pack_round
from layersweep_workers.reports import ACTIVE, MAX_ID
from layersweep_workers.store import Store, history, leaderboard, lifecycle, monitoring, queries
from layersweep_workers.store.files import File
from layersweep_workers.store.rounds import PackedRound
from layersweep_workers.worker import count_threads

PICKS = ("best", "simplest")


@dataclass(frozen=True)
class Submission:
    problem: Problem
    test: Dataset | None = None
    source: str | None = None
    """The name of the file that the dataset came from."""
    notes: Sequence[str] = ()
    inspection: Mapping[str, Any] | None = None
    uploads: Sequence[str] = ()
    """The ids of raw files to keep with the sweep, and to free with it."""
    key: str | None = None
    """Submitting again under the same key returns the first sweep."""


def submit(store: Store, submission: Submission) -> int:
    """Queue a sweep for the workers, and return its id."""
    # Workers may yet join, so the first round is never packed for one alone.
    workers = max(monitoring.count_workers(store), 2)
    return lifecycle.create(store, *prepare(submission, workers, local=False))


def prepare(
    submission: Submission, workers: int, local: bool
) -> tuple[lifecycle.NewSweep, PackedRound]:
    """Do all that comes before the transaction which creates a sweep."""
    problem = submission.problem
    plan = pack_round(plan_round(problem, [], [], 0.0), workers)
    new = lifecycle.NewSweep(
        key=submission.key or secrets.token_hex(16),
        revision=secrets.token_hex(16),
        local=local,
        spec=problem.spec,
        schema=problem.dataset.schema,
        rows=problem.dataset.rows,
        dataset=File.of(problem.dataset.to_bytes()),
        test=File.of(submission.test.to_bytes()) if submission.test else None,
        source=submission.source,
        notes=submission.notes,
        inspection=submission.inspection,
        uploads=submission.uploads,
        versions=library_versions(),
    )
    return new, plan


def resume(store: Store, sweep_id: int, add: Sequence[str] = (), *, local: bool = False) -> None:
    """Queue a sweep again from where it stopped, with any architectures to `add` to it."""
    extension = _extension(store, sweep_id, add) if add else None
    lifecycle.resume(store, sweep_id, local, extension)


def cancel(store: Store, sweep_id: int) -> None:
    lifecycle.cancel(store, sweep_id)


def delete(store: Store, sweep_id: int) -> None:
    lifecycle.remove(store, sweep_id)
    store.reclaim_space()


def load_model(
    store: Store, sweep_id: int, pick: str | int = "best", threads: int | None = None
) -> Ensemble:
    """The stored model of a pick, or else the trial with that id, trained again on all rows."""
    if isinstance(pick, str) and pick in PICKS:
        return _stored_model(store, sweep_id, pick)
    if not (str(pick).isdecimal() and len(str(pick)) < 20):
        raise NotFoundError(f"There is no pick {pick!r:.40}. Give best, simplest or a trial's id.")
    cache = SweepCache(store, sweep_id, history.get_inputs(store, sweep_id))
    report = leaderboard.get_trial(store, sweep_id, int(pick))
    if report.state in ("diverged", "failed"):
        raise ConflictError(f"Trial {report.id} {report.state}, so it has no model. Pick another.")
    (trial,) = history.get_trials(store, sweep_id, report.id, report.id)
    cores = count_threads(threads)
    return cache.models().train_model(trial, Control(threads=lambda: cores))


def _stored_model(store: Store, sweep_id: int, pick: str) -> Ensemble:
    if (content := history.get_model(store, sweep_id, pick)) is not None:
        return Ensemble.from_bytes(content)
    state = queries.get_summary(store, sweep_id).state
    remedy = "wait" if state in ACTIVE else "resume"
    raise ConflictError(
        f"Sweep {sweep_id} has no model yet, as its state is {state}. "
        f"Run `layersweep {remedy} {sweep_id}` first."
    )


def _extension(store: Store, sweep_id: int, add: Sequence[str]) -> lifecycle.Extension:
    inputs = history.get_inputs(store, sweep_id)
    extended = inputs.spec.extended(list(add))
    if queries.get_summary(store, sweep_id).state == "done":
        # Planned ahead, as an architecture that is refused must not leave the sweep failed.
        cache = SweepCache(store, sweep_id, inputs._replace(spec=extended))
        plan_round(cache.problem(), cache.trials(MAX_ID), cache.results(MAX_ID), 0.0)
    return lifecycle.Extension(inputs.spec, extended)

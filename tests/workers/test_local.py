import threading

import numpy as np
import pytest

from layersweep_engine.errors import InputError
from layersweep_engine.sweep.fitting import run_fit
from layersweep_workers import job, local, sweeps
from layersweep_workers.embedded import EmbeddedWorker
from layersweep_workers.errors import ConflictError, NotFoundError, SweepInterrupted
from layersweep_workers.store import history, leaderboard, monitoring, queries
from tests.support.datasets import classification, regression
from tests.support.sweeps import ENDLESS, GRID, RACE, outcome, submission, wait_for_end
from tests.support.waiting import wait_until
from tests.workers.by_hand import sql


def test_a_sweep_ends_with_its_picks_and_keeps_only_their_weights(store):
    sweep = local.run(store, submission(test=classification(rows=50)))
    assert (sweep.state, sweep.fits, sweep.progress, sweep.best.rank) == ("done", 9, 1.0, 1)
    assert sweep.best == leaderboard.list_trials(store, sweep.id).trials[0]
    assert sweep.simplest.parameters <= sweep.best.parameters
    assert sweep.estimate == sweep.findings.estimate
    assert sweep.findings.test["accuracy"] > 0.5
    assert sweep.seconds == pytest.approx(
        (sweep.finished_at - sweep.created_at).total_seconds(), abs=0.001
    )
    kept = sql(store, "SELECT DISTINCT trial FROM fits WHERE weights IS NOT NULL")
    assert {trial for (trial,) in kept} == {member.trial for member in sweep.findings.members}
    assert sql(store, "SELECT count(*) FROM packs") == [(0,)]


def test_a_race_is_the_same_on_any_threads_and_through_the_queue(store):
    ids = [local.run(store, submission(RACE), threads).id for threads in (1, 3)]
    with EmbeddedWorker(store, 2) as worker:
        ids.append(sweeps.submit(store, submission(RACE)))
        assert worker.announce(ids[-1])
        wait_for_end(store, ids[-1])
    assert outcome(store, ids[0]) == outcome(store, ids[1]) == outcome(store, ids[2])
    assert sql(store, "SELECT min(round) FROM sweeps")[0][0] > 1
    trials = leaderboard.list_trials(store, ids[0]).trials
    assert {(t.state, t.rank is None) for t in trials} == {("done", False), ("stopped", True)}


def test_a_dataset_in_hand_is_not_read_back(sqlite_store, monkeypatch):
    monkeypatch.delattr(history, "get_file")
    given = submission(dataset=regression(seed=1), test=regression(seed=2))
    assert local.run(sqlite_store, given).state == "done"


def test_models_are_stored_for_the_picks_and_trained_for_any_other_trial(store):
    dataset = classification()
    sweep = local.run(store, submission(GRID | {"epochs": 30}, dataset))
    for pick in ("best", "simplest", 3, "2"):
        model = sweeps.load_model(store, sweep.id, pick)
        assert np.mean(model.choose(model.predict(dataset.features)) == dataset.labels) > 0.7
    stored, trained = (sweeps.load_model(store, 1, p) for p in ("simplest", sweep.simplest.id))
    assert np.array_equal(stored.predict(dataset.features), trained.predict(dataset.features))
    for pick in (4, "worst", "-1"):
        with pytest.raises(NotFoundError):
            sweeps.load_model(store, sweep.id, pick)


def test_an_extended_sweep_is_as_if_it_had_held_the_architecture_from_the_start(store):
    whole = local.run(store, submission(GRID | {"arch": "2,4,4x4,16"}))
    sweep = local.run(store, submission())
    with pytest.raises(InputError, match="parameters"):
        local.resume(store, sweep.id, add=["16384x16384"])
    assert local.resume(store, sweep.id) == sweep
    assert local.resume(store, sweep.id, add=["16"]).spec.added == ("16",)
    assert outcome(store, sweep.id)["fits"] == outcome(store, whole.id)["fits"]
    assert queries.get_summary(store, sweep.id).estimate == whole.estimate
    assert sql(store, "SELECT count(*) FROM blobs") == [(3,)]  # A dataset, and one of each pick.


def test_a_sweep_fails_with_the_reason_when_every_trial_diverges(sqlite_store):
    options = GRID | {"recipe": "classic", "solver": "sgd", "learning_rate": 1e20}
    sweep = local.run(sqlite_store, submission(options, regression()))
    assert sweep.state == "failed"
    assert "--learning-rate" in sweep.reason
    with pytest.raises(ConflictError, match="diverged"):
        sweeps.load_model(sqlite_store, sweep.id, 1)


def test_a_fit_that_raises_fails_its_trial_alone(sqlite_store, monkeypatch):
    def greedy(problem, trial, fit, control, teach):
        if fit.trial == 2:
            raise MemoryError
        return run_fit(problem, trial, fit, control, teach)

    monkeypatch.setattr(job, "run_fit", greedy)
    sweep = local.run(sqlite_store, submission())
    *done, failed = leaderboard.list_trials(sqlite_store, sweep.id).trials
    assert (sweep.state, [trial.rank for trial in done]) == ("done", [1, 2])
    assert (failed.id, failed.state, failed.rank) == (2, "failed", None)
    assert "not enough memory" in failed.reason


def test_an_interruption_keeps_the_fits_that_had_finished(store, rig, monkeypatch):
    def interrupt(_):
        if rig.holders():
            raise KeyboardInterrupt

    monkeypatch.setattr(job, "run_fit", rig.run_fit)
    rig.switch("hold")
    with pytest.raises(SweepInterrupted) as caught:
        local.run(store, submission(), 1, interrupt)
    stopped = queries.get_summary(store, caught.value.sweep_id)
    assert (stopped.state, stopped.fits) == ("cancelled", 1)

    rig.switch("hold", False)
    local.resume(store, stopped.id)
    assert len(rig.starts()) == 9 + 1
    assert outcome(store, stopped.id) == outcome(store, local.run(store, submission()).id)


def test_progress_moves_within_a_fit_and_a_cancel_from_elsewhere_ends_the_run(sqlite_store):
    def cancel_once_moving(summary):
        if summary.progress > 0:
            sweeps.cancel(sqlite_store, summary.id)

    sweep = local.run(sqlite_store, submission(ENDLESS), 1, cancel_once_moving)
    assert (sweep.state, sweep.fits) == ("cancelled", 0)


def test_the_last_fit_is_lent_the_idle_cores(sqlite_store, monkeypatch):
    def last_one_waits(problem, trial, fit, control, teach):
        if fit == (1, 0, 0, 0):
            wait_until(lambda: control.threads() == 3, what="the cores")
        return run_fit(problem, trial, fit, control, teach)

    monkeypatch.setattr(job, "run_fit", last_one_waits)
    sweep = local.run(sqlite_store, submission(), 3)
    assert leaderboard.get_trial(sqlite_store, sweep.id, 1).state == "done"


def test_a_small_sweep_gets_past_endless_fits_and_cancel_frees_their_core(store):
    def running():
        return [pack.sweep for worker in monitoring.list_workers(store) for pack in worker.packs]

    before = set(threading.enumerate())
    with EmbeddedWorker(store, 1) as worker:
        huge = sweeps.submit(store, submission(ENDLESS))
        wait_until(running)
        assert wait_for_end(store, sweeps.submit(store, submission())).state == "done"
        assert running() == [huge]
        sweeps.cancel(store, huge)
        assert worker.drain(timeout=60)
    assert monitoring.list_workers(store) == []
    wait_until(lambda: set(threading.enumerate()) <= before, what="the threads to end")


def test_a_runner_outlives_the_deletion_of_its_sweep(store):
    with EmbeddedWorker(store, 1):
        doomed = sweeps.submit(store, submission(ENDLESS))
        wait_until(lambda: queries.get_summary(store, doomed).state == "running")
        sweeps.delete(store, doomed)
        assert wait_for_end(store, sweeps.submit(store, submission())).state == "done"


@pytest.mark.parametrize("threads", [0, -1, 10**6])
def test_an_absurd_thread_count_is_refused_before_anything_is_stored(sqlite_store, threads):
    with pytest.raises(InputError, match="--threads"):
        local.run(sqlite_store, submission(), threads)
    assert queries.list_sweeps(sqlite_store).total == 0

"""Real Celery workers on Redis and PostgreSQL. After each fault the scores are the same."""

import json
import signal
from collections import Counter

import pytest
import redis

from layersweep_engine.errors import InputError
from layersweep_engine.trials.records import Fit
from layersweep_workers import local, packing, sweeps
from layersweep_workers.broker import QUEUE, Broker
from layersweep_workers.store import claims, leaderboard, monitoring, open_store, queries
from tests.support.sweeps import GRID, RACE, outcome, submission, wait_for_end
from tests.support.waiting import wait_until
from tests.workers.by_hand import sql
from tests.workers.rigged import MOST_FITS


@pytest.fixture
def store(postgres_url):
    with open_store(postgres_url) as opened:
        yield opened


@pytest.fixture
def broker(store, redis_url):
    with Broker(store, redis_url) as connected:
        yield connected


@pytest.fixture
def processes(processes, postgres_url, redis_url):
    processes.settings.update(database_url=postgres_url, broker_url=redis_url, lease_seconds=2)
    return processes


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with open_store(f"sqlite:///{tmp_path_factory.mktemp('undisturbed')}/sweeps.db") as store:
        return outcome(store, local.run(store, submission(RACE)).id)


@pytest.fixture
def submit(store, broker, monkeypatch):
    monkeypatch.setattr(packing, "MOST_FITS", MOST_FITS)

    def submit(options=RACE):
        sweep = sweeps.submit(store, submission(options))
        broker.announce(sweep)
        return sweep

    return submit


@pytest.fixture
def in_mid_sweep(store, processes, rig, submit):
    """Start workers and sweep 1, and return once every worker is held inside a fit."""

    def start(count):
        rig.switch("hold")
        workers = processes.start_workers(store, count)
        submit()
        wait_until(lambda: len(rig.holders()) == count, what="every worker to be in a fit")
        return workers

    return start


@pytest.fixture
def check(store, rig, undisturbed):
    def check(sweep=1):
        if rig.is_on("hold"):
            rig.switch("hold", False)
        wait_for_end(store, sweep)
        assert outcome(store, sweep) == undisturbed

    return check


def test_two_workers_give_the_local_scores_and_a_long_fit_runs_once(
    store, rig, in_mid_sweep, check
):
    workers = in_mid_sweep(2)
    wait_until(lambda: all(w.packs[0].seconds > 5 for w in monitoring.list_workers(store)))
    check()
    assert set(Counter(fit for _, fit in rig.starts()).values()) == {1}
    assert sql(store, "SELECT count(DISTINCT worker) FROM fit_results") == [(2,)]
    logged = [json.loads(line) for each in workers for line in each.log.read_text().splitlines()]
    assert [entry for entry in logged if entry["level"] != "info"] == []


def test_one_worker_is_killed(in_mid_sweep, check):
    in_mid_sweep(2)[0].kill()
    check()


def test_all_workers_are_killed_and_a_new_one_starts_with_no_message(
    store, processes, redis_url, in_mid_sweep, check
):
    for worker in in_mid_sweep(2):
        worker.kill()
        worker.wait()
    with redis.Redis.from_url(redis_url) as client:
        client.flushall()
    processes.start_workers(store)
    check()


def test_a_worker_wakes_after_its_lease_has_run_out(store, rig, in_mid_sweep, check):
    frozen, other = in_mid_sweep(2)
    frozen.send_signal(signal.SIGSTOP)
    rig.switch("hold", False)
    check()
    frozen.send_signal(signal.SIGCONT)
    other.kill()
    check(sweeps.submit(store, submission(RACE)))  # It has woken, and is still of use.
    check()


def test_sigterm_hands_the_work_back_without_waiting_for_a_lease(
    store, processes, in_mid_sweep, check
):
    processes.settings["lease_seconds"] = 3600
    leaving, staying = in_mid_sweep(2)
    leaving.terminate()
    assert leaving.wait(60) == 0
    assert [worker.pid for worker in monitoring.list_workers(store)] == [staying.pid]
    check()


def test_postgresql_restarts(store, rig, postgres_server, in_mid_sweep, check):
    workers = in_mid_sweep(2)
    postgres_server.stop()
    try:
        rig.switch("hold", False)
        wait_until(lambda: all("Trying again" in each.log.read_text() for each in workers))
    finally:
        postgres_server.start()
    check()
    assert [worker.poll() for worker in workers] == [None, None]
    assert all(postgres_server.password not in worker.log.read_text() for worker in workers)


def test_redis_is_down_at_submit_and_when_the_worker_starts(
    store, processes, broker, redis_server, check, caplog
):
    redis_server.stop()
    sweep = sweeps.submit(store, submission(RACE))
    assert not broker.announce(sweep)
    assert not broker.ping()
    (worker,) = processes.start_workers(store)
    check(sweep)
    worker.terminate()
    assert worker.wait(60) == 0
    assert "Cannot reach the broker" in caplog.text
    assert redis_server.password not in caplog.text + worker.log.read_text()


def test_messages_alone_wake_a_worker_doubled_or_after_redis_restarts_empty(
    store, processes, rig, broker, redis_server, in_mid_sweep, submit, check
):
    processes.settings["lease_seconds"] = 3600
    rig.switch("deaf")
    rig.switch("double")
    in_mid_sweep(1)
    redis_server.restart()
    check()
    assert broker.ping()
    sweep = submit()
    assert broker.announce(sweep)
    check(sweep)
    assert set(Counter(fit for _, fit in rig.starts()).values()) == {2}
    with redis.Redis.from_url(redis_server.url) as client:
        wait_until(lambda: client.llen(QUEUE) == 0, what="the queue to empty")


def test_the_service_is_killed_while_it_trains(processes, rig, submit, check):
    processes.settings.update(broker_url="", token="x" * 32)
    rig.switch("hold")
    service = processes.start("serve", "--port", 0)
    submit()
    wait_until(rig.holders)
    service.kill()
    processes.start("serve", "--port", 0)
    check()


def test_a_fit_that_kills_every_worker_is_failed_and_the_others_finish(
    store, processes, rig, submit
):
    processes.settings["lease_seconds"] = 1
    rig.switch("poison")
    sweep = submit(GRID)

    def restart_until_it_ends():
        if not processes.started or processes.started[-1].poll() is not None:
            processes.start("worker", "--threads", 2)
        return queries.has_ended(store, sweep)

    wait_until(restart_until_it_ends, timeout=200)
    assert [fit for _, fit in rig.starts()].count(Fit(1, 1)) == claims.MAX_DEATHS
    assert sql(store, "SELECT trial, fold FROM fit_results WHERE state <> 'done'") == [(1, 1)]
    assert "worker died" in leaderboard.get_trial(store, sweep, 1).reason
    summary = queries.get_summary(store, sweep)
    assert (summary.state, summary.fits) == ("done", 9)


@pytest.mark.parametrize(
    "url", ["amqp://me:hunter2@127.0.0.1", "redis://:hunter2/x@127.0.0.1", "redis://127.0.0.1/one"]
)
def test_a_bad_broker_url_gets_an_example_and_keeps_its_password(sqlite_store, url):
    with pytest.raises(InputError, match="redis://:password@host") as caught:
        Broker(sqlite_store, url)
    assert "hunter2" not in str(caught.value)

"""`layersweep run` as a real process, on SQLite."""

import resource
import signal

import pytest

from layersweep_workers import local
from layersweep_workers.store import leaderboard, queries
from tests.support.datasets import classification
from tests.support.sweeps import outcome
from tests.support.waiting import wait_until
from tests.workers.by_hand import sql


@pytest.fixture
def command(tmp_path):
    dataset, path = classification(), tmp_path / "table.csv"
    rows = zip(dataset.features, dataset.labels, strict=True)
    path.write_text("a,b,c,d,e,y\n" + "".join(f"{','.join(map(str, x))},c{y}\n" for x, y in rows))
    options = "--target y --recipe classic --search grid --epochs 5 --threads 1"
    return ["run", path, *options.split()]


def test_ctrl_c_cancels_and_resume_after_a_kill_waits_for_no_lease(
    sqlite_store, processes, rig, command
):
    processes.settings["lease_seconds"] = 3600
    command += ["--arch", "2,4"]
    rig.switch("hold")
    run = processes.start(*command)
    wait_until(rig.holders)
    run.send_signal(signal.SIGINT)
    assert run.wait(60) != 0
    assert "Traceback" not in run.log.read_text()
    assert queries.get_summary(sqlite_store, 1).state == "cancelled"

    run = processes.start(*command)
    wait_until(lambda: run.pid in rig.holders())
    wait_until(lambda: queries.get_summary(sqlite_store, 2).fits == 1)
    run.kill()
    for sweep in (1, 2):
        assert local.resume(sqlite_store, sweep).state == "done"
    assert outcome(sqlite_store, 1) == outcome(sqlite_store, 2)
    by_process = "SELECT count(*) FROM fit_results GROUP BY worker ORDER BY 1"
    assert sql(sqlite_store, by_process) == [(1,), (1,), (9,), (9,)]


def test_a_full_disk_gives_a_clear_error_and_a_database_that_resumes(
    sqlite_store, processes, rig, command
):
    rig.switch("hold")
    run = processes.start(*command, "--arch", "256x256")
    wait_until(rig.holders)
    # The kernel refuses to write past this point of any file, as it would on a full disk.
    resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
    rig.switch("hold", False)
    assert run.wait(60) != 0
    said = " ".join(run.log.read_text().split())
    assert "is full" in said
    assert "Traceback" not in said
    assert sql(sqlite_store, "PRAGMA integrity_check") == [("ok",)]
    assert local.resume(sqlite_store, 1).fits == 5


def test_eight_runs_and_a_reader_share_one_file(sqlite_store, processes, rig, command):
    rig.switch("hold")
    runs = [processes.start(*command, "--sizes", "1-20", "--layers", "1") for _ in range(8)]
    wait_until(lambda: len(rig.holders()) == 8, timeout=200)
    rig.switch("hold", False)

    def read_until_all_have_ended():
        for sweep in queries.list_sweeps(sqlite_store).sweeps:
            leaderboard.list_trials(sqlite_store, sweep.id)
        return all(run.poll() is not None for run in runs)

    wait_until(read_until_all_have_ended, timeout=200)
    assert [run.returncode for run in runs] == [0] * 8, [run.log.read_text() for run in runs]
    outcomes = [outcome(sqlite_store, sweep) for sweep in range(1, 9)]
    assert outcomes == outcomes[:1] * 8
    assert outcomes[0]["counts"] == (20, 100, 100)

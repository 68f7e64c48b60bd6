"""What only real processes show: signals, pipes, terminals, imports and a shared SQLite file."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from tests.service.support import (
    ENDLESS,
    EXAMPLE,
    LONG,
    QUICK,
    Command,
    as_flags,
    invoke,
    invoke_json,
    scores,
)
from tests.support.waiting import wait_until


def fits_of_last():
    return max((sweep["fits"] for sweep in invoke_json("list", "--limit", 1)), default=0)


def test_ctrl_c_and_kill_lose_no_finished_fit():
    with Command("run", EXAMPLE, *as_flags(LONG), "--threads", 1) as run:
        wait_until(fits_of_last)
        run.send_signal(signal.SIGINT)
        run.finish(status=130)
        assert run.log.endswith("layersweep resume 1\n")
    stopped = invoke_json("show", 1)
    assert stopped["state"] == "cancelled"

    with Command("resume", 1, "--threads", 1, LAYERSWEEP_LEASE_SECONDS="1") as resume:
        wait_until(lambda: fits_of_last() > stopped["fits"], what="more fits")
        resume.kill()
    assert fits_of_last() < 200
    kept = [trial for trial in invoke_json("trials", 1) if trial["state"] == "done"]

    assert invoke_json("resume", 1)["fits"] == 200
    trials = invoke_json("trials", 1)
    assert {trial["seconds"] for trial in kept} <= {trial["seconds"] for trial in trials}
    invoke("run", EXAMPLE, *as_flags(LONG))
    assert scores(trials) == scores(invoke_json("trials", 2))


def test_a_ctrl_c_that_lands_in_a_callback_from_c_still_stops_the_command():
    script = """if True:
        import ctypes, signal
        from layersweep import cli
        interrupt = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))
        cli.program = lambda prog_name: interrupt()
        cli.main()
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (130, "Stopped.\n")


def test_a_terminal_gets_a_bar_with_the_time_left_and_its_cursor_back():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "layersweep", "run", EXAMPLE, *as_flags(ENDLESS)]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(theirs)
        screen = b""
        try:
            while not re.search(rb"about .* left", screen):
                screen += os.read(ours, 4096)
        finally:
            run.send_signal(signal.SIGINT)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)

    assert run.returncode == 130
    assert screen.rindex(b"\x1b[?25h") > screen.rindex(b"\x1b[?25l")


def test_a_closed_pipe_is_not_worth_a_word(swept, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    commands = ["show", 1], ["trials", 1, "--csv"], ["predict", 1, EXAMPLE]
    with ExitStack() as stack:
        processes = [stack.enter_context(Command(*arguments)) for arguments in commands]
        for process in processes:
            process.stdout.close()
        for process in processes:
            process.wait()
            assert process.log == ""


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"pydantic", "sqlalchemy", "numpy", "rich"}),
        (["run", "--help"], {"sqlalchemy", "numpy", "polars", "httpx", "rich"}),
        (["show", "last"], {"numpy", "polars", "alembic", "celery", "fastapi", "httpx"}),
        (["run", EXAMPLE, *as_flags(QUICK)], {"celery", "fastapi", "httpx", "sklearn", "pandas"}),
    ],
)
def test_a_command_imports_only_what_it_needs(swept, arguments, unwanted):
    with Command(*arguments, PYTHONPROFILEIMPORTTIME="1") as command:
        command.finish()
        imported = {line.rpartition("|")[2].strip() for line in command.log.splitlines()}

    assert "click" in imported
    assert not imported & unwanted


def test_eight_runs_and_a_reader_share_one_new_sqlite_file():
    with ExitStack() as stack:
        arguments = ["run", EXAMPLE, *as_flags(QUICK | {"folds": 20}), "--json"]
        runs = [stack.enter_context(Command(*arguments)) for _ in range(8)]
        # A full pipe would stall a run, so their ends are read from the database.
        wait_until(lambda: len(invoke_json("list", "--state", "done")) == 8, 180, "eight sweeps")
        sweeps = [json.loads(run.finish()) for run in runs]

    assert sorted(sweep["id"] for sweep in sweeps) == list(range(1, 9))
    assert {(sweep["fits"], sweep["best"]["score"]) for sweep in sweeps} == {
        (60, sweeps[0]["best"]["score"])
    }

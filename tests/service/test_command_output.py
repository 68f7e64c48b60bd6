"""What a person sees: the answer at a glance, plain refusals, and files that stay whole."""

import os
import re
import sys

import polars as pl
import pytest
from click.testing import CliRunner

from layersweep.backend import connect
from layersweep.cli import program
from layersweep.files import write_whole
from layersweep.presenting.formatting import format_duration, format_score
from layersweep.presenting.text.progress import ProgressDisplay
from layersweep.presenting.text.terminal import format_table
from layersweep_workers.store import open_store
from tests.service.support import EXAMPLE, QUICK, as_flags, invoke, invoke_json
from tests.workers.by_hand import sql


def test_run_tells_how_it_read_then_the_leaderboard_and_the_answer():
    flags = ["--layers", "1-3", "--sizes", "2,8,32", "--activation", "relu,tanh", "--epochs", 4]
    result = invoke("run", EXAMPLE, "--target", "diagnosis", *flags)
    sweep, trials = invoke_json("show", 1), invoke_json("trials", 1)

    assert result.stderr.splitlines()[: len(sweep["notes"])] == sweep["notes"]
    assert result.stdout == invoke("show", 1).stdout
    lines, best = result.stdout.splitlines(), sweep["best"]
    leader = next(line for line in lines if line.split()[:2] == ["1", str(best["id"])])
    assert leader.split()[2:6] == [
        best["architecture"],
        f"{best['parameters']:,}",
        f"{best['score']:.4f}",
        f"{best['standard_error']:.4f}",
    ]
    assert "best" in leader
    assert sum(line.endswith("simplest") for line in lines) == 2  # Among the trials and the steps.
    stopped = sum(trial["state"] == "stopped" for trial in trials)
    assert f"Stopped early, so not ranked: {stopped} trials" in result.stdout
    assert [len(line.split()) for line in lines if re.match(r"\d layers? ", line)] == [5, 5, 5]
    assert max(map(len, lines)) <= 100
    estimate = sweep["estimate"]
    assert f"95% interval {estimate['low']:.4f} to {estimate['high']:.4f}" in result.stdout
    assert f"constant {sweep['findings']['baselines']['constant']:.4f}" in result.stdout
    assert "layersweep predict 1 " in result.stdout


def test_the_map_shows_every_size_that_was_named_and_no_guess():
    invoke("run", EXAMPLE, "--target=diagnosis", "--layers=1", "--sizes=1-12", "--epochs=2")

    lines, size = invoke("show", 1).stdout.splitlines(), invoke_json("show", 1)["findings"]["size"]

    shown = [cell for line in lines if line.startswith("1 layer ") for cell in line.split()[2:]]
    assert shown == [f"{cell['score']:.4f}" + "*" * cell["enough"] for cell in size["cells"]]
    assert len(shown) == 12


def test_the_views_carry_the_same_answer():
    sweep = invoke_json("run", EXAMPLE, *as_flags(QUICK), "--good-enough", 0.9)
    size, own = sweep["findings"]["size"], sweep["findings"]["simplest_model"]["estimate"]

    with open_store() as store:
        answer = sql(store, "SELECT simplest, size_low, size_high, simplest_estimate FROM answers")
        cells = sql(
            store, "SELECT trial, is_enough, training_loss FROM size_map ORDER BY parameters"
        )

    assert answer == [(sweep["simplest"]["architecture"], size["low"], size["high"], own["value"])]
    assert cells == [
        (c["trial"], c["enough"], pytest.approx(c["training_loss"])) for c in size["cells"]
    ]
    assert "enough to reach accuracy 0.9" in invoke("show", 1).stdout


def test_only_the_settings_that_differ_get_a_column():
    invoke("run", EXAMPLE, *as_flags(QUICK), "--batch-size", "16,all")

    heading, *rows = invoke("trials", 1).stdout.splitlines()

    assert "batch size" in heading
    assert "activation" not in heading
    assert {row.split()[7] for row in rows} == {"16", "all"}


def test_a_sweep_without_an_answer_says_why_and_fails():
    flags = ["--arch", 8, "--solver", "sgd", "--learning-rate", "1e30", "--recipe", "classic"]

    result = invoke("run", EXAMPLE, "--target", "mean_area", *flags, "--epochs", 5, status=1)

    assert "Diverged: 1 trial (8)" in result.stdout
    assert "lower --learning-rate" in result.stderr


def test_text_from_users_cannot_steer_the_terminal(folder):
    odd = "[bold]\x1b]0;title\x07\x9b2J"
    table = pl.read_csv(EXAMPLE).rename({"diagnosis": f"y{odd}", "worst_area": f"x{odd}"})
    table.with_columns(pl.col(f"y{odd}") + odd).write_csv(f"{odd}.csv")
    options = as_flags(QUICK | {"target": 31, "name": odd})

    for arguments in ["run", f"{odd}.csv", *options], ["list"], ["inspect", f"{odd}.csv"]:
        output = CliRunner().invoke(program, arguments, color=True).output
        assert "[bold]" in output
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", re.sub("\x1b\\[\\d+m", "", output))
    assert invoke("show", 1, "--json").stdout.isascii()
    assert "\x1b" not in invoke("predict", 1, odd, status=2).stderr


def test_wide_characters_keep_a_table_aligned():
    assert format_table(["name", ">n"], [["年齢", 1], ["age", 10]])[1:] == ["年齢   1", "age   10"]


@pytest.mark.parametrize(
    ("value", "metric", "text"),
    [
        (0.97891, "accuracy", "0.9789"),
        (-123456.7, "r2", "-123,457"),
        (48211.4, "rmse", "48,211"),
        (0.00012344, "rmse", "0.0001234"),
        (3.2e-9, "mae", "3.200e-09"),
        (0.0, "mae", "0.0000"),
    ],
)
def test_a_score_keeps_its_digits_at_any_scale(value, metric, text):
    assert format_score(value, metric) == text


def test_durations():
    texts = [format_duration(seconds) for seconds in (0.26, 59.4, 59.6, 3599.9)]
    assert texts == ["0.3 s", "59 s", "1 min 0 s", "1 h 0 min"]


def test_time_left_counts_from_where_a_resumed_sweep_started(swept, monkeypatch, capsys):
    with connect() as backend:
        sweep = backend.get_summary(1)
    now = 0
    monkeypatch.setattr("layersweep.presenting.text.progress.monotonic", lambda: now)

    with ProgressDisplay() as display:
        display.progress(sweep.model_copy(update={"state": "running", "progress": 0.5}))
        now = 20
        display.progress(sweep.model_copy(update={"state": "running", "progress": 0.6}))

    assert capsys.readouterr().err == "Sweep 1: 60%, 9 fits done, about 1 min 20 s left\n"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["run", "absent.csv", "--target", "y"], "Check the path"),
        (["run", ".", "--target", "y"], "Check the path"),
        (["run", EXAMPLE], "--target"),
        (["run", EXAMPLE, "--target", "diagnosys"], "diagnosis"),
        (["run", EXAMPLE, "--target", 31, "--layers", "3-1"], "write 1-3"),
        (["run", EXAMPLE, "--target", 31, "--folds", "many"], "--folds"),
        (["run", EXAMPLE, "--target", 31, "--metric", "rmse"], "rmse"),
        (
            ["run", EXAMPLE, "--target", 31, "--layers", 9, "--sizes", "1-99", "--shapes", "any"],
            "100,000",
        ),
        (["run", EXAMPLE, "--target", 31, "--test", "absent.csv"], "absent.csv"),
        (["run", EXAMPLE, "--spec", "absent.toml"], "Check the path"),
        (["run", EXAMPLE, "--spec", EXAMPLE], "not TOML"),
        (["run", EXAMPLE, "--spec", "typo.toml"], "Did you mean 'layers'"),
        (["show", "1e9"], "layersweep list"),
        (["resume", 1, "--arch", "wide"], "--arch cannot be"),
        (["predict", 1, EXAMPLE, "--pick", 99], "99"),
        (["predict", 1, EXAMPLE, "--pick", "worst"], "simplest"),
        (["predict", EXAMPLE, EXAMPLE], "not a layersweep model"),
        (["predict", "absent.model", EXAMPLE, "--pick", "best"], "Leave out --pick"),
        (["predict", 1, EXAMPLE, "-o", "predictions.xlsx"], "ends in .csv"),
        (["submit", EXAMPLE, "--target", 31, "--key", "k" * 9000], "Shorten it"),
        (["export", 1, "-o", "absent/best.model"], "Choose another place"),
        (["export", 1, "-o", "."], "folder"),
        (["worker"], "LAYERSWEEP_BROKER_URL"),
    ],
)
def test_a_mistake_is_one_message_with_the_remedy(swept, folder, arguments, remedy):
    (folder / "typo.toml").write_text("layer = 2")

    result = invoke(*arguments, status=2)

    assert result.stdout == ""
    message = result.stderr[result.stderr.index("Error: ") :]
    assert remedy in message
    assert message.count("\n") == 1
    assert len(invoke_json("list")) == 1


def test_a_missing_extra_is_one_message(swept, folder, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("layersweep.export.onnx")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)

    assert '".[onnx]"' in invoke("export", 1, "-o", "best.onnx", status=2).stderr
    assert list(folder.iterdir()) == []


def test_no_output_takes_the_place_of_an_input(swept, folder):
    invoke("example")
    invoke("export", 1, "-o", "best.model")
    (folder / "new.csv").write_bytes((folder / "breast-cancer.csv").read_bytes()[:2000])
    (folder / "link.csv").symlink_to("new.csv")
    database = os.environ["LAYERSWEEP_DATABASE_URL"].removeprefix("sqlite:///")
    before = {path: path.read_bytes() for path in folder.iterdir()}

    invoke("predict", 1, "new.csv", "-o", "link.csv", status=2)
    invoke("predict", "best.model", "new.csv", "-o", "best.model", status=2)
    invoke("export", 1, "-o", "breast-cancer.csv", status=2)
    invoke("export", 1, "-o", database, status=2)
    invoke("example", "new.csv", status=2)

    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_write_that_is_cut_short_leaves_the_old_file(folder):
    path = folder / "predictions.csv"
    path.write_text("old")
    path.chmod(0o600)

    def interrupted():
        with write_whole(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [each.read_text() for each in folder.iterdir()] == ["old"]
    with write_whole(path) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)

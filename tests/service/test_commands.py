"""Each command does its job, and does it alike with and without a service."""

import csv
import io
import shlex

import polars as pl
import pytest

from layersweep.backend import connect
from layersweep.presenting.repeat import repeat_command
from tests.service.support import ENDLESS, EXAMPLE, QUICK, as_flags, invoke, invoke_json, scores
from tests.support.waiting import wait_until


def test_run_gives_the_documented_json_and_the_same_scores_anywhere(anywhere):
    sweep = invoke_json("run", EXAMPLE, *as_flags(QUICK), "--name", "second")

    facts = {name: sweep[name] for name in ("id", "state", "task", "rows", "metric", "name")}
    assert list(facts.values()) == [2, "done", "classification", 569, "accuracy", "second"]
    assert sweep["seconds"] > 0
    assert sweep["estimate"]["low"] < sweep["estimate"]["value"] <= sweep["estimate"]["high"]
    assert sweep["simplest"]["parameters"] <= sweep["best"]["parameters"]
    trials = invoke_json("trials", "last")
    assert trials[0] == sweep["best"]
    assert scores(trials) == scores(invoke_json("trials", 1))
    assert invoke_json("show", 2) == invoke_json("wait", 2) == sweep


def test_a_service_gives_the_same_output(service, monkeypatch):
    commands = [
        ["list"],
        ["list", "--json"],
        ["show", "last"],
        ["show", 1, "--json"],
        ["trials", 1],
        ["trials", 1, "--csv", "--sort", "parameters", "--descending", "--limit", 2],
        ["inspect", EXAMPLE, "--target", "diagnosis"],
        ["predict", 1, EXAMPLE, "--pick", "simplest"],
        ["predict", 1, EXAMPLE, "--pick", 2, "--json"],
    ]
    mistakes = [["show", 99], ["run", EXAMPLE, "--target", "diagnosys"], ["inspect", "absent.csv"]]

    def outputs():
        results = [invoke(*each) for each in commands] + [invoke(*e, status=2) for e in mistakes]
        return [(result.stdout, result.stderr) for result in results]

    local = outputs()
    monkeypatch.setenv("LAYERSWEEP_SERVER", service.url)
    monkeypatch.setenv("LAYERSWEEP_TOKEN", service.token)
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", "not to be opened")
    assert outputs() == local


def test_the_example_is_written_with_its_credit_and_then_inspected(folder):
    assert "CC BY 4.0" in invoke("example").stderr

    inspection = invoke_json("inspect", "breast-cancer.csv", "--target", "diagnosis")
    assert (inspection["rows"], inspection["task"]) == (569, "classification")
    assert [column["role"] for column in inspection["columns"]] == ["feature"] * 30 + ["target"]


def test_resume_extends_a_finished_sweep_without_repeating_a_fit(anywhere):
    before = {trial["id"]: trial for trial in invoke_json("trials", 1)}

    sweep = invoke_json("resume", 1, "--arch", "6x3")

    after = {trial["id"]: trial for trial in invoke_json("trials", 1)}
    assert (sweep["state"], sweep["fits"], after[4]["architecture"]) == ("done", 12, "6x3")
    assert all(after[id]["seconds"] == trial["seconds"] for id, trial in before.items())


def test_a_submitted_sweep_waits_for_a_worker_and_can_be_run_here(swept):
    submitted = invoke("submit", EXAMPLE, *as_flags(QUICK))
    assert "layersweep wait 2" in submitted.stdout
    assert "To train it here: layersweep resume 2" in submitted.stderr
    assert invoke_json("wait", 2, "--timeout", 0, status=1)["state"] == "queued"

    assert invoke_json("resume", 2)["state"] == "done"


def test_a_key_makes_submit_safe_to_repeat(anywhere):
    arguments = ["submit", EXAMPLE, *as_flags(QUICK), "--key", "nightly"]

    assert invoke_json(*arguments)["id"] == invoke_json(*arguments)["id"] == 2
    assert "another sweep" in invoke(*arguments, "--seed", 1, status=2).stderr


def test_cancel_requeue_and_delete(anywhere):
    invoke("submit", EXAMPLE, *as_flags(ENDLESS))

    assert invoke_json("cancel", "last")["state"] == "cancelled"
    assert "layersweep resume 2" in invoke("wait", 2, status=1).stdout
    assert "resume 2" in invoke("predict", 2, EXAMPLE, status=2).stderr
    assert invoke_json("resume", 2, "--queue")["state"] in ("queued", "running")
    assert invoke_json("delete", 2) == {"id": 2, "deleted": True}
    assert [sweep["id"] for sweep in invoke_json("list")] == [1]


def test_workers_lists_what_each_is_running(service):
    service.client.submit(EXAMPLE, **ENDLESS)

    wait_until(lambda: "sweep 2: 64" in invoke("workers", "--here").stdout, what="the pack")


def test_the_health_check_of_a_worker_fails_when_there_is_none():
    assert invoke_json("workers") == []
    invoke("workers", "--here", status=1)


def test_trials_are_filtered_sorted_and_paged(swept):
    def architectures(*flags):
        return [trial["architecture"] for trial in invoke_json("trials", 1, *flags)]

    assert architectures("--sort", "parameters", "--descending") == ["8", "4", "linear"]
    assert architectures("--sort", "parameters", "--offset", 1, "--limit", 1) == ["4"]
    assert architectures("--layers", 0) == ["linear"]
    assert architectures("--arch", 8) == ["8"]
    assert architectures("--state", "diverged") == []
    rows = list(csv.DictReader(io.StringIO(invoke("trials", 1, "--csv").stdout)))
    assert [(row["rank"], row["epochs"]) for row in rows] == [("1", "8"), ("2", "8"), ("3", "8")]


def test_an_exported_model_predicts_like_its_sweep_with_no_database(anywhere, folder, monkeypatch):
    table = pl.read_csv(EXAMPLE)
    table.select(reversed(table.columns[:-1])).write_csv("new.csv")
    invoke("predict", 1, "new.csv", "-o", "from-sweep.csv")
    invoke("export", 1, "-o", "best.model")
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", "not to be opened")
    monkeypatch.setenv("LAYERSWEEP_SERVER", "not to be called")

    printed = invoke("predict", "best.model", "new.csv").stdout

    assert printed == (folder / "from-sweep.csv").read_text()
    predictions = pl.read_csv("from-sweep.csv")
    assert predictions.columns == ["prediction", "p_benign", "p_malignant", "row", "warning"]
    assert (predictions["prediction"] == table["diagnosis"]).mean() > 0.9
    rows = invoke_json("predict", "best.model", "new.csv")
    assert [row["prediction"] for row in rows] == predictions["prediction"].to_list()


def test_export_and_report_write_by_extension(anywhere, folder):
    import onnx

    invoke("export", 1, "--pick", "simplest", "-o", "simplest.onnx")
    invoke("report", "last", "-o", "report.html")

    assert len(onnx.load("simplest.onnx").graph.input) == 30
    assert "diagnosis" in (folder / "report.html").read_text()


def test_a_spec_file_gives_options_and_a_flag_wins(folder):
    lines = ['target = "diagnosis"', 'arch = ["4", "linear"]', "batch-size = 64", "epochs = 50"]
    (folder / "sweep.toml").write_text("\n".join([*lines, "early_stopping = true", "folds = 2"]))

    flags = ["--spec", "sweep.toml", "--epochs", 3, "--no-early-stopping"]
    spec = invoke_json("run", EXAMPLE, *flags)["spec"]

    chosen = [spec[name] for name in ("arch", "batch_size", "epochs", "early_stopping", "folds")]
    assert chosen == [["4", "linear"], [64], [3], False, 2]


def test_a_test_file_is_scored(anywhere, folder):
    table = pl.read_csv(EXAMPLE)
    table[100:].write_csv("train.csv")
    table[:100].write_csv("test.csv")

    output = invoke("run", "train.csv", *as_flags(QUICK), "--test", "test.csv").stdout

    predictions = invoke_json("predict", "last", "test.csv")
    right = sum(
        row["prediction"] == label
        for row, label in zip(predictions, table["diagnosis"][:100], strict=True)
    )
    assert f"accuracy {right / 100:.4f}" in output.partition("Test file")[2]


@pytest.mark.parametrize(
    "flags",
    [
        "--target diagnosis --layers 1-2 --sizes 3,5 --shapes uniform,funnel "
        "--class-weight malignant=2",
        "--target 'area, mean' --ignore diagnosis --arch 4 --recipe classic --no-early-stopping "
        '--activation tansig,relu --batch-size all --missing -200 --time 5m --name "Bob\'s $run"',
    ],
)
def test_the_repeating_command_makes_the_same_sweep(folder, flags):
    pl.read_csv(EXAMPLE).rename({"mean_area": "area, mean"}).write_csv("my data.csv")
    first = invoke_json("run", "my data.csv", *shlex.split(flags), "--epochs", 2, "--folds", 2)
    with connect() as backend:
        command = repeat_command(backend.get_sweep(1))

    second = invoke_json(*shlex.split(command)[1:])

    assert second["spec"] == first["spec"]
    assert scores(invoke_json("trials", 2)) == scores(invoke_json("trials", 1))


def test_a_secret_may_come_from_a_file(folder, monkeypatch):
    url = f"sqlite:///{folder / 'named.db'}"
    (folder / "url").write_text(url + "\n")
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", "")
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL_FILE", "url")

    assert invoke_json("migrate") == {"database": url}
    assert (folder / "named.db").exists()

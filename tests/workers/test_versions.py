"""Sweeps that one version begins and another meets."""

import json
import logging
import os
import re
import shutil
from pathlib import Path

import pytest
from sqlalchemy import text

import layersweep_engine
from layersweep_engine import formats, kernels
from layersweep_engine.conclusion.notes import CUT_SHORT
from layersweep_engine.errors import NewerVersionError
from layersweep_engine.versions import METHOD
from layersweep_workers import local, sweeps
from layersweep_workers.reports import MAX_ID
from layersweep_workers.store import history, leaderboard, monitoring, queries
from layersweep_workers.worker import Worker
from tests.service.support import EXAMPLE, Command, invoke, invoke_json
from tests.support.datasets import classification
from tests.support.sweeps import RACE, outcome, submission, sweep_partly, wait_for_end
from tests.support.waiting import wait_until
from tests.workers.by_hand import change, sql

LATER = {
    "method": (None, None, f"method is {METHOD + 1}"),
    "option": ("sweep_details.spec", {"later": 1}, "its later is 1"),
    "search": ("sweep_details.spec", {"search": "later"}, "its search is 'later'"),
    "spec format": ("sweep_details.spec", {"format_version": 9}, "format is 9"),
    "setting": ("trials.settings", {"later": 1}, "setting 'later'"),
    "solver": ("trials.settings", {"solver": "later"}, "solver 'later'"),
    "settings format": ("trials.settings", {"format_version": 9}, "format is 9"),
}
"""Each sign of a later version: a column, what its JSON gains, and how that is told."""


def stored_json(store, column):
    table, name = column.split(".")
    rows = sql(store, f"SELECT CAST({name} AS TEXT) FROM {table}")
    return [json.loads(value) for (value,) in rows]


def make_later(store, sign):
    column, gain, told = LATER[sign]
    if column is None:
        change(store, f"UPDATE sweeps SET method = {METHOD + 1}")
        change(store, "UPDATE packs SET fits = '[[1, 0, 0, 0, 5, 0.5]]'")
    else:
        update = text("UPDATE {} SET {} = :value".format(*column.split(".")))
        value = json.dumps(stored_json(store, column)[0] | gain)
        store.write(lambda connection: connection.execute(update, {"value": value}))
    return told


@pytest.mark.parametrize("sign", LATER)
def test_a_worker_leaves_a_later_sweep_alone_says_why_and_goes_on(store, sign, caplog):
    later = sweeps.submit(store, submission())
    told = make_later(store, sign)
    ours = sweeps.submit(store, submission())

    with caplog.at_level(logging.WARNING), Worker(store, 2) as worker:
        assert wait_for_end(store, ours).state == "done"
        assert worker.drain(60)
        assert worker.failure is None

    summary = queries.get_summary(store, later)
    assert (summary.state, summary.fits) == ("queued", 0)
    assert told in summary.reason
    assert [told in message for message in caplog.messages] == [True]
    assert set(sql(store, "SELECT deaths, token FROM packs")) == {(0, None)}


def test_a_dataset_of_a_later_format_is_left_to_a_worker_that_reads_it(sqlite_store, monkeypatch):
    later = formats.Format("dataset", (dict,))
    with monkeypatch.context() as patch:
        patch.setattr(formats, "DATASET", later)
        sweep = sweeps.submit(sqlite_store, submission())
    with Worker(sqlite_store, 2) as worker:
        assert worker.drain(60)
    assert "format is 2" in queries.get_summary(sqlite_store, sweep).reason

    monkeypatch.setattr(formats, "DATASET", later)
    with Worker(sqlite_store, 2):
        ended = wait_for_end(sqlite_store, sweep)

    assert (ended.state, ended.reason, ended.fits) == ("done", None, 9)


def test_a_celery_worker_outlives_a_later_sweep(sqlite_store, redis_url):
    sweeps.submit(sqlite_store, submission())
    make_later(sqlite_store, "option")

    with Command("worker", LAYERSWEEP_BROKER_URL=redis_url) as worker:
        wait_until(lambda: "Leaving sweep 1 to other workers" in worker.log)
        assert wait_for_end(sqlite_store, sweeps.submit(sqlite_store, submission())).state == "done"
        assert len(monitoring.list_workers(sqlite_store)) == 1
        assert "Traceback" not in worker.log


@pytest.mark.parametrize("sign", LATER)
def test_commands_list_a_later_sweep_and_refuse_to_go_on_with_it(sqlite_store, sign):
    local.run(sqlite_store, submission())
    told = make_later(sqlite_store, sign)

    assert invoke("list").stdout.splitlines()[1].split()[:2] == ["1", "done"]
    for arguments in ["resume", 1, "--arch", 8], ["predict", 1, EXAMPLE, "--pick", 1]:
        assert told in invoke(*arguments, status=2).stderr
    assert queries.get_summary(sqlite_store, 1).state == "done"
    invoke("delete", 1)


def test_a_sweep_with_a_later_metric_is_listed_but_not_ranked(sqlite_store):
    local.run(sqlite_store, submission())
    change(sqlite_store, "UPDATE sweeps SET metric = 'later'")

    assert "done" in invoke("list").stdout
    with pytest.raises(NewerVersionError, match="metric 'later'"):
        leaderboard.list_trials(sqlite_store, 1)


def test_findings_with_a_further_metric_show_the_known_ones(sqlite_store, tmp_path):
    invoke("run", EXAMPLE, "--target", "diagnosis", "--test", EXAMPLE, "--arch", 2, "--epochs", 1)

    def views():
        invoke("report", 1, "-o", tmp_path / "report.html")
        return invoke("show", 1).stdout, (tmp_path / "report.html").read_text()

    before = views()
    further = "json_set(findings, '$.metrics.later', 0.5, '$.test.later', 0.5)"
    change(sqlite_store, f"UPDATE sweep_details SET findings = {further}")

    assert views() == before
    assert all("balanced accuracy" in view.lower() for view in before)
    assert invoke_json("show", 1)["findings"]["metrics"]["later"] == 0.5


def test_an_earlier_sweep_that_has_not_begun_gets_todays_whole_search(store):
    queued = sweeps.submit(store, submission(RACE))
    change(store, f"UPDATE sweeps SET method = {METHOD - 1}")
    change(store, "UPDATE trials SET seed = 0")

    assert local.resume(store, queued).method == METHOD
    assert outcome(store, queued) == outcome(store, local.run(store, submission(RACE)).id)


def test_a_sweep_records_its_method_its_vector_width_and_its_formats(store):
    sweep = local.run(store, submission(inspection={"rows": 1}))

    assert (sweep.method, sweep.vector_widths) == (METHOD, [kernels.vector_width()])
    assert set(sql(store, "SELECT vector_width FROM fit_results")) == {(kernels.vector_width(),)}
    for column in [
        "sweep_details.spec",
        "sweep_details.inspection",
        "sweep_details.findings",
        "trials.settings",
        "datasets.schema",
    ]:
        assert {value["format_version"] for value in stored_json(store, column)} == {1}


def test_fits_from_processors_of_two_widths_show_both(sqlite_store):
    sweep = local.run(sqlite_store, submission()).id
    other = 8 if kernels.vector_width() == 4 else 4
    generic = {"LAYERSWEEP_VECTOR_LANES": str(other)}

    with Command("resume", sweep, "--arch", 3, "--json", **generic) as resume:
        widths = json.loads(resume.finish())["vector_widths"]

    assert widths == sorted([other, kernels.vector_width()])


def test_a_key_finds_its_sweep_after_an_option_is_added_or_the_sweep_is_extended(sqlite_store):
    sweep = local.run(sqlite_store, submission(key="k")).id
    local.resume(sqlite_store, sweep, ["3"])
    change(sqlite_store, "UPDATE sweep_details SET spec = json_remove(spec, '$.patience')")

    assert sweeps.submit(sqlite_store, submission(key="k")) == sweep


def test_a_trial_scores_the_same_before_and_after_its_settings_are_stored(sqlite_store):
    """This grid has equal settings that differ in spelling, as 0 does from 0.0."""
    options = {"search": "grid", "epochs": 1, "folds": 2}
    given = submission(options, classification(rows=60))
    here = local.run(sqlite_store, given).id

    stored = local.resume(sqlite_store, sweeps.submit(sqlite_store, given)).id

    assert outcome(sqlite_store, stored) == outcome(sqlite_store, here)


def edit(path, pattern, replacement):
    edited, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count, f"{path.name} has no match for {pattern}"
    path.write_text(edited)


def next_version(folder, raises_method):
    """A copy of the engine with another learning rate, and a new setting ahead of the others."""
    source = Path(layersweep_engine.__file__).parent
    engine = shutil.copytree(source, folder / source.name)
    edit(engine / "trials/recipes.py", r'Variant\("relu", 0\.02, ', 'Variant("relu", 0.03, ')
    edit(engine / "trials/settings.py", "    activation: str", r"    later: int = 0\n\g<0>")
    if raises_method:
        edit(engine / "versions.py", f"METHOD = {METHOD}", f"METHOD = {METHOD + 1}")
    # The kernels stay where they are, so that their compiled code is found.
    edit(engine / "kernels/__init__.py", r"\Z", f"__path__ = [{str(source / 'kernels')!r}]\n")
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


@pytest.mark.parametrize("raises_method", [True, False], ids=["raised", "not raised"])
@pytest.mark.parametrize(("search", "fits"), [("race", 10), ("tpe", 35)])
def test_a_sweep_outlives_a_new_recipe_and_setting(
    sqlite_store, tmp_path, search, fits, raises_method
):
    sweep_partly(
        EXAMPLE, fits, target="diagnosis", search=search, sizes="4,8,32", folds=3, epochs=5
    )
    before = history.get_rounds(sqlite_store, 1, 1, MAX_ID)
    started = invoke_json("show", 1)["trials"]

    with Command("resume", 1, "--json", **next_version(tmp_path, raises_method)) as resume:
        ended = json.loads(resume.finish())

    assert (ended["state"], ended["trials"], ended["method"]) == ("done", started, METHOD)
    assert ended["best"]["settings"]["later"] == 0
    assert CUT_SHORT in ended["findings"]["notes"]
    assert len(before) == fits
    assert set(before) < set(history.get_rounds(sqlite_store, 1, 1, MAX_ID))

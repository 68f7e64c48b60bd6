"""What users stored with any released version opens whole in this one."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from layersweep_engine import kernels
from layersweep_engine.conclusion.notes import CUT_SHORT
from layersweep_engine.control import Control
from layersweep_engine.sweep import fitting
from layersweep_engine.versions import METHOD
from layersweep_workers.cache import SweepCache
from layersweep_workers.reports import MAX_ID
from layersweep_workers.store import history, open_store
from tests.service.support import invoke, invoke_json
from tests.stored.keep import observe, retrain
from tests.support.processes import ROOT
from tests.support.servers import find_program

VERSIONS = sorted(table.parent for table in Path(__file__).parent.glob("*/table.csv"))
each_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


def unzip(path):
    return gzip.decompress(path.read_bytes())


def read_json(path):
    return json.loads(unzip(path))


def restore(folder, prefix, database_url, monkeypatch):
    """Make a kept database the test's own, and return what it showed when it was kept."""
    kind = database_url.partition(":")[0]
    content = unzip(folder / f"{prefix}{kind}.gz")
    if kind == "sqlite":
        Path(database_url.removeprefix("sqlite:///")).write_bytes(content)
    else:
        load = [find_program("psql"), "--set=ON_ERROR_STOP=1", database_url]
        subprocess.run(load, input=content, check=True, capture_output=True)
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", database_url)
    return read_json(folder / f"{prefix}{kind}.json.gz")


def assert_holds(seen, kept):
    """A later version may show more, and another processor may round differently."""
    if isinstance(kept, dict):
        for name, value in kept.items():
            assert_holds(seen[name], value)
    elif isinstance(kept, list):
        for pair in zip(seen, kept, strict=True):
            assert_holds(*pair)
    else:
        assert seen == (pytest.approx(kept, abs=1e-4) if isinstance(kept, float) else kept)


def test_there_is_a_version_to_open():
    assert VERSIONS


@each_version
def test_a_database_opens_whole_and_can_be_worked_on(folder, database_url, monkeypatch, tmp_path):
    kept = restore(folder, "", database_url, monkeypatch)

    assert_holds(observe(folder / "table.csv"), kept)

    invoke("report", 1, "-o", tmp_path / "report.html")
    assert invoke_json("resume", 3)["state"] == "done"
    assert invoke_json("resume", 2, "--arch", "3x3")["trials"] == 2


@each_version
def test_a_trial_is_trained_again_as_it_was(folder, database_url, monkeypatch):
    restore(folder, "", database_url, monkeypatch)

    assert_holds(retrain(folder / "table.csv"), read_json(folder / "retrained.json.gz"))


@each_version
def test_a_stored_fit_is_trained_again_to_its_stored_loss(folder, monkeypatch):
    """So its folds, its preprocessing and its settings all still mean what they did."""
    restore(folder, "", os.environ["LAYERSWEEP_DATABASE_URL"], monkeypatch)
    with open_store() as store:
        for sweep in 1, 2:
            cache = SweepCache(store, sweep, history.get_inputs(store, sweep))
            problem, trials, results = cache.problem(), cache.trials(MAX_ID), cache.results(MAX_ID)
            gaps = []
            for stored in results:
                monkeypatch.setattr(fitting, "fit_seed", lambda *_, seed=stored.seed: seed)
                trial = trials[stored.fit.trial - 1]
                again = fitting.run_fit(problem, trial, stored.fit, Control(), cache.models().teach)
                gaps.append(abs(again.loss - stored.loss))
            # At another vector width sums round differently, which leads the odd fit astray.
            astray = 0 if results[0].vector_width == kernels.vector_width() else len(gaps) // 10
            assert sum(gap > 1e-3 for gap in gaps) <= astray, gaps


@each_version
@pytest.mark.parametrize("sweep", [1, 2], ids=["race", "tpe"])
def test_an_unfinished_sweep_ends_with_its_fits_kept(folder, sweep, database_url, monkeypatch):
    kept = restore(folder, "unfinished-", database_url, monkeypatch)
    assert_holds(observe(folder / "table.csv"), kept)
    with open_store() as store:
        before = history.get_rounds(store, sweep, 1, MAX_ID)

        ended = invoke_json("resume", sweep)
        extended = invoke_json("resume", sweep, "--arch", "5x3")

        assert set(before) < set(history.get_rounds(store, sweep, 1, MAX_ID))
    assert ended["state"] == "done"
    assert (CUT_SHORT in ended["findings"]["notes"]) == (ended["method"] < METHOD)
    assert extended["estimate"]["high"] < extended["findings"]["baselines"]["constant"]
    added = invoke_json("trials", sweep, "--arch", "5x3")
    has_size_stage = any(trial["settings"]["teachers"] for trial in invoke_json("trials", sweep))
    assert [trial["state"] for trial in added] == ["done"] * (1 + has_size_stage)


@each_version
def test_a_model_file_predicts_what_it_did(folder):
    kept = read_json(folder / "sqlite.json.gz")["predictions"]

    for name in "1-best", "2-best":
        seen = invoke_json("predict", folder / f"{name}.model", folder / "table.csv")
        assert_holds(seen[:10], kept[name])


@each_version
@pytest.mark.parametrize(
    "name", ["MLPClassifier", "MLPRegressor", "SweepClassifier", "SweepRegressor"]
)
def test_a_pickled_estimator_loads_in_a_new_process_and_does_what_it_did(folder, name):
    script = """if True:
        import json, pickle, sys
        estimator = pickle.load(sys.stdin.buffer)
        from tests.stored.keep import observe_estimator
        estimators = [estimator, pickle.loads(pickle.dumps(estimator))]
        print(json.dumps([observe_estimator(each, sys.argv[1]) for each in estimators]))
    """
    output = subprocess.check_output(
        [sys.executable, "-c", script, folder / "table.csv"],
        input=unzip(folder / f"{name}.pickle.gz"),
        cwd=ROOT,
    )

    assert_holds(json.loads(output), [read_json(folder / f"{name}.json.gz")] * 2)

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import layersweep
from layersweep import InputError, SweepClassifier, SweepRegressor
from layersweep_workers.store import open_store, queries

QUICK = {"arch": ["linear", "8"], "search": "grid", "recipe": "classic", "epochs": 30, "folds": 3}
ROWS = 120
X = np.random.default_rng(0).normal(size=(ROWS, 3))
IS_HIGH = X[:, 0] > 0


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_may_have_categories_and_missing_cells(library):
    site = np.where(IS_HIGH, "north", "south").tolist()
    frame = library.DataFrame({"site": site, "dose": [None, *X[1:, 1].tolist()]})
    estimator = SweepRegressor(**QUICK, early_stopping=False).fit(frame, IS_HIGH * 100.0)
    new = library.DataFrame({"site": ["north", "south", "west"], "dose": [None, 0.5, 0.0]})
    copied = pickle.loads(pickle.dumps(estimator))
    north, south, unseen = copied.predict(new)
    assert (copied.sweep_, copied.best_) == (estimator.sweep_, estimator.best_)
    assert copied.leaderboard_.equals(estimator.leaderboard_)
    assert list(copied.leaderboard_.dtypes) == list(estimator.leaderboard_.dtypes)
    assert (north, south) == pytest.approx((100, 0), abs=15)
    assert south < unseen < north
    assert sorted(estimator.leaderboard_["architecture"]) == ["8", "linear"]
    assert isinstance(estimator.leaderboard_, library.DataFrame)
    assert estimator.estimate_.low <= estimator.estimate_.value <= estimator.estimate_.high


@pytest.mark.parametrize("labels", [["NA", " a"], [10, 9], [False, True]], ids=str)
def test_labels_stay_as_they_are_in_the_estimator_and_its_model(labels, tmp_path):
    y = np.array(labels)[IS_HIGH.astype(int)]
    estimator = SweepClassifier(**QUICK, early_stopping=False).fit(X, y)
    predicted = estimator.predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.9
    assert (estimator.classes_[estimator.predict_proba(X).argmax(axis=1)] == predicted).all()
    estimator.model_.save(tmp_path / "model")
    assert layersweep.load(tmp_path / "model").predict(X).tolist() == predicted.tolist()


def test_groups_keep_near_copies_of_a_row_out_of_its_own_validation():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 5)
    rows, y = random.normal(size=(40, 30))[groups], (groups % 2)
    rows += 0.01 * random.normal(size=rows.shape)  # Exact copies stay together unasked.
    estimator = SweepClassifier(**QUICK, early_stopping=False)
    assert estimator.fit(rows, y).best_.score > 0.9
    assert estimator.fit(rows, y, groups=groups).best_.score < 0.75


def test_rows_without_weight_are_not_learned():
    y, weights = np.r_[IS_HIGH, ~IS_HIGH], np.repeat([0, 1], ROWS)
    estimator = SweepClassifier(**QUICK, early_stopping=False).fit(np.vstack([X, X]), y, weights)
    assert estimator.score(X, ~IS_HIGH) > 0.9


def test_class_weights_go_by_label():
    noise = np.arange(ROWS) % 2 == 0
    assert SweepClassifier(**QUICK, class_weight={True: 50}).fit(X, noise).predict(X).mean() > 0.9


def test_a_sweep_leaves_nothing_behind_unless_given_a_database(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    url = os.environ["LAYERSWEEP_DATABASE_URL"]
    SweepClassifier(**QUICK).fit(X, IS_HIGH)
    assert not any(tmp_path.iterdir())
    assert not Path(url.removeprefix("sqlite:///")).exists()
    estimator = SweepClassifier(**QUICK, database=url, name="kept").fit(X, IS_HIGH)
    with open_store(url) as store:
        assert queries.get_sweep(store, estimator.sweep_.id).name == "kept"


def test_random_state_is_the_seed():
    seeded, same, other = (
        SweepRegressor(**QUICK, **seed).fit(X, X[:, 0] ** 2).predict(X)
        for seed in ({"seed": 5}, {"random_state": np.int64(5)}, {"random_state": 6})
    )
    np.testing.assert_array_equal(seeded, same)
    assert not np.array_equal(seeded, other)


def test_simplest_is_one_network_and_options_may_be_arrays():
    options = QUICK | {"arch": (), "layers": np.int64(1), "sizes": np.array([2, 3])}
    estimator = SweepRegressor(**options, pick="simplest").fit(X, X[:, :2] * 2)
    assert f"one network ({estimator.simplest_.architecture}," in estimator.model_.description
    assert estimator.predict(X).shape == (ROWS, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"pick": "worst"}, "pick"), ({"sizes": 0}, "sizes"), ({"threads": 0}, "threads")],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        SweepClassifier(**options).fit(X, IS_HIGH)


def test_importing_the_estimators_loads_no_database_or_table_reader():
    code = "import sys, layersweep.estimators; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sqlalchemy", "polars", "numba"} & set(loaded)

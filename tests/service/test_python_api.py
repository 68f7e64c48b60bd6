import os
import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import layersweep
from tests.service.support import EXAMPLE, QUICK, invoke_json, scores


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_gives_the_sweep_of_its_file_and_a_frame_of_its_own_kind(swept, library):
    frame = library.read_csv(EXAMPLE)

    result = layersweep.sweep(frame, **QUICK)

    assert scores(invoke_json("trials", result.id)) == scores(invoke_json("trials", 1))
    assert isinstance(result.leaderboard, library.DataFrame)
    assert result.leaderboard["architecture"][0] == result.best.architecture
    assert result.estimate.low > result.baselines.constant
    assert (result.predict(frame) == frame["diagnosis"].to_numpy()).mean() > 0.9
    assert f"{result.estimate.value:.4f}" in repr(result)
    assert "\x1b" not in repr(result)


def test_a_notebook_shows_the_result():
    result = layersweep.sweep(EXAMPLE, **QUICK)

    assert result.best.architecture in result._repr_html_()


def test_arrays_with_several_targets(capsys):
    features = np.random.default_rng(0).normal(size=(300, 3))
    targets = features[:, :2] * [1, 1000]

    result = layersweep.sweep(features, targets, arch="linear", folds=2, progress=False)

    assert np.abs((result.predict(features) - targets) / [1, 1000]).mean() < 0.2
    assert capsys.readouterr() == ("", "")
    with pytest.raises(layersweep.InputError, match="no probabilities"):
        result.predict_proba(features)


def test_a_saved_model_predicts_alike_with_no_database(tmp_path, monkeypatch):
    frame = pd.read_csv(EXAMPLE)
    frame["diagnosis"] = (frame["diagnosis"] == "malignant") * 7
    result = layersweep.sweep(frame, **QUICK)
    result.save(tmp_path / "simplest.model", pick="simplest")
    expected = result.predict_proba(frame, pick="simplest")
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", "not to be opened")

    model = layersweep.load(tmp_path / "simplest.model")

    assert model.classes.tolist() == [0, 7]
    assert model.inputs == tuple(frame.columns[:-1])
    np.testing.assert_array_equal(model.predict_proba(frame), expected)
    assert model.predict(frame.iloc[0].to_dict()).tolist() == [7]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(frame), expected)
    with pytest.raises(layersweep.InputError, match="'folds' does not apply"):
        model.predict(frame, folds=3)


def test_a_bad_option_names_the_near_one():
    with pytest.raises(layersweep.InputError, match="Did you mean 'layers'"):
        layersweep.sweep(EXAMPLE, "diagnosis", layer=2)


def test_a_failed_sweep_raises_with_its_reason():
    options = {"arch": "8", "solver": "sgd", "learning_rate": 1e30, "recipe": "classic"}
    with pytest.raises(layersweep.SweepError, match="lower --learning-rate"):
        layersweep.sweep(EXAMPLE, "mean_area", epochs=5, **options)


def test_the_default_database_is_private(tmp_path, monkeypatch):
    monkeypatch.delenv("LAYERSWEEP_DATABASE_URL")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("LAYERSWEEP_SERVER", "not to be called")
    previous = os.umask(0o022)
    try:
        result = layersweep.sweep(EXAMPLE, **QUICK)
    finally:
        os.umask(previous)

    assert result.id == 1
    (database,) = tmp_path.rglob("layersweep.db")
    assert database.parent.stat().st_mode & 0o077 == 0


def test_a_hand_set_network_computes_xor():
    weights, thresholds = [[[1, 1], [1, 1]], [[1], [-1]]], [[0.5, 1.5], [0.5]]
    network = layersweep.Network.from_weights(weights, thresholds, "threshold", "threshold")

    assert network.predict([[0, 0], [0, 1], [1, 0], [1, 1]]).ravel().tolist() == [0, 1, 1, 0]


def test_every_exported_name_is_there():
    assert all(getattr(layersweep, name) for name in dir(layersweep))
    assert set(layersweep.__all__) <= set(dir(layersweep))
    assert not hasattr(layersweep, "absent")


def test_an_estimator_names_the_extra_that_it_needs(monkeypatch):
    for name in list(sys.modules):
        if name.startswith("layersweep.estimators"):
            monkeypatch.delitem(sys.modules, name)
        elif name.startswith("sklearn."):
            monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setitem(sys.modules, "sklearn", None)

    with pytest.raises(ImportError, match=r"\.\[sklearn\]"):
        layersweep.MLPClassifier()

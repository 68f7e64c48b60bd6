import copy
import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from layersweep import InputError, MLPClassifier, MLPRegressor
from layersweep.estimators import rows, solvers

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = make_blobs(90, 4, centers=3, cluster_std=5, random_state=0)
X = scale(X)


def classifier(**parameters):
    small = {"hidden_layer_sizes": (5,), "max_iter": 10, "batch_size": 16, "random_state": 0}
    return MLPClassifier(**small | parameters)


def regressor():
    return MLPRegressor(hidden_layer_sizes=(5,), max_iter=5, random_state=0).fit(X, Y)


def by_hand(estimator):
    (first, second), (hidden, last) = estimator.coefs_, estimator.intercepts_
    return (np.maximum(X @ first + hidden, 0) @ second + last).ravel()


@pytest.mark.parametrize(
    "duplicate", [lambda each: each, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_editing_and_assigning_weights_takes_effect(duplicate):
    estimator = duplicate(regressor())
    estimator.coefs_[0][1] *= -3
    np.testing.assert_allclose(estimator.predict(X), by_hand(estimator), atol=1e-5)
    estimator.intercepts_[1] = mine = np.array([7.0])
    np.testing.assert_allclose(estimator.predict(X), by_hand(estimator), atol=1e-5)
    mine += 5
    np.testing.assert_allclose(estimator.predict(X), by_hand(estimator), atol=1e-5)
    estimator.coefs_ = [np.ones((4, 2)), np.ones((2, 1))]
    estimator.intercepts_ = [np.zeros(2), np.ones(1)]
    np.testing.assert_allclose(duplicate(estimator).predict(X), by_hand(estimator), atol=1e-5)


def test_training_goes_on_from_assigned_weights():
    donor, taker = classifier().fit(X, Y), classifier(random_state=1).fit(X, Y)
    taker.coefs_, taker.intercepts_ = donor.coefs_, donor.intercepts_
    before = donor.predict_proba(X)
    taker.set_params(learning_rate_init=1e-5).partial_fit(X, Y)
    np.testing.assert_allclose(taker.predict_proba(X), before, atol=1e-3)
    np.testing.assert_array_equal(donor.predict_proba(X), before)


def test_a_new_fit_leaves_the_weights_of_the_last_alone():
    estimator = classifier().fit(X, Y)
    first = estimator.coefs_[0]
    kept = first.copy()
    estimator.set_params(random_state=1).fit(X, Y)
    np.testing.assert_array_equal(first, kept)


def test_weights_that_do_not_chain_are_refused():
    estimator = regressor()
    estimator.coefs_[1] = np.ones((3, 1))
    with pytest.raises(InputError, match="do not fit intercepts_"):
        estimator.predict(X)


def test_a_pickle_carries_the_optimiser_on():
    original = classifier().partial_fit(X, Y, classes=[0, 1, 2])
    copied = pickle.loads(pickle.dumps(original))
    np.testing.assert_array_equal(
        *(each.partial_fit(X, Y).coefs_[0] for each in (original, copied))
    )


@pytest.mark.parametrize("early_stopping", [False, True])
def test_sparse_rows_in_pieces_train_as_dense_ones(monkeypatch, early_stopping):
    monkeypatch.setattr(rows, "PIECE_CELLS", 30)
    table, weights = np.maximum(X, 0), np.arange(90) // 20
    whole, pieces = (
        classifier(early_stopping=early_stopping, shuffle=False).fit(each, Y, weights)
        for each in (table, sparse.csc_array(table))
    )
    np.testing.assert_array_equal(pieces.predict_proba(table), whole.predict_proba(table))
    np.testing.assert_allclose(pieces.loss_curve_, whole.loss_curve_, rtol=1e-5)


@pytest.mark.parametrize("hidden", [(), (2, 3), (9,)])
@pytest.mark.parametrize("table", [np.maximum(X, 0) * [1, 0, 1, 1], np.zeros((1, 4))])
def test_sparse_rows_predict_as_dense_ones(hidden, table):
    estimator = classifier(hidden_layer_sizes=hidden).fit(X, Y)
    np.testing.assert_allclose(
        estimator.predict_proba(sparse.coo_array(table)), estimator.predict_proba(table), 1e-5
    )


def test_a_large_sparse_matrix_is_never_dense_at_once(monkeypatch):
    monkeypatch.setattr(rows, "PIECE_CELLS", 100_000)
    table, y = sparse.eye_array(3000, format="csr"), np.arange(3000) % 2
    estimator = classifier(max_iter=1).fit(X, Y)
    tracemalloc.start()
    estimator.fit(table, y).predict(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 3000 * 4 / 4


def test_lbfgs_refuses_a_sparse_matrix_that_it_cannot_hold():
    with pytest.raises(InputError, match="Use solver='adam'"):
        classifier(solver="lbfgs").fit(sparse.eye_array(30_000), np.arange(30_000) % 2)


@pytest.mark.parametrize(
    ("class_weight", "by_class"),
    [({"a": 5, "c": 0.5}, [5, 1, 0.5]), ("balanced", [1 / 2, 2, 2])],
)
def test_class_weights_are_sample_weights(class_weight, by_class):
    indices = np.repeat([0, 1, 2], [60, 15, 15])
    y = np.array(["a", "b", "c"])[indices]
    weighted = classifier(class_weight=class_weight).fit(X, y)
    expected = classifier().fit(X, y, np.array(by_class)[indices])
    np.testing.assert_array_equal(weighted.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_matched_by_their_names(library):
    frame = library.DataFrame(dict(zip("abcd", X.T, strict=True)))
    estimator = classifier().fit(frame, Y)
    expected = classifier().fit(X, Y).predict_proba(X)
    np.testing.assert_array_equal(estimator.predict_proba(frame), expected)
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(frame[["b", "a", "c", "d"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        estimator.predict(X)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("cell", [np.nan, np.inf, 1e300])
def test_a_cell_that_float32_cannot_hold_is_refused(cell):
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        regressor().predict(np.array([[0, 1, cell, 3]]))


def test_confident_probabilities_still_rank_the_rows():
    estimator = classifier(hidden_layer_sizes=()).fit(X[:, :1], Y > 0)
    estimator.coefs_[0][:], estimator.intercepts_[0][:] = 1, 0
    assert (np.diff(estimator.predict_proba([[20], [25], [30]])[:, 1]) > 0).all()


@pytest.mark.filterwarnings("error:The y_pr")
def test_probabilities_sum_to_one():
    probabilities = classifier().fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-14)
    assert log_loss(Y, probabilities) > 0


@pytest.mark.parametrize(
    ("parameters", "limit"),
    [
        ({"solver": "adam", "max_iter": 2}, "max_iter"),
        ({"solver": "lbfgs", "max_iter": 2}, "max_iter"),
        ({"solver": "lbfgs", "max_fun": 3}, "max_fun"),
    ],
)
def test_reaching_a_limit_warns_at_the_callers_line(parameters, limit):
    with pytest.warns(ConvergenceWarning, match=f"Raise {limit}") as caught:
        classifier(**parameters).fit(X, Y)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_converging_does_not_warn(solver):
    with warnings.catch_warnings(action="error"):
        assert classifier(solver=solver, max_iter=500, tol=0.05).fit(X, Y).n_iter_ < 500


def test_an_interrupted_fit_keeps_its_weights(monkeypatch):
    def interrupt_third_epoch(estimator):
        if estimator.n_iter_ == 3:
            raise KeyboardInterrupt

    expected = classifier(max_iter=3).fit(X, Y).predict_proba(X)
    monkeypatch.setattr(solvers, "_judge_loss", interrupt_third_epoch)
    with pytest.warns(UserWarning, match="interrupted"):
        np.testing.assert_array_equal(classifier().fit(X, Y).predict_proba(X), expected)


def test_verbose_prints_each_epoch(capsys):
    estimator = classifier(verbose=True, tol=9, n_iter_no_change=1).fit(X, Y)
    *epochs, last = capsys.readouterr().out.splitlines()
    losses = enumerate(estimator.loss_curve_, 1)
    assert epochs == [f"Iteration {number}, loss = {loss:.8f}" for number, loss in losses]
    assert last.endswith("Stopping.")


def test_divergence_is_an_error():
    with pytest.raises(InputError, match="lower learning_rate_init"):
        MLPRegressor(solver="sgd", learning_rate_init=100, random_state=0).fit(X * 100, Y)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: classifier(activation="swish").fit(X, Y), "'activation' parameter"),
        (lambda: classifier(hidden_layer_sizes=(3, 0)).fit(X, Y), "hidden_layer_sizes"),
        (lambda: classifier(hidden_layer_sizes=(2.5,)).fit(X, Y), "hidden_layer_sizes"),
        (lambda: classifier(class_weight={7: 1}).fit(X, Y), "not in class_weight"),
        (lambda: classifier(class_weight="balanced").fit(X, X > 0), "one label a row"),
        (lambda: classifier(class_weight="balanced").partial_fit(X, Y), "all rows at once"),
        (lambda: classifier().partial_fit(X, Y), "first call"),
        (lambda: classifier().partial_fit(X, Y, classes=[0, 1]), "not all of them"),
        (lambda: classifier().fit(X, Y).partial_fit(X, Y, classes=[0, 1]), "differs"),
        (lambda: classifier(early_stopping=True).partial_fit(X, Y, None, Y), "early_stopping"),
        (lambda: classifier(early_stopping=True).fit(X[:9], Y[:9]), "too small"),
        (lambda: classifier(warm_start=True).fit(X, Y).fit(X, Y % 2), "same classes"),
        (lambda: regressor().set_params(hidden_layer_sizes=9).partial_fit(X, Y), "afresh"),
        (lambda: regressor().partial_fit(X, X), "afresh"),
        (lambda: MLPRegressor(loss="poisson").fit(X, Y - 1), "y >= 0"),
        (lambda: classifier(class_weight={0: 0, 1: 0, 2: 0}).fit(X, Y), "no weight"),
        (lambda: classifier(early_stopping=True).fit(X, Y, np.eye(90)[0]), "zero weight"),
        (lambda: classifier().fit(X, Y, -np.ones(90)), "Negative"),
    ],
)
def test_a_mistake_is_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_lbfgs_has_no_partial_fit():
    assert not hasattr(MLPClassifier(solver="lbfgs"), "partial_fit")
    assert not hasattr(MLPRegressor(solver="lbfgs"), "partial_fit")

"""With the same seed, the MLP estimators take the same steps as scikit-learn's."""

import inspect

import numpy as np
import pytest
from sklearn import datasets, neural_network
from sklearn.preprocessing import scale

from layersweep import estimators

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ROWS = 150
SMALL = {"hidden_layer_sizes": (6, 5), "activation": "tanh", "batch_size": 32, "max_iter": 12}


def make_task(name):
    if name == "multilabel":
        X, y = datasets.make_multilabel_classification(ROWS, 6, n_classes=3, random_state=0)
        return "MLPClassifier", scale(X), y
    if name in ("binary", "multiclass"):
        centres = 2 if name == "binary" else 4
        X, y = datasets.make_blobs(ROWS, 6, centers=centres, cluster_std=8, random_state=0)
        return "MLPClassifier", scale(X), np.array(["ant", "bee", "cat", "dog"])[y]
    targets = 3 if name == "multioutput" else 1
    X, y = datasets.make_regression(ROWS, 6, n_targets=targets, noise=9, random_state=0)
    return "MLPRegressor", X, scale(y)


def make_both(kind, **parameters):
    given = SMALL | {"learning_rate_init": 0.01, "random_state": 3} | parameters
    return [getattr(library, kind)(**given) for library in (estimators, neural_network)]


def approx_or_none(expected, **tolerance):
    return None if expected is None else pytest.approx(expected, **tolerance)


def assert_alike(ours, theirs, X, loss_tolerance=2e-3):
    for name in ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_", "n_features_in_"):
        assert getattr(ours, name) == getattr(theirs, name), name
    layers = ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_
    for own, expected in zip(*layers, strict=True):
        np.testing.assert_allclose(own, expected, atol=2e-4)
    for name in ("loss_curve_", "loss_", "best_loss_"):
        assert getattr(ours, name) == approx_or_none(getattr(theirs, name), rel=loss_tolerance)
    for name in ("validation_scores_", "best_validation_score_"):
        assert getattr(ours, name) == approx_or_none(getattr(theirs, name), abs=1e-4)
    for method in ("predict", "predict_proba", "predict_log_proba"):
        if hasattr(theirs, method):
            own, expected = getattr(ours, method)(X), getattr(theirs, method)(X)
            assert (own.dtype, own.shape) == (expected.dtype, expected.shape)
            if own.dtype.kind == "f":
                np.testing.assert_allclose(own, expected, rtol=1e-4, atol=2e-4)
            else:
                np.testing.assert_array_equal(own, expected)


TASKS = ["binary", "multiclass", "multilabel", "regression", "multioutput"]
VARIATIONS = [
    {},
    {"activation": "relu"},
    {"activation": "logistic"},
    {"activation": "identity", "hidden_layer_sizes": 4},
    {"hidden_layer_sizes": ()},
    {"alpha": 0.5},
    {"beta_1": 0.5, "beta_2": 0.9, "epsilon": 0.01},
    {"shuffle": False},
    {"batch_size": "auto", "alpha": 2.0},
    {"tol": 0.05, "n_iter_no_change": 2},
    {"solver": "sgd"},
    {"solver": "sgd", "nesterovs_momentum": False, "momentum": 0.5},
    {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2},
    {
        "solver": "sgd",
        "learning_rate": "adaptive",
        "tol": 0.1,
        "n_iter_no_change": 1,
        "max_iter": 40,
    },
    {"early_stopping": True, "validation_fraction": 0.3, "n_iter_no_change": 2, "tol": 0.01},
]


@pytest.mark.parametrize("kind", ["MLPClassifier", "MLPRegressor"])
def test_parameters_have_the_same_order_kind_and_default(kind):
    ours, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(cls).parameters.values()]
        for cls in (getattr(estimators, kind), getattr(neural_network, kind))
    )
    assert [each for each in ours if each[0] != "class_weight"] == theirs


@pytest.mark.parametrize("parameters", VARIATIONS, ids=str)
@pytest.mark.parametrize("task", TASKS)
def test_fit(task, parameters):
    kind, X, y = make_task(task)
    assert_alike(*(each.fit(X, y) for each in make_both(kind, **parameters)), X)


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_sample_weights(task, early_stopping):
    kind, X, y = make_task(task)
    weights = np.random.default_rng(0).integers(0, 4, ROWS)
    both = [each.fit(X, y, weights) for each in make_both(kind, early_stopping=early_stopping)]
    # scikit-learn counts each batch by its rows, and layersweep by its weight.
    assert_alike(*both, X, loss_tolerance=0.1)


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_warm_start(task, early_stopping):
    kind, X, y = make_task(task)
    both = make_both(kind, warm_start=True, max_iter=4, early_stopping=early_stopping)
    assert_alike(*(each.fit(X, y).fit(X[50:], y[50:]) for each in both), X)


@pytest.mark.parametrize(
    "parameters", [{}, {"solver": "sgd", "learning_rate": "invscaling"}], ids=str
)
@pytest.mark.parametrize("task", TASKS)
def test_partial_fit(task, parameters):
    kind, X, y = make_task(task)
    classes = np.arange(3) if task == "multilabel" else np.unique(y)
    both = make_both(kind, **parameters)
    for each in both:
        each.partial_fit(X[:70], y[:70], **{"classes": classes} if kind == "MLPClassifier" else {})
        each.partial_fit(X[70:], y[70:]).partial_fit(X, y)
    assert_alike(*both, X)


@pytest.mark.parametrize("task", ["regression", "multioutput"])
def test_poisson_loss(task):
    kind, X, y = make_task(task)
    counts = np.random.default_rng(0).poisson(np.exp(y))
    assert_alike(*(each.fit(X, counts) for each in make_both(kind, loss="poisson")), X)


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_lbfgs_finds_the_same_minimum_of_a_convex_loss(task):
    kind, X, y = make_task(task)
    convex = {"solver": "lbfgs", "hidden_layer_sizes": (), "alpha": 3.0, "max_iter": 200}
    weights = np.random.default_rng(0).integers(0, 4, ROWS)
    ours, theirs = (each.fit(X, y, weights) for each in make_both(kind, tol=1e-6, **convex))
    assert ours.loss_ == pytest.approx(theirs.loss_, rel=1e-5)
    np.testing.assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=5e-3)


def test_a_fit_large_enough_for_threads():
    X, y = datasets.make_classification(1600, 40, random_state=0)
    both = make_both("MLPClassifier", hidden_layer_sizes=(128, 64), batch_size=800, max_iter=3)
    assert_alike(*(each.fit(X, y) for each in both), X)


def test_float32_rows_give_float32_answers():
    kind, X, y = make_task("multiclass")
    X = X.astype(np.float32)
    assert_alike(*(each.fit(X, y) for each in make_both(kind)), X)

import numpy as np
import pytest
from sklearn import metrics as peer

from layersweep_engine.data.outcome import Outcome
from layersweep_engine.trials.metrics import METRICS


@pytest.mark.parametrize("classes", [2, 4])
def test_classification_metrics_agree_with_scikit_learn(classes):
    random = np.random.default_rng(classes)
    labels, weights = random.integers(classes, size=200), random.random(200)
    odds = random.integers(1, 5, size=(200, classes))  # Many ties.
    p = odds / odds.sum(axis=1, keepdims=True)
    chosen, weighted, binary = p.argmax(axis=1), {"sample_weight": weights}, classes == 2
    expected = {
        "accuracy": peer.accuracy_score(labels, chosen, **weighted),
        "balanced_accuracy": peer.balanced_accuracy_score(labels, chosen, **weighted),
        "f1": peer.f1_score(labels, chosen, average="binary" if binary else "macro", **weighted),
        "auc": peer.roc_auc_score(labels, p[:, 1] if binary else p, multi_class="ovr", **weighted),
        "log_loss": peer.log_loss(labels, p, **weighted),
    }
    outcome = Outcome(labels[:, None] * 1.0, p)
    assert {name: METRICS[name].score(outcome, weights) for name in expected} == pytest.approx(
        expected
    )


@pytest.mark.parametrize("outputs", [1, 3])
def test_regression_metrics_agree_with_scikit_learn(outputs):
    random = np.random.default_rng(outputs)
    actual, weights = 1e6 + random.normal(size=(200, outputs)), random.random(200)
    predicted = actual + random.normal(size=actual.shape) / 2
    peers = {
        "rmse": peer.root_mean_squared_error,
        "mae": peer.mean_absolute_error,
        "r2": peer.r2_score,
    }
    for name, function in peers.items():
        score = METRICS[name].score(Outcome(actual, predicted), weights)
        assert score == pytest.approx(function(actual, predicted, sample_weight=weights))


def test_many_weightings_at_once_give_what_each_gives_alone():
    random = np.random.default_rng(0)
    outcome = Outcome(random.integers(3, size=(50, 1)) * 1.0, random.dirichlet([1, 1, 1], 50))
    weightings = random.integers(3, size=(4, 50)) * 1.0
    for metric in METRICS.values():
        alone = [metric.score(outcome, weights) for weights in weightings]
        assert metric.under(outcome, weightings) == pytest.approx(alone)


def test_an_undefined_score_is_none():
    assert METRICS["auc"].score(Outcome(np.zeros((2, 1)), np.eye(2)), np.ones(2)) is None
    assert METRICS["r2"].score(Outcome(np.ones((2, 1)), np.zeros((2, 1))), np.ones(2)) is None

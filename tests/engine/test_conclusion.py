from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from numpy.testing import assert_allclose

from layersweep_engine.conclusion.conclude import conclude
from layersweep_engine.control import Control
from layersweep_engine.trials.metrics import METRICS
from layersweep_engine.trials.standings import Validation, standard_error
from tests.engine.sweeping import make_dataset, plane, product_of_two, sweep


def test_the_standard_error_allows_for_the_overlap_of_folds():
    shuffled = Validation(5, 1, METRICS["rmse"])
    forward = replace(shuffled, forward=True)  # It trains on 3 periods on average, and scores 1.

    assert standard_error([1, 2, 3, 4, 5], shuffled) == pytest.approx(
        (2.5 * (1 / 5 + 1 / 4)) ** 0.5
    )
    assert standard_error([1, 2, 3, 4, 5], forward) == pytest.approx((2.5 * (1 / 5 + 1 / 3)) ** 0.5)


def test_on_linear_data_simplest_is_linear_and_the_estimate_is_the_noise():
    swept = sweep(plane())

    conclusion = swept.conclude(test=plane(rows=5000, seed=1))

    findings = conclusion.findings
    assert swept.trials[findings.simplest - 1].architecture == ()
    assert findings.estimate.low < findings.test["rmse"] < findings.estimate.high
    assert findings.test["rmse"] == pytest.approx(0.5, abs=0.03)
    assert findings.baselines.constant == pytest.approx(13.25**0.5, rel=0.1)
    assert findings.notes == ["Hidden layers do not clearly help: a linear model does as well."]
    assert [each.column for each in findings.importance] == ["x0", "x1", "x2"]
    assert abs(findings.importance[2].value) < 0.01
    assert len(conclusion.models["simplest"].networks) == 1
    assert len(conclusion.models["best"].networks) == 15 * len(findings.members)


def test_on_random_labels_the_estimate_has_none_of_the_winners_luck():
    winners, estimates = [], []
    for seed in range(10):
        random = np.random.default_rng(seed)
        noise = make_dataset(random.normal(size=(100, 10)), random.permutation(100) % 2, classes=2)
        swept = sweep(noise, epochs=20, repeats=1, seed=seed)
        findings = swept.conclude().findings
        winners.append(swept.standing(swept.trials[findings.best - 1]).score)
        estimates.append(findings.estimate.value)

    assert fmean(estimates) < 0.52 < fmean(winners)


@pytest.mark.parametrize(
    "options",
    [{}, {"label_smoothing": 0.1}, {"class_weight": "balanced"}, {"loss": "classical"}],
    ids=str,
)
@pytest.mark.parametrize("pick", ["best", "simplest"])
def test_probabilities_are_calibrated(options, pick):
    random = np.random.default_rng(0)
    x = random.normal(size=(6000, 1))
    chance = 1 / (1 + np.exp(2 - 2 * x[:, 0]))
    dataset = make_dataset(x, random.random(len(x)) < chance, classes=2)

    model = sweep(dataset, search="grid", arch="8", **options).conclude().models[pick]

    assert np.abs(model.predict(dataset.features)[:, 1] - chance).mean() < 0.025


def test_class_weights_sway_the_choice_of_class():
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 1))
    dataset = make_dataset(x, random.normal(x[:, 0]) > 2, classes=2)

    plain, balanced = (
        sweep(dataset, search="grid", arch="linear", class_weight=weight).conclude().findings
        for weight in (None, "balanced")
    )

    assert balanced.metrics["balanced_accuracy"] > plain.metrics["balanced_accuracy"] + 0.1
    assert np.sum(balanced.confusion, axis=1).tolist() == np.bincount(dataset.labels).tolist()


def test_rows_without_weight_teach_and_score_nothing():
    dataset = plane(weights=np.arange(300) % 2.0)
    dataset.targets[::2] = 90

    findings = sweep(dataset, search="grid", arch="linear", solver="lbfgs").conclude().findings

    assert findings.metrics["rmse"] == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    "options",
    [
        {"activation": "logistic"},
        {"solver": "lbfgs"},
        {"recipe": "classic", "activation": "logistic", "solver": "sgd", "loss": "classical"},
    ],
    ids=str,
)
def test_other_ways_to_train_learn_a_curved_boundary(options):
    findings = sweep(product_of_two(), search="grid", arch="16", **options).conclude().findings

    assert findings.metrics["accuracy"] > 0.9


def test_the_perceptron_learns_a_separable_table():
    x = np.random.default_rng(0).normal(size=(200, 2))

    swept = sweep(make_dataset(x, x[:, 0] > x[:, 1], classes=2), activation="threshold")

    assert {trial.architecture for trial in swept.trials} == {()}
    assert swept.conclude().findings.metrics["accuracy"] > 0.97


def test_forward_in_time_the_model_has_seen_the_latest_rows():
    x = np.random.default_rng(0).normal(size=(600, 2))
    x[:500, 1] = 0  # The second column starts to vary only in the last period.
    dataset = make_dataset(x, x.sum(axis=1), order=np.arange(600.0))

    model = sweep(dataset, search="grid", arch="linear").conclude().models["best"]

    assert_allclose(model.predict(np.float32([[0, 1]])), [[1]], atol=0.05)


def test_a_pick_at_the_edge_is_pointed_out():
    findings = sweep(product_of_two(), search="grid", layers=1, sizes="1,8").conclude().findings

    assert findings.notes[0].endswith("resume the sweep with --arch 16.")


def test_the_conclusion_is_the_same_on_any_number_of_threads():
    swept = sweep(product_of_two(), epochs=10)

    one, two = (
        conclude(swept.models, swept.trials, swept.results, Control(threads))
        for threads in (lambda: 1, lambda: 2)
    )

    assert one.findings == two.findings
    assert [m.to_bytes() for m in one.models.values()] == [
        m.to_bytes() for m in two.models.values()
    ]


def test_a_linear_baseline_that_wins_is_pointed_out_though_it_was_no_trial():
    findings = sweep(plane(), search="grid", arch="1").conclude().findings

    assert findings.notes == ["Hidden layers do not clearly help: a linear model does as well."]

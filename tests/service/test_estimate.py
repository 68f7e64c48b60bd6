"""Tables that could fool the estimate, or mislead through it, under the default settings."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.model_selection import cross_val_score

import layersweep
from benchmarks import coverage

QUICK = {"layers": "0-1", "sizes": "4,16", "repeats": 1}


@pytest.fixture
def random(folder):
    return np.random.default_rng(0)


def sweep(features, target, test=None, options=None, **columns):
    table = pd.DataFrame(features).add_prefix("v").assign(**columns, target=target)
    return layersweep.sweep(table, "target", test=test, progress=False, **QUICK | (options or {}))


@pytest.mark.parametrize("kind", coverage.KINDS)
def test_the_interval_holds_the_truth(kind, folder):
    draws = [coverage.draw(coverage.KINDS[kind], seed, **QUICK) for seed in range(4)]

    assert sum(each.holds for picks in draws for each in picks.values()) >= 6


def test_copies_of_random_labels_teach_nothing(random):
    copies = np.arange(450) % 150
    result = sweep(random.normal(size=(150, 8))[copies], random.permutation(150)[copies] % 2)

    assert result.estimate.value < 0.6
    assert "on new rows" in repr(result)


def test_nor_do_the_visits_of_a_patient(random):
    patient = np.arange(400) // 5
    features = random.normal(size=(80, 8))[patient] + 0.2 * random.normal(size=(400, 8))

    result = sweep(features, random.permutation(80)[patient] % 2, MRN=100_003 + 977 * patient)

    assert result.estimate.value < 0.62
    assert "on new subjects" in repr(result)


def test_nor_does_a_drift_and_a_model_that_is_worse_than_a_constant_is_shown_to_be(random):
    walks = random.normal(size=(500, 5)).cumsum(axis=0)
    times = pd.date_range("2024-01-01", periods=500, freq="min")

    result = sweep(walks[:, 1:], walks[:, 0], options={"metric": "r2"}, time=times)

    assert result.estimate.value < 0
    assert result.findings.metrics["r2"] < 0
    assert "at later times" in repr(result)
    assert "--ignore" not in " ".join(result.sweep.notes)


def test_an_estimate_is_never_shrunk_towards_a_better_score(random):
    overfit = {"search": "grid", "layers": 1, "sizes": 64, "epochs": 30, "bins": 0}

    result = sweep(random.normal(size=(80, 3)), random.normal(size=80), options=overfit)

    assert result.estimate.value == pytest.approx(result.findings.metrics["rmse"])
    assert result.estimate.value > result.baselines.constant


def test_the_linear_model_knows_which_cells_are_missing(random):
    features, absent = random.normal(size=(900, 3)), random.random(900) < 0.4
    target = random.logistic(features[:, 0] + 2.5 * absent) > 1
    features[absent, 1] = np.nan

    result = sweep(features, target, options={"metric": "auc"})

    assert result.baselines.linear > result.estimate.value - 0.01 > 0.78
    assert result.simplest.architecture == "linear"


@pytest.mark.parametrize(("rows", "columns"), [(60, 40), (300, 1500)])
def test_the_linear_baseline_is_as_good_as_a_tuned_ridge(random, rows, columns):
    features = random.normal(size=(rows, 5)) @ random.normal(size=(5, columns))
    target = random.normal(features.mean(axis=1), features.mean(axis=1).std())
    features += random.normal(0, 3, features.shape)
    ridge = RidgeCV(np.logspace(-2, 6, 17))
    theirs = -cross_val_score(ridge, features, target, scoring="neg_root_mean_squared_error").mean()

    assert sweep(features, target, options={"layers": 0}).baselines.linear < 1.08 * theirs


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_and_as_a_tuned_logistic_regression_whatever_the_networks_are_given(random):
    labels = np.arange(900) % 12
    features = random.normal(0, 0.3, (12, 80))[labels] + random.normal(size=(900, 80))
    theirs = cross_val_score(LogisticRegressionCV(Cs=6, cv=3), features, labels).mean()
    poor = {"search": "grid", "epochs": 1, "learning_rate": 1e-5, "task": "classification"}

    assert sweep(features, labels, options=poor).baselines.linear > theirs - 0.03


def test_hundreds_of_levels_keep_their_signal(random):
    product = random.integers(600, size=6000)
    target = random.normal(random.normal(size=600)[product], 0.1)

    result = sweep(random.normal(size=(6000, 1)), target, sku=[f"p{each}" for each in product])

    assert result.estimate.value < 0.14


def test_each_target_has_its_own_errors(random):
    x = random.normal(size=(400, 2))
    table = pd.DataFrame(x, columns=["a", "b"])
    table["watts"], table["degrees"] = random.normal(x * [5000, 5], [1000, 1]).T

    result = layersweep.sweep(table[:300], ["watts", "degrees"], test=table[300:], **QUICK)

    assert list(result.findings.metrics) == list(result.findings.test) == ["r2"]
    for model in result.findings, result.findings.simplest_model:
        for scores, noise in zip(model.targets, (1000, 1), strict=True):
            assert scores.metrics["rmse"] == pytest.approx(noise, rel=0.2)
            assert scores.test["rmse"] == pytest.approx(noise, rel=0.25)
    assert "degrees: RMSE" in repr(result)


def test_with_a_rare_class_the_answer_leads_with_more_than_accuracy(random):
    features = random.normal(size=(600, 3))

    result = sweep(features, np.where(random.normal(features[:, 0]) > 2, "ill", "well"))

    assert result.metric == "auc"
    assert "rows that are not 'well'; balanced accuracy" in " ".join(repr(result).split())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda test: test, None),
        (lambda test: test.assign(v1=1000 * test.v1 + 500), "values of 'v1' differ"),
        (lambda test: test.assign(target=-test.target), "target behaves differently"),
    ],
)
def test_a_test_file_far_outside_the_interval_is_explained(random, change, cause):
    features = random.normal(size=(600, 2))
    target = random.normal(features.sum(axis=1), 0.3)
    test = pd.DataFrame(features[300:]).add_prefix("v").assign(target=target[300:])

    notes = sweep(features[:300], target[:300], change(test)).findings.notes

    surprises = [note for note in notes if "test file scores far worse" in note]
    assert [cause in note for note in surprises] == [True] * bool(cause)


def test_a_tables_only_column_is_not_called_a_giveaway(random):
    x = random.normal(size=(100, 1))

    assert "--ignore" not in " ".join(sweep(x, 2 * x[:, 0], options={"layers": 0}).sweep.notes)

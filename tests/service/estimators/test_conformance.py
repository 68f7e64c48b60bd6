"""All four estimators keep scikit-learn's contract."""

import pickle

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import make_regression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

from layersweep import MLPClassifier, MLPRegressor, SweepClassifier, SweepRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK = {"arch": ["8"], "search": "grid", "folds": 2, "epochs": 40}
SWEEPS = [SweepClassifier(**QUICK), SweepRegressor(**QUICK)]
# A repeated row may fall in several folds, and a weighted one falls in one.
CANNOT_HOLD_WITH_FOLDS = {
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
}


def failed_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 50
    return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.mark.parametrize("estimator", [MLPClassifier(), MLPRegressor()], ids=repr)
def test_mlp_estimators_pass_every_check(estimator):
    assert failed_checks(estimator) == {}


def test_lbfgs_passes_the_checks_that_it_passes_in_scikit_learn():
    assert failed_checks(MLPRegressor(solver="lbfgs")) == {}
    # It fits that check's rows so well that a probability is exactly 1, in both libraries.
    saturated = {"check_classifiers_multilabel_output_format_predict_proba"}
    assert failed_checks(MLPClassifier(solver="lbfgs")).keys() <= saturated


@pytest.mark.parametrize("estimator", SWEEPS, ids=lambda each: type(each).__name__)
def test_sweep_estimators_pass_every_check_that_can_hold(estimator):
    failed = failed_checks(estimator)
    assert failed.keys() == CANNOT_HOLD_WITH_FOLDS, failed


@pytest.mark.parametrize(
    "estimator",
    [MLPClassifier(random_state=0), MLPRegressor(random_state=0), *SWEEPS],
    ids=lambda each: type(each).__name__,
)
def test_a_pipeline_cross_validates_in_processes_and_pickles(estimator):
    X, y = make_regression(240, 4, random_state=0)
    y = y > 0 if is_classifier(estimator) else scale(y)
    pipeline = make_pipeline(StandardScaler(), estimator)
    assert cross_val_score(pipeline, X, y, cv=2, n_jobs=2, error_score="raise").min() > 0.85
    copied = pickle.loads(pickle.dumps(pipeline.fit(X, y)))
    np.testing.assert_array_equal(copied.predict(X), pipeline.predict(X))

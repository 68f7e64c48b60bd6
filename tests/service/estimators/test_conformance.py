"""All four estimators keep scikit-learn's contract."""

import io
import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_regression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

from layersweep import InputError, MLPClassifier, MLPRegressor, SweepClassifier, SweepRegressor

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


@pytest.mark.parametrize(
    "estimator",
    [MLPClassifier(max_iter=3), MLPRegressor(max_iter=3), *SWEEPS],
    ids=lambda each: type(each).__name__,
)
def test_a_pickle_names_only_its_own_class_and_numpy_and_has_a_version(estimator):
    X, y = make_regression(60, 4, random_state=0)
    fitted = clone(estimator).fit(X, y > 0 if is_classifier(estimator) else y)
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(fitted))).load()

    assert {name for name in modules if not name.startswith("numpy")} == {type(fitted).__module__}
    state = fitted.__getstate__()
    with pytest.raises(InputError, match="newer layersweep"):
        clone(estimator).__setstate__(state | {"format_version": state["format_version"] + 1})

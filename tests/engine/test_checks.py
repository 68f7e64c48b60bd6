import numpy as np
import pytest

from layersweep_engine.errors import InputError
from layersweep_engine.spec import parse_spec
from layersweep_engine.sweep.problem import Problem
from tests.engine.sweeping import make_dataset, plane, product_of_two, sweep

X = np.random.default_rng(0).normal(size=(60, 2))


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        (make_dataset(X, np.zeros(60), classes=1), {}, "only one class"),
        (make_dataset(X, np.arange(60), classes=60), {}, "Is it the right column"),
        (make_dataset(X, np.ones(60)), {}, "is constant"),
        (make_dataset(X, X[:, 0] * 1e200), {}, "Rescale it"),
        (plane(rows=3), {}, "Use --folds 3"),
        (plane(groups=np.arange(300) % 2), {}, r"too few groups \(2\)"),
        (plane(weights=np.zeros(300)), {}, "Every sample weight is zero"),
        (plane(), {"metric": "auc"}, "no metric for regression"),
        (plane(), {"class_weight": "balanced"}, "needs classes"),
        (plane(), {"activation": "threshold"}, "cannot do regression"),
        (product_of_two(), {"class_weight": "c2=3"}, "the classes are 'c0', 'c1'"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused(dataset, options, message):
    with pytest.raises(InputError, match=message):
        Problem(dataset, parse_spec(options))


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "f1", "auc", "log_loss"])
def test_a_class_with_fewer_rows_than_folds_is_kept_and_named(metric):
    labels = np.r_[2, X[1:, 0] + X[1:, 1] > 0]

    swept = sweep(make_dataset(X, labels, classes=3), arch="4", metric=metric)

    assert "'c2' (1)" in swept.problem.notes[0]
    assert np.sum(swept.conclude().findings.confusion, axis=1)[2] == 1


@pytest.mark.parametrize("categories", [(), (3,)])
def test_only_a_column_that_gives_the_target_away_is_named(categories):
    honest = product_of_two()
    leaky = make_dataset(np.c_[honest.features, honest.targets], honest.targets, 2, categories)

    (note,) = Problem(leaky, parse_spec({})).notes

    assert note.startswith("'x3' alone explains")
    assert Problem(honest, parse_spec({})).notes == []

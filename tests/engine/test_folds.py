import numpy as np
import pytest
from numpy.testing import assert_array_equal

from layersweep_engine.errors import InputError
from layersweep_engine.spec import parse_spec
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.settings import Settings
from tests.engine.sweeping import make_dataset


def splits(dataset, repeat=0, **options):
    problem = Problem(dataset, parse_spec({"early_stopping": True, **options}))
    return [problem.split(fold, repeat, 0) for fold in range(problem.spec.folds)]


def random_dataset(seed, grouped=False, ordered=False):
    random = np.random.default_rng(seed)
    rows, classes = random.integers(150, 400), random.choice([0, 2, 5])
    targets = random.integers(classes, size=rows) if classes else random.normal(size=rows)
    groups = random.integers(random.integers(12, 100), size=rows) if grouped else None
    order = random.integers(60, size=rows) * 1.0 if ordered else None
    return make_dataset(random.normal(size=(rows, 2)), targets, classes, groups=groups, order=order)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_each_row_scores_once_and_has_one_job_in_each_fold(seed, grouped):
    dataset = random_dataset(seed, grouped)
    folds = splits(dataset)
    assert sorted(np.concatenate([split.scoring for split in folds])) == list(range(dataset.rows))
    for split in folds:
        jobs = split.training, split.stopping, split.scoring
        assert all(len(rows) for rows in jobs)
        assert sorted(np.concatenate(jobs)) == list(range(dataset.rows))


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_a_group_never_has_two_jobs(seed, ordered):
    dataset = random_dataset(seed, grouped=True, ordered=ordered)
    for split in splits(dataset, folds=3):
        jobs = [
            set(dataset.groups[rows]) for rows in (split.training, split.stopping, split.scoring)
        ]
        assert sum(map(len, jobs)) == len(set.union(*jobs))


@pytest.mark.parametrize("seed", range(10))
def test_time_runs_from_training_through_stopping_to_scoring(seed):
    dataset = random_dataset(seed, ordered=True)
    for split in splits(dataset):
        training, stopping, scoring = (
            dataset.order[rows] for rows in (split.training, split.stopping, split.scoring)
        )
        assert training.max() < stopping.min() <= stopping.max() < scoring.min()


def test_too_few_times_are_refused():
    dataset = make_dataset(np.ones((30, 1)), np.arange(30), order=np.arange(30.0) % 3)
    with pytest.raises(InputError, match="too few distinct times"):
        splits(dataset)


def test_classes_are_spread_evenly():
    labels = np.repeat([0, 1, 2], [83, 15, 2])
    folds = splits(make_dataset(np.ones((100, 1)), labels, 3))
    counts = np.array([np.bincount(labels[split.scoring], minlength=3) for split in folds])
    assert np.ptp(counts, axis=0).tolist() == [1, 0, 1]


def test_seeds_and_repeats_give_other_folds():
    dataset = random_dataset(0)
    first = [set(splits(dataset, **o)[0].scoring) for o in ({}, {}, {"seed": 1}, {"repeat": 1})]
    assert first[0] == first[1] != first[2] != first[3] != first[0]


@pytest.mark.parametrize("settings", [Settings(), Settings(scaling="robust", bins=8)])
def test_preprocessing_learns_nothing_from_rows_that_do_not_train(settings):
    random = np.random.default_rng(0)
    features = np.c_[random.normal(size=100), random.integers(3, size=100)]
    before = splits(make_dataset(features, np.arange(100) % 2, 2, categories=[1]))[0]
    features[before.scoring], features[before.stopping] = [1e6, 7], np.nan
    after = splits(make_dataset(features, np.arange(100) % 2, 2, categories=[1]))[0]
    assert_array_equal(before.input_rules(settings), after.input_rules(settings))

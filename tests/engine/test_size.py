"""The size answer: its rule, its stage, and the networks that it compares."""

from dataclasses import replace

import numpy as np
import pytest

from layersweep_engine.conclusion.ranking import rank
from layersweep_engine.conclusion.size import answer_size, find_sizes
from layersweep_engine.control import Control
from layersweep_engine.errors import InputError
from layersweep_engine.networks.architecture import format_architecture
from layersweep_engine.spec import parse_spec
from layersweep_engine.sweep.made_up import make_up_rows
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import Fit, FitResult, Trial
from layersweep_engine.trials.settings import Settings
from tests.engine.sweeping import Sweep, make_dataset, plane, product_of_two, sweep


def answer(*fold_losses, **options):
    """The pick and its range, where the trials have 1, 2, 3... units and score their loss."""
    problem = Problem(plane(), parse_spec({"folds": 4, "repeats": 1} | options))
    trials = [Trial(n, (n,), Settings(), 10 * n, 0) for n in range(1, len(fold_losses) + 1)]
    results = [
        FitResult(Fit(trial.number, fold), "done", loss, loss)
        for trial, losses in zip(trials, fold_losses, strict=True)
        for fold, loss in enumerate(losses if isinstance(losses, list) else [losses] * 4)
    ]
    ranking = rank(problem, trials, results)
    pick, size = answer_size(problem, find_sizes(ranking), ranking[0].trial)
    return pick.trial.number, size.low, size.high


def test_simplest_is_the_first_size_within_the_tolerance():
    losses = 2.0, 1.3, 1.02, 1.0, 1.0, 1.0

    assert answer(*losses) == (3, "3", "3")
    assert answer(*losses, tolerance=0.5)[0] == 2
    assert answer(*losses, tolerance=0)[0] == 4


def test_one_lucky_size_does_not_set_the_level():
    assert answer(1.02, 1.02, 0.96, 1.02)[0] == 1
    assert answer(1.02, 1.02, 0.5, 1.02)[0] == 3


def test_the_range_holds_the_sizes_that_other_folds_might_choose():
    unsteady = [0.7, 1.5, 0.8, 1.4], [0.8, 1.3, 1.2, 0.8]

    assert answer(2.0, *unsteady, 1.0, 1.0, 1.0) == (3, "2", "4")


def test_good_enough_asks_for_a_score():
    assert answer(2.0, 1.3, 1.0, 1.0, good_enough=1.5)[0] == 2
    assert answer(2.0, 1.3, 1.0, 1.0, good_enough=0.1)[0] == 3
    with pytest.raises(InputError, match="accuracy runs from 0 to 1"):
        Problem(product_of_two(), parse_spec({"good_enough": 95}))


def test_a_stopped_trial_is_never_picked():
    assert answer([0.1] * 3, 1.0)[0] == 2


@pytest.fixture(scope="module")
def swept():
    return sweep(product_of_two(), repeats=1)


def test_every_cell_is_a_plain_network_that_finished_with_the_same_settings(swept):
    conclusion = swept.conclude(test=product_of_two(2000, seed=1))

    findings = conclusion.findings
    trials = [swept.trials[cell.trial - 1] for cell in findings.size.cells]
    assert len(trials) > 6
    assert {swept.standing(trial).state for trial in trials} == {"done"}
    (settings,) = {trial.settings for trial in trials if trial.architecture}
    assert settings.is_plain
    assert settings.teachers
    (scaled,) = conclusion.models["simplest"].networks
    simplest, sizes = findings.simplest_model, scaled.network.sizes
    assert sizes == (3, *swept.trials[findings.simplest - 1].architecture, 1)
    assert (simplest.inputs, simplest.bytes) == (3, 4 * scaled.network.parameter_count)
    assert simplest.estimate.value == pytest.approx(simplest.test["accuracy"], abs=0.02)
    assert simplest.test["accuracy"] > 0.93


def test_a_student_learns_nothing_from_the_rows_that_score_it(swept):
    """The teachers' stored weights are left aside, and trained again on altered scoring rows."""
    student, split = swept.trials[-1], swept.problem.split(0, 0, 0)
    lesson = swept.models.teach(student.settings, split, Control())
    altered = product_of_two()
    altered.features[split.scoring] += 5
    other = sweep(altered, trials=1, repeats=1)
    other.trials, other.results = swept.trials, without_weights(swept.results)

    again = other.models.teach(student.settings, other.problem.split(0, 0, 0), Control())

    taught = slice(student.settings.made_up_rows)
    assert np.array_equal(lesson.features[taught], again.features[taught])
    assert np.array_equal(lesson.targets[taught], again.targets[taught])


def without_weights(results):
    return [replace(result, weights=None) for result in results]


def test_an_added_architecture_joins_the_map(swept):
    extended = Problem(swept.problem.dataset, swept.problem.spec.extended(["5x3"]))

    size = (
        Sweep(extended, list(swept.trials), list(swept.results)).search().conclude().findings.size
    )

    assert "5x3" in [cell.architecture for cell in size.cells]
    assert size.same_settings


@pytest.mark.parametrize("search", ["race", "grid"])
def test_sizes_that_the_user_names_are_all_compared_on_equal_terms(search):
    swept = sweep(product_of_two(), search=search, layers=1, sizes="2-40:6", folds=2, repeats=1)

    cells = swept.conclude().findings.size.cells

    assert [cell.architecture for cell in cells] == list(map(str, range(2, 41, 6)))
    assert len({swept.trials[cell.trial - 1].settings for cell in cells}) == 1
    assert all(0 <= cell.training_loss < 1 for cell in cells)


def test_sizes_that_were_trained_differently_are_said_to_be():
    findings = sweep(product_of_two(), search="random", trials=8).conclude().findings

    assert not findings.size.same_settings
    assert any("different settings" in note for note in findings.notes)


def test_data_from_a_small_network_gets_a_small_answer():
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 5))
    y = np.tanh(x @ random.normal(size=(5, 3))).sum(axis=1)

    swept = sweep(make_dataset(x, random.normal(y, 0.15)))

    pick = swept.trials[swept.conclude().findings.simplest - 1]
    assert format_architecture(pick.architecture) in ("4", "8", "4x4")


def test_made_up_rows_hold_only_levels_and_gaps_that_the_table_has():
    random = np.random.default_rng(0)
    table = np.c_[random.integers(4, size=2500), random.normal(size=2500), np.zeros(2500)]
    table[::7, 1] = np.nan
    dataset = make_dataset(table, table[:, 0], categories=[0])

    rows, origins = make_up_rows(dataset, np.arange(2100), 9000, random)

    assert np.array_equal(rows[:2100], dataset.features[:2100], equal_nan=True)
    assert set(rows[:, 0]) == {0, 1, 2, 3}
    assert np.isnan(rows[:, 1]).mean() == pytest.approx(1 / 7, abs=0.02)
    assert len(np.unique(rows[:, 1])) > 3000
    assert origins.max() == 2099

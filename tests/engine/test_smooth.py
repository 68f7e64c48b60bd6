"""Where the default turns to Levenberg–Marquardt, and when a fit is trained further."""

import numpy as np
import pytest

from layersweep_engine.errors import InputError
from layersweep_engine.spec import parse_spec
from layersweep_engine.sweep.planning import plan_round
from layersweep_engine.sweep.problem import Problem
from tests.engine.sweeping import make_dataset, sweep


def ripple(rows, seed=0, noise=0.0):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, 1))
    return make_dataset(x, random.normal(np.exp(x) * np.cos(4 * x), noise))


def solvers(swept, state="done"):
    hidden = (trial for trial in swept.trials if trial.architecture)
    return [trial.settings.solver for trial in hidden if swept.standing(trial).state == state]


def test_with_no_options_a_smooth_curve_is_fitted_closely_by_few_units():
    swept, test = sweep(ripple(150), repeats=1), ripple(500, seed=1)

    findings = swept.conclude(test).findings

    assert findings.test["rmse"] < 0.001 * test.targets.std()
    assert findings.simplest_model.test["rmse"] < 0.003 * test.targets.std()
    assert swept.trials[findings.simplest - 1].parameters <= 40


def test_a_grid_turns_to_it_for_every_size_or_for_none():
    options = {"search": "grid", "layers": 1, "sizes": "2-8:2", "activation": "tanh"}

    smooth, noisy = (sweep(ripple(150, noise=noise), **options) for noise in (0, 0.5))

    assert (solvers(smooth), solvers(smooth, "stopped")) == (["lm"] * 4, ["adam"])
    assert solvers(noisy) == ["adam"] * 4
    assert solvers(sweep(ripple(150), solver="adam", **options)) == ["adam"] * 4


def test_a_noisy_table_of_many_columns_spends_nothing_on_it():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 8))

    swept = sweep(make_dataset(x, random.normal(np.abs(x[:, 0]))), repeats=1)

    assert "lm" not in solvers(swept) + solvers(swept, "stopped")


def test_a_fit_that_is_still_improving_fast_is_trained_further_unless_its_epochs_are_fixed():
    options = {
        "search": "grid",
        "arch": "8",
        "activation": "tanh",
        "weight_decay": 0,
        "sparsity": 0,
    }
    free = sweep(ripple(200), **options)
    planned = free.trials[0].settings.epochs

    fixed = sweep(ripple(200), epochs=planned, **options)

    assert max(result.epochs for result in free.results) > planned
    assert {result.epochs for result in fixed.results} == {planned}
    further, cut = (sum(each.training_loss for each in s.results) for s in (free, fixed))
    assert further < cut / 2
    assert "undertrained" in fixed.conclude().findings.notes[0]


def test_lbfgs_is_not_held_back_by_its_defaults():
    swept = sweep(ripple(200), search="grid", arch="8", solver="lbfgs")

    assert swept.standing(swept.trials[0]).loss < 2e-4


def test_a_network_too_large_for_it_is_refused_at_once():
    with pytest.raises(InputError, match=r"lm trains at most .* --solver adam"):
        plan_round(Problem(ripple(50), parse_spec({"solver": "trainlm", "arch": "99x99"})), [], [])


def test_it_learns_a_category_of_hundreds_of_levels():
    random = np.random.default_rng(0)
    level = np.arange(2400) % 300
    dataset = make_dataset(level[:, None], random.normal(size=300)[level], categories=[0])

    swept = sweep(dataset, search="grid", arch="linear", solver="lm")

    assert swept.standing(swept.trials[0]).score < 0.05

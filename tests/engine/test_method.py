"""Seeds and plans stay as they are, and a sweep outlives a change in them."""

import hashlib
from dataclasses import fields, make_dataclass, replace

import pytest

from layersweep_engine.control import Control
from layersweep_engine.search.catalogue import SEARCHES
from layersweep_engine.spec import parse_spec
from layersweep_engine.sweep.fitting import run_fit
from layersweep_engine.sweep.planning import plan_round
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials import recipes, seeds
from layersweep_engine.trials.records import Fit, FitResult, Trial
from layersweep_engine.trials.settings import Settings
from layersweep_engine.versions import METHOD
from tests.engine.sweeping import Sweep, plane, product_of_two, sweep

QUICK = {"epochs": 5, "folds": 3, "repeats": 1, "layers": "1-2", "sizes": "2,4,8"}


def test_seeds_are_pinned():
    trial = Trial(1, (64, 32), Settings(), 0, seeds.trial_seed(7, (64, 32)))

    assert [
        trial.seed,
        seeds.fit_seed(trial, Fit(1, fold=2, repeat=1, sample=10_000)),
        seeds.all_rows_seed(trial, copy=1),
    ] == [82181848, 945937606, 1058276034]


def test_folds_are_pinned_as_stored_predictions_are_matched_to_rows_by_them():
    problem = Problem(plane(rows=20), parse_spec({"seed": 7, "repeats": 2}))

    assert problem.split(1, 1, 0).scoring.tolist() == [0, 19, 16, 8]


def test_a_new_setting_changes_no_seed_or_score():
    swept = sweep(plane(), search="grid", arch="4", epochs=5)
    wider = make_dataclass("Settings", [("later", int, 3)], bases=(Settings,), frozen=True)
    (trial,), stored = swept.trials, swept.results[0]
    own = {field.name: getattr(trial.settings, field.name) for field in fields(Settings)}

    again = run_fit(
        swept.problem, replace(trial, settings=wider(**own)), stored.fit, Control(), None
    )

    assert replace(again, seconds=0) == replace(stored, seconds=0)


def test_a_fit_is_trained_again_from_its_stored_seed():
    swept = sweep(plane(), search="grid", arch="4", epochs=5)
    bare = [replace(result, weights=None) for result in swept.results]

    again = swept.models.fold_networks(replace(swept.trials[0], seed=0), bare, Control())

    assert [each.network.flatten().tobytes() for each in again] == [
        result.weights for result in swept.results
    ]


def plans_of(dataset, **options):
    """Every trial and fit of a search whose losses are made up, so that no processor matters."""
    problem, trials, results = Problem(dataset, parse_spec(options)), [], []
    while (planned := plan_round(problem, trials, results)).fits:
        trials += planned.trials
        for fit in planned.fits:
            loss = 0.1 + seeds.derive_seed(0, *fit[:4]) % 100 / 5000
            results.append(FitResult(fit, "done", score=loss, loss=loss))
    default = Settings()
    for trial in trials:
        values = {field.name: getattr(trial.settings, field.name) for field in fields(default)}
        own = {name: value for name, value in values.items() if value != getattr(default, name)}
        yield trial.architecture, trial.seed, sorted(own.items())
    yield [result.fit[:4] for result in results]


def test_the_method_is_raised_whenever_the_plans_change():
    plans = [
        list(plans_of(dataset, **options))
        for dataset in (product_of_two(), plane(rows=30_000))
        for options in (
            {},
            {"search": "random"},
            {"search": "grid", "solver": "sgd,lbfgs", "activation": "logistic", "arch": "4"},
            {"recipe": "classic"},
        )
    ]

    digest = hashlib.sha256(repr(plans).encode()).hexdigest()[:12]
    assert (METHOD, digest) == (3, "a6236c90dc73"), "Raise METHOD, and pin both anew."


def begin(search, rounds):
    swept = Sweep(Problem(product_of_two(), parse_spec(QUICK | {"search": search})), [], [])
    for _ in range(rounds):
        planned = plan_round(swept.problem, swept.trials, swept.results)
        swept.trials += planned.trials
        swept.results += [
            run_fit(swept.problem, swept.trials[fit.trial - 1], fit, Control(), None)
            for fit in planned.fits
        ]
    return swept


def change_recipe(monkeypatch):
    chosen = recipes.Recipe.settings
    monkeypatch.setattr(
        recipes.Recipe, "settings", lambda *given: replace(chosen(*given), momentum=0.75)
    )


@pytest.mark.parametrize("method", [METHOD - 1, METHOD], ids=["raised", "not raised"])
@pytest.mark.parametrize("search", SEARCHES)
def test_a_sweep_of_an_earlier_recipe_finishes_its_leaders_and_can_be_extended(
    search, method, monkeypatch
):
    swept = begin(search, rounds=2)
    trials, results = list(swept.trials), list(swept.results)
    leader = min(trials, key=lambda trial: swept.standing(trial).loss)
    change_recipe(monkeypatch)
    dataset, spec = swept.problem.dataset, swept.problem.spec

    swept.problem = Problem(dataset, spec, method)
    swept.search()

    assert swept.cut_short
    assert (swept.trials, swept.results[: len(results)]) == (trials, results)
    assert len(swept.results) - len(results) == (6 if search == "race" else 0)
    assert swept.standing(leader).state == "done"

    swept.problem = Problem(dataset, spec.extended(["5"]), method)
    added = swept.search().trials[len(trials) :]
    assert [(each.architecture, swept.standing(each).state) for each in added] == [((5,), "done")]


def test_a_grid_does_not_train_again_what_an_earlier_recipe_added(monkeypatch):
    swept = begin("grid", rounds=1)
    dataset, spec = swept.problem.dataset, swept.problem.spec.extended(["5"])
    swept.problem = Problem(dataset, spec)
    before = len(swept.search().trials)
    change_recipe(monkeypatch)

    swept.problem = Problem(dataset, spec.extended(["6"]), METHOD - 1)

    assert [trial.architecture for trial in swept.search().trials[before:]] == [(6,)]


def test_a_leader_that_diverges_gives_way_to_the_next():
    swept = begin("race", rounds=2)
    swept.problem = Problem(swept.problem.dataset, swept.problem.spec, METHOD - 1)
    planned = plan_round(swept.problem, swept.trials, swept.results)
    swept.results += [FitResult(fit, "diverged") for fit in planned.fits]

    states = [swept.standing(trial).state for trial in swept.search().trials]

    assert (states.count("diverged"), states.count("done")) == (3, 3)


@pytest.mark.parametrize("time", [None, 0.3])
@pytest.mark.parametrize("search", SEARCHES)
def test_an_undisturbed_search_is_never_cut_short(search, time):
    options = {"shapes": "any", "activation": "tanh,relu", "arch": "3", "time": time}

    swept = sweep(product_of_two(), seconds_per_cost=3, search=search, **QUICK | options)

    assert len(swept.trials) > 3
    assert not swept.cut_short

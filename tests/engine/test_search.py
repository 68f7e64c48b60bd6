from collections import Counter

import pytest

from layersweep_engine.errors import InputError
from layersweep_engine.networks.architecture import format_architecture
from layersweep_engine.search.catalogue import SEARCHES
from layersweep_engine.spec import parse_spec
from layersweep_engine.sweep.planning import plan_round, preview
from layersweep_engine.sweep.problem import Problem
from tests.engine.sweeping import Sweep, plane, product_of_two, sweep

QUICK = {"epochs": 5, "folds": 3, "repeats": 1}


def first_round(dataset=None, **options):
    return plan_round(Problem(dataset or product_of_two(), parse_spec(options)), [], [])


def names(trials):
    return [format_architecture(trial.architecture) for trial in trials]


def scores(swept):
    return {
        (trial.architecture, trial.settings): swept.standing(trial).score for trial in swept.trials
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"layers": "0-2", "sizes": "2,4"}, "linear 2 4 2x2 4x4"),
        ({"layers": 2, "sizes": "2,4,8", "shapes": "funnel"}, "4x2 8x2 8x4"),
        ({"layers": 2, "sizes": "2,4", "shapes": "any,uniform"}, "2x2 2x4 4x2 4x4"),
        ({"arch": ["8x3", "8x3", "linear"]}, "8x3 linear"),
        ({"arch": "4", "activation": "tanh,relu", "learning_rate": "0.1,0.2"}, "4 4 4 4"),
    ],
)
def test_a_grid_holds_each_combination_once_on_every_fold(options, expected):
    planned = first_round(search="grid", folds=3, repeats=2, **options)

    assert names(planned.trials) == expected.split()
    assert set(Counter(fit.trial for fit in planned.fits).values()) == {6}


@pytest.mark.parametrize("search", SEARCHES)
def test_what_the_user_sets_is_obeyed_and_the_budget_is_kept(search):
    given = {"activation": "logistic", "batch_size": 50, "dropout": 0.25, "bins": 0}

    swept = sweep(product_of_two(), search=search, trials=14, **given, **QUICK)

    assert len(swept.trials) == len(scores(swept)) == 14
    for trial in swept.trials:
        assert {name: getattr(trial.settings, name) for name in given} == given
    assert len({result.fit for result in swept.results}) == len(swept.results)


@pytest.mark.parametrize("search", SEARCHES)
def test_the_order_of_results_changes_no_plan(search):
    forwards = sweep(product_of_two(), search=search, trials=16, **QUICK)
    backwards = Sweep(forwards.problem, [], [])
    done = {result.fit: result for result in forwards.results}

    while (planned := plan_round(backwards.problem, backwards.trials, backwards.results)).fits:
        backwards.trials += planned.trials
        backwards.results[:0] = [done[fit] for fit in reversed(planned.fits)]

    assert backwards.trials == forwards.trials
    assert len(backwards.results) == len(done)


def test_a_race_spans_the_space_stops_most_trials_and_finishes_the_linear_one():
    swept = sweep(product_of_two(), repeats=1)

    states = [swept.standing(trial).state for trial in swept.trials]
    assert {len(trial.architecture) for trial in swept.trials} == {0, 1, 2, 3}
    raced = [
        s for s, trial in zip(states, swept.trials, strict=True) if not trial.settings.teachers
    ]
    assert raced.count("stopped") > 2 * raced.count("done") >= 6
    assert states[names(swept.trials).index("linear")] == "done"
    findings = swept.conclude().findings
    assert states[findings.best - 1] == states[findings.simplest - 1] == "done"
    assert findings.estimate.value > 0.9 > 0.65 > findings.baselines.linear


def test_a_race_finishes_the_architectures_that_the_user_names():
    swept = sweep(product_of_two(), arch=["1", "16x16"], **QUICK)

    finished = [trial for trial in swept.trials if swept.standing(trial).state == "done"]
    assert set(names(finished)) == {"1", "16x16"}


def test_a_race_on_many_rows_starts_on_a_sample_and_ranks_on_all():
    swept = sweep(plane(rows=32_000), layers=1, sizes="2,4", epochs=1, folds=3)

    assert swept.results[0].fit.sample == 10_000
    best = swept.conclude().findings.best
    assert sum(not result.fit.sample for result in swept.load([best])) == 3


def test_only_the_default_space_leaves_out_what_its_leader_does_not_call_for():
    dataset, brief = plane(rows=12_000), {"epochs": 6, "folds": 2}

    assert "256x256x256" not in names(sweep(dataset, epochs=20, folds=2).trials)
    assert "256x256x256" in names(sweep(dataset, layers=3, sizes="2,256", **brief).trials)


def test_a_trial_scores_the_same_in_any_sweep_that_holds_it():
    alone = scores(sweep(plane(), search="grid", arch="4", **QUICK))
    among = scores(sweep(plane(), search="grid", arch="8,2,4", **QUICK))

    assert alone.items() < among.items()


@pytest.mark.parametrize("search", SEARCHES)
def test_an_extension_repeats_no_fit(search):
    swept = sweep(plane(), search=search, arch="2,3", **QUICK)
    before = list(swept.results)

    swept.problem = Problem(swept.problem.dataset, swept.problem.spec.extended(["5x5"]))
    added = swept.search().results[len(before) :]

    assert names(swept.trials[result.fit.trial - 1] for result in added) == ["5x5"] * 3


@pytest.mark.parametrize("search", SEARCHES)
def test_a_time_budget_is_kept_and_always_gives_an_answer(search):
    options = {"search": search, "seconds_per_cost": 3} | QUICK  # A slow machine.

    hurried, budgeted = (sweep(product_of_two(), time=time, **options) for time in (1e-6, 0.1))

    assert len(hurried.trials) == hurried.conclude().findings.best == 1
    assert len(budgeted.trials) > 1
    assert budgeted.elapsed <= 0.1
    assert budgeted.conclude().findings.best


def test_a_trial_that_diverges_has_no_score_and_the_sweep_goes_on():
    swept = sweep(plane(), search="grid", arch="8", solver="sgd", learning_rate="1e6,0.01", **QUICK)

    wild, calm = map(swept.standing, swept.trials)
    assert (wild.state, wild.score, calm.state) == ("diverged", None, "done")
    assert swept.conclude().findings.best == 2


@pytest.mark.parametrize("search", SEARCHES)
def test_a_sweep_in_which_everything_diverges_says_so(search):
    swept = sweep(plane(), search=search, arch="8,4", solver="sgd", learning_rate=1e6, **QUICK)

    with pytest.raises(InputError, match="lower --learning-rate"):
        swept.conclude()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": "1-50", "sizes": "1-100", "shapes": "any", "search": "grid"}, "over 10.100"),
        ({"arch": "16000x16000"}, "parameters; the limit is"),
        ({"layers": 3, "sizes": "2,4", "shapes": "funnel"}, "as many sizes as layers"),
        ({"arch": "4", "activation": "threshold"}, "no gradient"),
    ],
)
def test_an_impossible_space_is_refused_at_once(options, message):
    with pytest.raises(InputError, match=message):
        first_round(**options)


def test_a_space_too_large_for_a_grid_can_be_sampled():
    planned = first_round(search="random", trials=7, layers="1-20", sizes="1-100", shapes="any")

    assert len(set(names(planned.trials))) == 7


def test_a_preview_names_the_architectures_and_a_cost_that_follows_the_work():
    brief, long = (
        preview(Problem(plane(), parse_spec({"arch": "64,8x8", "epochs": epochs})))
        for epochs in (1000, 10_000)
    )

    assert brief.architectures == ["64", "8x8"]
    assert long.cost / brief.cost == pytest.approx(10, rel=0.05)

import math

import numpy as np
import pytest

from layersweep_engine.errors import InputError
from layersweep_workers import sweeps
from layersweep_workers.errors import NotFoundError
from layersweep_workers.reports import TrialQuery
from layersweep_workers.store.claims import claim
from layersweep_workers.store.leaderboard import get_trial, list_fits, list_trials
from tests.support.sweeps import GRID
from tests.workers.by_hand import WORKER, create, record, sql


@pytest.fixture
def sweep(store):
    """Four trials that are done, then one short of fits, one diverged and one not begun."""
    create(store)
    sweeps.cancel(store, 1)
    sweep = create(store, GRID | {"arch": "2,3,4,5x2,6x2,7x2,8x2"})
    for score, loss in [(0.7, 0.1), (0.9, 0.3), (0.9, 0.2), (0.7, 0.1)]:
        record(store, claim(store, WORKER), score, loss)
    short = claim(store, WORKER)
    record(store, short, 0.99, fits=list(short.fits)[:2])
    record(store, claim(store, WORKER), state="diverged", reason="Too steep.")
    return sweep


def test_only_finished_trials_are_ranked_and_ties_go_by_loss_then_number(store, sweep):
    expected = [(3, 1), (2, 2), (1, 3), (4, 4), (5, None), (6, None), (7, None)]
    assert [(trial.id, trial.rank) for trial in list_trials(store, sweep).trials] == expected
    assert [(number, get_trial(store, sweep, number).rank) for number, _ in expected] == expected
    view = f"SELECT trial, rank FROM leaderboard WHERE sweep_id = {sweep}"
    assert set(sql(store, view)) == set(expected)
    diverged = get_trial(store, sweep, 6)
    assert (diverged.state, diverged.score, diverged.reason) == ("diverged", None, "Too steep.")


def test_pages_filters_and_orders_keep_the_true_ranks(store, sweep):
    cases = [
        ({"offset": 1, "limit": 2}, 7, [(2, 2), (1, 3)]),
        ({"offset": 3, "limit": 2}, 7, [(4, 4), (5, None)]),
        ({"offset": 7}, 7, []),
        ({"descending": True, "offset": 2, "limit": 2}, 7, [(5, None), (4, 4)]),
        ({"layers": 2, "limit": 2}, 4, [(4, 4), (5, None)]),
        ({"state": "running"}, 2, [(5, None), (7, None)]),
        ({"architecture": "5×2"}, 1, [(4, 4)]),
        ({"max_parameters": get_trial(store, sweep, 2).parameters}, 2, [(2, 2), (1, 3)]),
        ({"sort": "parameters", "limit": 2}, 7, [(1, 3), (2, 2)]),
        ({"sort": "loss", "descending": True, "limit": 2}, 7, [(2, 2), (5, None)]),
        ({"sort": "id", "descending": True, "limit": 1}, 7, [(7, None)]),
    ]
    for query, total, expected in cases:
        page = list_trials(store, sweep, TrialQuery(**query))
        assert (page.total, [(t.id, t.rank) for t in page.trials]) == (total, expected), query


def test_the_lowest_score_leads_where_the_metric_is_an_error(store):
    sweep = create(store, GRID | {"metric": "log_loss"})
    for score in (0.5, 0.1, 0.3):
        record(store, claim(store, WORKER), score)
    assert [trial.id for trial in list_trials(store, sweep).trials] == [2, 3, 1]


def test_a_trial_sums_up_fits_that_were_recorded_apart(store):
    sweep = create(store, GRID | {"learning_rate": 0.125, "activation": "tanh"})
    held = claim(store, WORKER)
    for fit, score in zip(held.fits, (0.6, 0.7, 0.8), strict=True):
        record(store, held, score, fits=[fit], seconds=2.0)
    trial = get_trial(store, sweep, 1)
    assert (trial.state, trial.fits, trial.seconds) == ("done", 3, 6.0)
    assert trial.score == pytest.approx(0.7)
    assert trial.standard_error == pytest.approx(0.1 * math.sqrt(1 / 3 + 1 / 2))
    settings = "SELECT activation, learning_rate, epochs FROM leaderboard WHERE trial = 1"
    assert sql(store, settings) == [("tanh", 0.125, 5)]
    assert trial.settings.learning_rate == 0.125


def test_a_curve_holds_none_where_a_loss_is_not_a_number(store):
    sweep = create(store)
    curve = np.array([[1, 0.5, np.nan], [2, np.inf, 0.25]], "<f4").tobytes()
    record(store, claim(store, WORKER), curve=curve, seed=2**40)
    fits = list_fits(store, sweep, 1)
    assert [(fit.fold, fit.seed) for fit in fits] == [(0, 2**40), (1, 2**40), (2, 2**40)]
    assert fits[0].curve.model_dump() == {
        "epoch": [1, 2],
        "training_loss": [0.5, None],
        "validation_loss": [None, 0.25],
    }


def test_what_is_not_there_is_said_plainly(store):
    sweep = create(store)
    for trial in (0, 4, 2**70):
        with pytest.raises(NotFoundError, match=f"no trial {trial}"):
            list_fits(store, sweep, trial)
    with pytest.raises(NotFoundError, match="no sweep 2"):
        list_trials(store, 2)
    with pytest.raises(InputError, match="not an architecture"):
        list_trials(store, sweep, TrialQuery(architecture="wide"))

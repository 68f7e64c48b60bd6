"""What every entry of a catalogue must do. A new entry is tested here without a new line."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from layersweep_engine.data.outcome import Outcome
from layersweep_engine.kernels.activations import ActivationCode
from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.catalogue import SOLVERS
from layersweep_engine.solvers.descent import Descent, Examples, Trainer
from layersweep_engine.spec import parse_spec
from layersweep_engine.trials.metrics import METRICS
from tests.engine.sweeping import plane, product_of_two, sweep

TRAINABLE = [name for name, each in ACTIVATIONS.items() if each.hidden and name != "threshold"]


def ranks_the_better_trial_first(metric):
    dataset = product_of_two() if METRICS[metric].task == "classification" else plane()
    options = {"arch": "8", "search": "grid", "folds": 3, "learning_rate": "1e-9,0.02"}
    return sweep(dataset, metric=metric, **options).conclude().findings.best == 2


@pytest.mark.parametrize("metric", METRICS)
def test_a_trained_network_beats_an_untrained_one_by_every_metric(metric):
    assert ranks_the_better_trial_first(metric)


def test_a_metrics_direction_is_the_one_in_its_entry(monkeypatch):
    monkeypatch.setitem(METRICS, "mae", replace(METRICS["mae"], better="higher"))

    assert not ranks_the_better_trial_first("mae")


@pytest.mark.parametrize("name", METRICS)
def test_a_metric_stays_within_its_range(name):
    metric, random = METRICS[name], np.random.default_rng(0)
    labels = np.arange(40)[:, None] % 2
    if metric.task == "classification":
        guesses = [
            np.eye(2)[labels[:, 0]],
            np.eye(2)[1 - labels[:, 0]],
            random.dirichlet([1, 1], 40),
        ]
    else:
        guesses = [labels + 1.0, 1e3 * random.normal(size=(40, 1)), np.full((40, 1), 1.5)]
        labels = labels + 1

    for predicted in guesses:
        (score,) = metric.under(Outcome(labels * 1.0, predicted), np.ones((1, 40)))
        assert np.isnan(score) or metric.low - 1e-9 <= score <= metric.high + 1e-9


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("recipe", ["auto", "classic"])
def test_every_solver_learns_under_every_recipe(solver, recipe):
    options = {"arch": "8", "search": "grid", "folds": 3}

    swept = sweep(product_of_two(), solver=solver, recipe=recipe, **options)

    assert swept.standing(swept.trials[0]).score > 0.9


def test_every_activation_has_a_kernel():
    assert {code.name.lower() for code in ActivationCode} == ACTIVATIONS.keys()


@pytest.mark.parametrize("activation", TRAINABLE)
def test_an_activations_kernel_gives_the_slope_of_its_values(activation):
    network, step = Network([1, 1, 1], activation, slope=1.5), 0.01
    network.weights[0][:] = network.weights[1][:] = 1
    trainer = Trainer(network, Descent(epochs=1, update="none"))

    for z in -1.3, -0.4, 0.6, 1.7:
        below, value, above = network.predict([[z - step], [z], [z + step]])[:, 0]
        # With an error of 1, the gradient of the unit's bias is its slope.
        trainer.run(Examples([[z]], [[value - 1]]))
        slope = network.layers(trainer.gradient)[0][1]
        assert_allclose(slope, (above - below) / (2 * step), atol=1e-3)


@pytest.mark.parametrize(
    ("option", "catalogue"), [("activation", ACTIVATIONS), ("solver", SOLVERS)]
)
def test_every_alias_is_understood_and_in_the_help(option, catalogue):
    for name, entry in catalogue.items():
        for typed in [name, *entry.aliases] if getattr(entry, "hidden", True) else []:
            spec = parse_spec({option: typed.upper()})
            assert getattr(spec, option) == (name,)
            assert typed in type(spec).model_fields[option].description

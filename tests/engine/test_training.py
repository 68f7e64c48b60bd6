import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neural_network import MLPClassifier, MLPRegressor

from layersweep_engine.control import Control
from layersweep_engine.errors import InputError
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers import lbfgs
from layersweep_engine.solvers.descent import Descent, Examples, Trainer
from tests.engine.twin import Twin

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
XOR, AND = np.array([[0], [1], [1], [0]]), np.array([[0], [0], [0], [1]])


def started(*arguments, seed=0):
    network = Network(*arguments)
    network.randomise(np.random.default_rng(seed))
    return network


def test_a_hand_set_threshold_network_computes_xor():
    weights, thresholds = [[[1, 1], [1, 1]], [[1], [-1]]], [[1, 2], [1]]
    network = Network.from_weights(weights, thresholds, "threshold", "threshold")
    assert_array_equal(network.predict(CORNERS), XOR)
    assert [layer.tolist() for layer in network.weights] == weights
    assert [layer.tolist() for layer in network.thresholds] == thresholds
    assert network.biases[0].tolist() == [-1, -2]


@pytest.mark.parametrize("batch_size", [1, 2, 4])
def test_classical_backpropagation_learns_xor(batch_size):
    network = started([2, 4, 1], "logsig", "logsig")
    descent = Descent(epochs=3000, batch_size=batch_size, update="momentum", learning_rate=0.8)
    Trainer(network, descent).run(Examples(CORNERS, XOR))
    assert_allclose(network.predict(CORNERS), XOR, atol=0.1)


def test_the_perceptron_rule_learns_and_by_the_textbook_steps():
    network = Network([2, 1], output="threshold")
    rule = {"batch_size": 1, "update": "momentum", "momentum": 0, "learning_rate": 1}
    Trainer(network, Descent(epochs=10, shuffle=False, **rule)).run(Examples(CORNERS, AND))

    weights, bias = np.zeros(2), 0
    for x, (target,) in list(zip(CORNERS, AND, strict=True)) * 10:
        error = target - (weights @ x + bias >= 0)
        weights, bias = weights + error * x, bias + error
    assert_array_equal(network.flatten(), [*weights, bias])
    assert_array_equal(network.predict(CORNERS), AND)


def test_one_step_worked_by_hand():
    network = Network.from_weights([[[0.5]]], [[1.0]])
    descent = Descent(epochs=1, update="momentum", learning_rate=1)
    curve = Trainer(network, descent).run(Examples([[2]], [[1]]))
    # z = 0.5 * 2 - 1 = 0, so y = 0.5 and delta = (0.5 - 1) * 0.25.
    assert_allclose(network.flatten(), [0.5 + 0.125 * 2, -1 + 0.125], 1e-6)
    assert curve[0, 0] == pytest.approx(0.125)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("update", ["adam", "momentum", "nesterov"])
@pytest.mark.parametrize("hidden", ["relu", "logistic", "tanh"])
@pytest.mark.parametrize("output", ["identity", "logistic", "softmax"])
def test_steps_agree_with_scikit_learn_from_equal_weights(update, hidden, output):
    random = np.random.default_rng(1)
    x = random.normal(size=(173, 7))  # The last batch is partial.
    y = {"identity": x[:, :3] ** 2, "logistic": x[:, 0] > 0, "softmax": x[:, :3].argmax(1)}[output]
    network = started([7, 19, 5, 1 if output == "logistic" else 3], hidden, output)
    peer = (MLPRegressor if output == "identity" else MLPClassifier)(
        hidden_layer_sizes=(19, 5),
        activation=hidden,
        solver="adam" if update == "adam" else "sgd",
        nesterovs_momentum=update == "nesterov",
        learning_rate_init=0.01,
        alpha=0.1,
        batch_size=80,
        shuffle=False,
        max_iter=4,
        warm_start=True,
    ).fit(x, y)
    peer.coefs_, peer.intercepts_ = map(list, zip(*Twin(network).layers, strict=True))
    peer.fit(x, y)

    descent = Descent(4, 80, update, output != "identity", penalty=0.1, shuffle=False)
    Trainer(network, descent).run(Examples(x, y))

    for ours, theirs in zip(
        network.weights + network.biases, peer.coefs_ + peer.intercepts_, strict=True
    ):
        assert_allclose(ours, theirs, 0, 2e-5)


def test_weight_decay_is_decoupled_and_spares_the_biases():
    network = Network.from_weights([[[2.0]]], [[-3.0]], output="identity")
    descent = Descent(epochs=5, learning_rate=0.1, weight_decay=0.5)
    Trainer(network, descent).run(Examples([[0]], [[3]]))
    assert_allclose(network.flatten(), [2 * 0.95**5, 3], 1e-6)


def test_the_schedule_warms_up_and_falls_to_zero():
    network = Network.from_weights([[[1.0]]], [[0.0]], output="identity")
    descent = Descent(epochs=100, learning_rate=0.01, weight_decay=1, scheduled=True)
    Trainer(network, descent).run(Examples([[0]], [[0]]))
    rates = np.interp((np.arange(100) + 0.5) / 100, [0, 0.05, 1], [0, 0.01, 0])
    assert network.weights[0][0, 0] == pytest.approx(np.prod(1 - rates), rel=1e-5)


@pytest.mark.parametrize("batch_size", [1, 7, 64, 100, 1000])
def test_every_row_is_used_once_an_epoch(batch_size):
    network = Network([131, 1])
    descent = Descent(1, batch_size, "momentum", learning_rate=1e-6, momentum=0)
    Trainer(network, descent, seed=3).run(Examples(np.eye(131), np.ones((131, 1))))
    batches = np.rint(1e-6 / network.weights[0][:, 0])
    full, rest = divmod(131, batch_size)
    assert sorted(batches) == [rest] * rest + [batch_size] * (full * batch_size)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_early_stopping_restores_the_best_weights(solver):
    random = np.random.default_rng(0)
    x = random.normal(size=(90, 5))
    y = x[:, :1] + random.normal(size=(90, 1))
    network, descent = started([5, 64, 1]), Descent(epochs=500, patience=7)
    rows = Examples(x, y), np.arange(60), np.arange(60, 90)

    curve = (
        Trainer(network, descent).run(*rows)
        if solver == "adam"
        else lbfgs.minimise(network, descent, *rows)
    )

    assert len(curve) == curve[:, 1].argmin() + 1 + 7
    restored = Twin(network).loss(x[60:], y[60:], np.ones(30))
    assert restored == pytest.approx(curve[:, 1].min(), rel=1e-5)


def test_lbfgs_finds_the_ridge_solution():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 6)) * [1, 2, 3, 0.5, 1, 1]
    x -= x.mean(axis=0)
    y = x @ random.normal(size=(6, 1)) + 4
    network = started([6, 1])
    lbfgs.minimise(network, Descent(epochs=100, penalty=30), Examples(x, y))
    assert_allclose(network.weights[0], np.linalg.solve(x.T @ x + 30 * np.eye(6), x.T @ y), 0, 2e-3)
    assert network.biases[0][0] == pytest.approx(4, abs=2e-3)


def test_a_diverging_fit_ends_at_once():
    descent = Descent(epochs=1000, update="momentum", learning_rate=1e3)
    curve = Trainer(started([2, 8, 1], "identity"), descent).run(Examples(CORNERS * 10, XOR))
    assert len(curve) < 10
    assert not np.isfinite(curve[-1, 0])


def test_a_long_fit_reports_progress_and_can_be_abandoned_within_an_epoch():
    shares = []

    def checkpoint(share):
        shares.append(share)
        if len(shares) == 3:
            raise KeyboardInterrupt

    trainer = Trainer(started([4, 512, 512, 1]), Descent(epochs=1, batch_size=50_000))
    with pytest.raises(KeyboardInterrupt):
        trainer.run(
            Examples(np.ones((50_000, 4)), np.ones((50_000, 1))),
            control=Control(checkpoint=checkpoint),
        )
    assert 0 == shares[0] < shares[1] < shares[2] < 0.5


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_trainer_carries_on_by_itself(duplicate):
    examples = Examples(CORNERS, XOR)
    trainer = Trainer(started([2, 4, 1]), Descent(epochs=3, batch_size=3))
    trainer.run(examples)
    other = duplicate(trainer)
    assert_array_equal(trainer.run(examples)[:, 0], other.run(examples)[:, 0])
    assert_array_equal(trainer.network.predict(CORNERS), other.network.predict(CORNERS))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Network([2, 0, 1]), "a unit in every layer"),
        (lambda: Network([2, 1], "rleu"), "no activation 'rleu'"),
        (lambda: Network([2, 3, 1], "softmax"), "only for the outputs"),
        (lambda: Network([2, 1]).predict(np.ones((3, 5))), "rows of 2 numbers"),
        (lambda: Network.from_weights([np.ones((2, 3))], [[0]]), "one threshold a unit"),
        (lambda: Network.from_weights([np.ones((2, 3))], []), "one threshold a unit"),
        (lambda: Trainer(Network([2, 2, 1], "threshold"), Descent()), "no gradient"),
        (lambda: Trainer(Network([2, 2]), Descent()).run(Examples(CORNERS, XOR)), "2 outputs"),
    ],
)
def test_mistakes_are_refused_before_they_reach_a_kernel(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()

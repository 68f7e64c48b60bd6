import numpy as np
import pytest
from numpy.testing import assert_allclose

from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import Descent, Examples, Trainer
from tests.engine.twin import Twin

HIDDEN = ["identity", "relu", "logistic", "tanh", "bipolar", "silu"]
LOSSES = [
    ("identity", False),
    ("logistic", False),
    ("tanh", False),
    ("bipolar", False),
    ("logistic", True),
    ("softmax", True),
    ("exp", True),
]
AWKWARD_SIZES = [1, 1, 2, 3, 5, 15, 16, 17, 33, 47, 64, 65, 81, 128, 131]


def random_case(seed, hidden, output, cross_entropy, online):
    random = np.random.default_rng([seed, *map(ord, hidden + output)])
    sizes = random.choice(AWKWARD_SIZES, 2 + seed % 4)
    sizes[-1] += output == "softmax"
    slope = 1.0 if cross_entropy else random.choice([0.5, 1, 2])
    network = Network(sizes, hidden, output, slope)
    network.randomise(random)
    rows = 1 if online else random.choice(AWKWARD_SIZES)
    targets = random.random((rows, sizes[-1]))
    if output == "softmax":
        targets /= targets.sum(axis=1, keepdims=True)
    return network, (random.normal(size=(rows, sizes[0])), targets, random.random(rows) + 0.5)


def loss_and_gradients(network, examples, **descent):
    whole = {"epochs": 1, "batch_size": len(examples.features), "update": "none"}
    trainer = Trainer(network, Descent(**whole | descent))
    return trainer.run(examples)[0, 0], network.layers(trainer.gradient)


@pytest.mark.parametrize(("output", "cross_entropy"), LOSSES)
@pytest.mark.parametrize("hidden", HIDDEN)
def test_outputs_loss_and_gradients_agree_with_twin_and_differences(hidden, output, cross_entropy):
    for seed in range(12):
        network, rows = random_case(seed, hidden, output, cross_entropy, online=seed >= 8)
        twin = Twin(network, cross_entropy)
        loss, gradients = loss_and_gradients(network, Examples(*rows), cross_entropy=cross_entropy)

        assert_allclose(network.predict(rows[0]), twin.forward(rows[0])[0][-1], 1e-5, 5e-6)
        assert_allclose(loss, twin.loss(*rows) / rows[2].mean(), 1e-5)
        for ours, expected, layer in zip(
            gradients, twin.gradients(*rows), twin.layers, strict=True
        ):
            for actual, wanted, parameters in zip(ours, expected, layer, strict=True):
                tolerance = 1e-6 + 1e-5 * np.abs(wanted).max()
                assert_allclose(actual, wanted, 0, tolerance)
                for corner in (0,) * wanted.ndim, (-1,) * wanted.ndim:
                    difference = twin.finite_difference(parameters, corner, *rows)
                    assert_allclose(actual[corner], difference, 0, tolerance)


@pytest.mark.parametrize(("outputs", "kind"), [(1, "logistic"), (7, "softmax")])
def test_class_indices_stand_for_smoothed_one_hot_targets(outputs, kind):
    random = np.random.default_rng(0)
    network = Network([4, 9, outputs], "tanh", kind)
    network.randomise(random)
    classes = max(2, outputs)
    x, labels = random.normal(size=(37, 4)), random.integers(classes, size=37)
    targets = (np.eye(classes)[labels] * 0.9 + 0.1 / classes)[:, -outputs:]

    loss, gradients = loss_and_gradients(
        network, Examples(x, labels), cross_entropy=True, smoothing=0.1
    )

    twin = Twin(network, cross_entropy=True)
    assert_allclose(loss, twin.loss(x, targets, np.ones(37)), 1e-5)
    assert_allclose(gradients[0][0], twin.gradients(x, targets, np.ones(37))[0][0], 0, 1e-6)


@pytest.mark.parametrize("batch_size", [1, 2])
def test_dropout_silences_its_share_and_backpropagates_through_the_same_mask(batch_size):
    units = 2000
    network = Network.from_weights(
        [np.ones((1, units)), np.full((units, 1), 1 / units)],
        [np.zeros(units), [0]],
        "identity",
        "identity",
    )
    loss, ((first, _), (second, _)) = loss_and_gradients(
        network, Examples([[1.0]], [[0.0]]), dropout=0.3, batch_size=batch_size
    )
    kept = first[0] != 0
    assert kept.mean() == pytest.approx(0.7, abs=0.04)
    assert (kept == (second[:, 0] != 0)).all()
    assert loss == pytest.approx((kept.mean() / 0.7) ** 2 / 2, rel=1e-4)


@pytest.mark.parametrize("sizes", [[3, 1], [5, 17, 131, 2], [33, 16, 1, 9, 3]], ids=str)
def test_online_steps_follow_the_twin_while_other_rows_are_watched(sizes):
    random = np.random.default_rng(0)
    network = Network(sizes, "logistic")
    network.randomise(random)
    twin = Twin(network)
    x, y = random.normal(size=(70, sizes[0])), random.random((70, sizes[-1]))
    descent = Descent(3, 1, "momentum", learning_rate=0.01, momentum=0, shuffle=False)

    # The 65 watched rows make a whole block, and one row more.
    curve = Trainer(network, descent).run(Examples(x, y), np.arange(5), np.arange(5, 70))

    for row in [*range(5)] * 3:
        gradients = twin.gradients(x[[row]], y[[row]], np.ones(1))
        for (weights, biases), (by_weight, by_bias) in zip(twin.layers, gradients, strict=True):
            weights -= 0.01 * by_weight
            biases -= 0.01 * by_bias
    assert_allclose(network.predict(x), twin.forward(x)[0][-1], 0, 1e-5)
    assert_allclose(curve[-1, 1], twin.loss(x[5:], y[5:], np.ones(65)), 1e-4)
    assert np.count_nonzero(network.memory) == network.parameter_count


@pytest.mark.parametrize("activation", ["logistic", "tanh", "bipolar"])
def test_sigmoids_hold_their_precision_into_saturation(activation):
    z = np.r_[np.linspace(-100, 100, 4001), -1e30, 1e30][:, None]
    network = Network.from_weights([[[1]]], [[0]], output=activation)
    half = np.tanh(z.astype(np.float32) / 2.0)
    expected = {"logistic": (1 + half) / 2, "tanh": np.tanh(z), "bipolar": half}[activation]
    assert_allclose(network.predict(z), expected, 0, 3e-7)

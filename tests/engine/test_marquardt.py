"""What Levenberg–Marquardt learns, and how it stops."""

import tracemalloc
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

from layersweep_engine.control import UNATTENDED, Control
from layersweep_engine.errors import InputError
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers import lbfgs
from layersweep_engine.solvers.catalogue import SOLVERS, Training
from layersweep_engine.solvers.descent import NO_ROWS, Descent, Examples
from layersweep_engine.solvers.marquardt import minimise


def spread(rows, columns, seed=0):
    return np.random.default_rng(seed).uniform(-1.7, 1.7, (rows, columns))


def noise(rows, seed=1):
    return np.random.default_rng(seed).normal(size=(rows, 1))


def error(network, x, y):
    return np.sqrt(np.mean((network.predict(x) - y) ** 2))


def ripple(x):
    return np.sin(3 * x) + x / 2


def two_surfaces(x):
    return np.column_stack([np.sin(x[:, 0] + x[:, 1]), x[:, 0] * np.exp(-(x[:, 1] ** 2) / 4)])


@pytest.mark.parametrize("activation", ["tanh", "logistic", "bipolar"])
def test_the_error_on_a_smooth_curve_has_no_holes(activation):
    x, new = np.linspace(-1.7, 1.7, 100)[:, None], spread(200, 1)
    for units in range(6, 21):
        network = Network([1, units, 1], activation)
        minimise(network, Descent(300), Examples(x, ripple(x)), seed=units)
        assert error(network, new, ripple(new)) < 1e-3


@pytest.mark.parametrize("hidden", [(20,), (8, 8)], ids=str)
def test_several_outputs_are_fitted_closely_at_any_depth(hidden):
    x, new = spread(300, 2), spread(300, 2, seed=1) * 0.9
    network = Network([2, *hidden, 2], "tanh")
    minimise(network, Descent(300), Examples(x, two_surfaces(x)))
    assert error(network, new, two_surfaces(new)) < 1e-3


@pytest.mark.parametrize("level", [0.01, 0.3])
def test_noise_is_not_learned_and_ends_training_early(level):
    x, new = spread(200, 1), spread(200, 1, seed=2)
    network = Network([1, 30, 1], "tanh")
    curve = minimise(network, Descent(1000), Examples(x, ripple(x) + level * noise(200)))
    assert error(network, new, ripple(new)) < 0.7 * level
    assert len(curve) < 200


def test_more_parameters_than_rows_do_no_great_harm():
    x, new = spread(40, 6), spread(200, 6, seed=2)
    network = Network([6, 20, 1], "tanh")
    minimise(network, Descent(300), Examples(x, x[:, :1] + 0.3 * noise(40)))
    assert error(network, new, new[:, :1]) < 0.3


@pytest.mark.parametrize("hidden", [(), (6,)], ids=str)
def test_separable_classes_leave_the_weights_finite(hidden):
    x, new = spread(150, 3), spread(300, 3, seed=1)
    network = Network([3, *hidden, 3], "tanh", "softmax")
    curve = minimise(network, Descent(1000, cross_entropy=True), Examples(x, x.argmax(axis=1)))
    assert np.mean(network.predict(new).argmax(axis=1) == new.argmax(axis=1)) > 0.93
    assert np.abs(network.memory).max() < 200
    assert len(curve) < 300


@pytest.mark.parametrize("hidden", [(), (3,)], ids=str)
def test_constant_columns_and_targets_are_learned(hidden):
    network = Network([2, *hidden, 1], "tanh")
    curve = minimise(network, Descent(300), Examples(np.zeros((9, 2)), np.full((9, 1), 2.0)))
    assert_allclose(network.predict([[0, 0]]), 2, atol=1e-5)
    assert np.isfinite(curve[:, 0]).all()


def test_a_given_penalty_and_row_weights_mean_what_they_mean_to_lbfgs():
    x, weights = spread(90, 2), np.arange(90) % 3
    examples, descent = Examples(x, two_surfaces(x), weights), Descent(300, penalty=2.0)
    network = Network([2, 3, 2], "tanh")
    minimise(network, descent, examples)
    reached = network.predict(x)

    lbfgs.minimise(network, descent, examples)

    assert_allclose(network.predict(x), reached, atol=0.02)


def test_early_stopping_goes_back_to_the_best_iteration():
    x, y = spread(60, 4), noise(60)
    network, descent = Network([4, 12, 1], "tanh"), Descent(200, penalty=1e-6, patience=3)

    curve = minimise(network, descent, Examples(x, y), np.arange(40), np.arange(40, 60))

    assert len(curve) == curve[:, 1].argmin() + 4
    assert error(network, x[40:], y[40:]) ** 2 / 2 == pytest.approx(curve[:, 1].min(), rel=1e-4)


def test_the_result_is_the_same_on_any_threads():
    def fingerprint(threads):
        x, network = spread(200, 2), Network([2, 9, 2], "tanh")
        control = Control(lambda: threads)
        curve = minimise(network, Descent(40), Examples(x, two_surfaces(x)), control=control)
        return curve.tobytes() + network.memory.tobytes()

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(fingerprint, [1, 2, 3, 4]))) == 1


def test_a_long_iteration_can_be_cancelled_and_holds_no_jacobian():
    examples, shares = Examples(spread(100_000, 10), noise(100_000)), []
    network = Network([10, 40, 1], "tanh")
    network.predict(examples.features[:1])  # Loads the kernels.

    def checkpoint(share):
        shares.append(share)
        if len(shares) == 3:
            raise CancelledError

    tracemalloc.start()
    with pytest.raises(CancelledError):
        minimise(network, Descent(), examples, control=Control(checkpoint=checkpoint))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shares == [0, 0, 0]
    assert peak < 100_000 * network.parameter_count * 4 / 10


def test_too_large_a_network_is_refused_with_the_solver_to_use():
    network, examples = Network([50, 50, 1]), Examples(spread(5, 50), noise(5))
    training = Training(network, Descent(), examples, np.arange(5), NO_ROWS, 0, UNATTENDED)
    with pytest.raises(InputError, match=r"has 2,601\. Use --solver lbfgs or adam"):
        SOLVERS["lm"].train(training)

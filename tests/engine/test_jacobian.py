"""The kernels of Levenberg–Marquardt, against finite differences and LAPACK."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import Descent, Examples
from layersweep_engine.solvers.marquardt import Marquardt
from tests.engine.test_gradients import HIDDEN, LOSSES
from tests.engine.twin import Twin

# Between them they have few and many pairs of units, and several panels of each kind.
SHAPES = [(3, 2), (1, 1, 2), (2, 11, 3), (50, 2, 2), (24, 5, 4), (4, 5, 3, 17, 2)]


def differences(twin, function):
    """The slopes of `function()` by each parameter, in the kernels' order, along the last axis."""
    slopes, step = [], 1e-6
    for weights, biases in twin.layers:
        for unit in range(len(biases)):
            for cell in *weights[:, unit, None], biases[unit, None]:
                cell += step
                above = function()
                cell -= 2 * step
                slopes.append((above - function()) / (2 * step))
                cell += step
    return np.stack(slopes, axis=-1)


def gauss_newton(twin, x, row_weights):
    """JᵀHJ, where J is of the outputs, or under cross-entropy of their sums."""
    jacobian = differences(twin, lambda: twin.forward(x)[twin.cross_entropy][-1])
    y = twin.forward(x)[0][-1][:, :, None]
    curvature = np.eye(y.shape[1]) * row_weights[:, None, None]
    if twin.cross_entropy:
        curvature = curvature * (y * (1 - y) if twin.kind == "logistic" else y)
    if twin.kind == "softmax":
        curvature -= y * y.transpose(0, 2, 1) * row_weights[:, None, None]
    return np.tensordot(jacobian, curvature @ jacobian, [(0, 1), (0, 1)])


def in_order(layers):
    return np.concatenate([np.column_stack([w.T, b]).ravel() for w, b in layers])


def check_an_iteration(sizes, rows, hidden, output, cross_entropy):
    random = np.random.default_rng([rows, *sizes])
    network = Network(sizes, hidden, output, 1.0 if cross_entropy else 1.5)
    network.randomise(random)
    x = random.normal(size=(rows, sizes[0])).astype(np.float32) / 2
    targets, weights = random.dirichlet(np.ones(sizes[-1] + 1), rows)[:, 1:], random.random(rows)
    if output == "softmax":
        targets /= targets.sum(axis=1, keepdims=True)
    twin = Twin(network, cross_entropy)
    trainer = Marquardt(network, Descent(epochs=1, cross_entropy=cross_entropy, penalty=1e-30))

    trainer.run(Examples(x, targets, weights))

    damped, expected = trainer.factor.T @ trainer.factor, gauss_newton(twin, x, weights)
    damping = np.median(np.diag(damped - expected)) * np.eye(len(damped))
    assert_allclose(damped - damping, expected, 0, 2e-5 * expected.max())
    gradient = differences(twin, lambda: twin.loss(x, targets, weights)) * rows
    step = in_order(network.layers()) - in_order(twin.layers)
    assert_allclose(damped @ step, -gradient, 0, 1e-4 * np.abs(gradient).max())


@pytest.mark.parametrize(("output", "cross_entropy"), LOSSES)
@pytest.mark.parametrize("hidden", HIDDEN)
def test_the_matrix_and_the_step_agree_with_finite_differences(hidden, output, cross_entropy):
    check_an_iteration((3, 5, 4, 3), 70, hidden, output, cross_entropy)
    # With one row and one output, the matrix is the Jacobian times itself.
    check_an_iteration((2, 4, 1 + (output == "softmax")), 1, hidden, output, cross_entropy)


@pytest.mark.parametrize("rows", [17, 64, 131])
@pytest.mark.parametrize("sizes", SHAPES, ids=str)
def test_they_agree_for_every_way_that_the_products_are_cut(sizes, rows):
    check_an_iteration(sizes, rows, "tanh", "softmax", cross_entropy=True)


@pytest.mark.parametrize("columns", [5, 130])
def test_a_linear_network_gets_the_ridge_penalty_that_the_evidence_favours(columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, columns))
    x -= x.mean(axis=0)
    y = x @ random.normal(size=columns) / columns**0.5 + 3 + random.normal(size=200)
    network = Network([columns, 1])

    curve = Marquardt(network, Descent(epochs=50)).run(Examples(x, y[:, None]))

    spreads, axes = np.linalg.eigh(x.T @ x)
    along = axes.T @ x.T @ y

    def log_evidence(penalty):
        squares = 200 * y.var() - np.sum(along**2 / (spreads + penalty))
        return -199 * np.log(squares) - np.log1p(spreads / penalty).sum()

    best = max(np.geomspace(columns / 4, columns * 4, 60), key=log_evidence)
    ridge = axes @ (along / (spreads + best))
    assert_allclose(network.weights[0][:, 0], ridge, 0, 0.015 * np.abs(ridge).max())
    assert network.biases[0] == pytest.approx(y.mean(), abs=1e-4)
    assert len(curve) < 15

"""Levenberg–Marquardt on one tanh layer: in NumPy and LAPACK, and in torch-levenberg-marquardt.

Each function trains on `x` and `y`, (rows, inputs) and (rows, outputs), and returns its iterations.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve


def numpy_marquardt(x: np.ndarray, y: np.ndarray, units: int, iterations: int) -> int:
    """In float64, with no penalty. NumPy sends JᵀJ to BLAS's symmetric product."""
    (rows, inputs), outputs = x.shape, y.shape[1]
    ones, split = np.ones((rows, 1)), units * (inputs + 1)
    x = np.hstack([x, ones])

    def forward(weights):
        hidden = np.hstack([np.tanh(x @ weights[:split].reshape(units, -1).T), ones])
        return hidden, (hidden @ weights[split:].reshape(outputs, -1).T - y).ravel()

    weights = np.random.default_rng(0).uniform(-0.3, 0.3, split + outputs * (units + 1))
    jacobian, damping = np.zeros((rows, outputs, len(weights))), 1.0
    by_first = jacobian[:, :, :split].reshape(rows, outputs, units, -1)
    by_second = jacobian[:, :, split:].reshape(rows, outputs, outputs, -1)
    hidden, errors = forward(weights)
    for _ in range(iterations):
        deltas = (1 - hidden[:, None, :-1] ** 2) * weights[split:].reshape(outputs, -1)[:, :-1]
        np.multiply(deltas[..., None], x[:, None, None], out=by_first)
        for output in range(outputs):
            by_second[:, output, output] = hidden
        flat = jacobian.reshape(rows * outputs, -1)
        matrix, gradient = flat.T @ flat, flat.T @ errors
        while damping < 1e10:
            damped = matrix.copy()
            damped.flat[:: len(damped) + 1] += damping
            factor = cho_factor(damped.T, lower=True, overwrite_a=True, check_finite=False)
            tried = weights - cho_solve(factor, gradient, check_finite=False)
            new_hidden, new_errors = forward(tried)
            if new_errors @ new_errors < errors @ errors:
                weights, hidden, errors, damping = tried, new_hidden, new_errors, damping / 3
                break
            damping *= 4
    return iterations


def torch_marquardt(x: np.ndarray, y: np.ndarray, units: int, iterations: int) -> int:
    """In float32, with no penalty, and with Cholesky, which is its fastest way to solve."""
    import torch
    from torch import nn
    from torch_levenberg_marquardt.damping import StandardDampingStrategy
    from torch_levenberg_marquardt.training import LevenbergMarquardtModule

    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(x.shape[1], units), nn.Tanh(), nn.Linear(units, y.shape[1]))
    # Its default damping starts and falls so low that it would spend more time on failed steps.
    damping = StandardDampingStrategy(starting_value=1.0, dec_factor=1 / 3, inc_factor=4.0)
    module = LevenbergMarquardtModule(network, damping_strategy=damping, solve_method="cholesky")
    inputs, targets = torch.from_numpy(x).float(), torch.from_numpy(y).float()
    for _ in range(iterations):
        module.training_step(inputs, targets)
    return iterations

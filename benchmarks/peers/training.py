"""A logistic network with softmax outputs, trained by Adam at 0.01, in JAX and in PyTorch."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

RATE, BETA1, BETA2, EPSILON = 0.01, 0.9, 0.999, 1e-8


def jax_trainer(sizes: tuple[int, ...], batch: int, epochs: int) -> Callable[..., np.ndarray]:
    """One jitted scan, mapped over folds. From (folds, rows, ...) arrays to held-out accuracies."""
    import jax
    import jax.numpy as jnp

    def forward(layers, x):
        for weights, biases in layers[:-1]:
            x = jax.nn.sigmoid(x @ weights + biases)
        return x @ layers[-1][0] + layers[-1][1]

    def loss(layers, x, y):
        if sizes[-1] == 1:
            z = forward(layers, x)[:, 0]
            return jnp.mean(jax.nn.softplus(z) - z * y)
        return -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(forward(layers, x)), y[:, None], 1))

    def fit(layers, batches, x, y, new_x, new_y):
        def step(state, rows):
            layers, velocity, variance, count = state
            gradient = jax.grad(loss)(layers, x[rows], y[rows])
            velocity = jax.tree.map(lambda v, g: BETA1 * v + (1 - BETA1) * g, velocity, gradient)
            variance = jax.tree.map(
                lambda v, g: BETA2 * v + (1 - BETA2) * g * g, variance, gradient
            )
            size = RATE * jnp.sqrt(1 - BETA2**count) / (1 - BETA1**count)
            layers = jax.tree.map(
                lambda w, m, v: w - size * m / (jnp.sqrt(v) + EPSILON), layers, velocity, variance
            )
            return (layers, velocity, variance, count + 1), None

        zeros = jax.tree.map(jnp.zeros_like, layers)
        state = jax.lax.scan(step, (layers, zeros, zeros, 1.0), batches)[0]
        z = forward(state[0], new_x)
        return jnp.mean((z[:, 0] > 0 if sizes[-1] == 1 else z.argmax(1)) == new_y)

    def train(*folds: np.ndarray) -> np.ndarray:
        # NumPy draws the random numbers, which JAX would take longer to compile than the training.
        (count, rows), random = folds[1].shape, np.random.default_rng(0)
        layers = [
            (
                random.uniform(-1, 1, (count, *shape)).astype("f") * (6 / sum(shape)) ** 0.5,
                np.zeros((count, shape[1]), "f"),
            )
            for shape in pairwise(sizes)
        ]
        # A scan needs equal batches, so JAX is let off the last, partial one.
        orders = [random.permutation(rows)[: rows // batch * batch] for _ in range(epochs)]
        return np.asarray(mapped(layers, np.reshape(orders, (-1, batch)), *folds))

    mapped = jax.jit(jax.vmap(fit, in_axes=(0, None, 0, 0, 0, 0)))
    return train


def torch_train(
    sizes: tuple[int, ...], batch: int, epochs: int, features: np.ndarray, labels: np.ndarray
) -> None:
    import torch
    from torch import nn
    from torch.nn import functional

    torch.set_flush_denormal(True)
    layers = [part for shape in pairwise(sizes) for part in (nn.Linear(*shape), nn.Sigmoid())]
    network = nn.Sequential(*layers[:-1])
    optimiser = torch.optim.Adam(network.parameters(), RATE, fused=True)
    x, y = torch.from_numpy(features), torch.from_numpy(labels)
    loss = functional.cross_entropy
    if sizes[-1] == 1:
        loss, y = functional.binary_cross_entropy_with_logits, y.float()[:, None]
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            optimiser.zero_grad()
            loss(network(x[rows]), y[rows]).backward()
            optimiser.step()

"""The textbook's formulas in float64 NumPy, sharing nothing with the kernels."""

import numpy as np


def logistic(z):
    return 1 / (1 + np.exp(-z))


def activations(slope):
    """Each as f and f', both of z."""
    return {
        "identity": (lambda z: z, np.ones_like),
        "relu": (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
        "logistic": (
            lambda z: logistic(slope * z),
            lambda z: slope * np.exp(-slope * z) / (1 + np.exp(-slope * z)) ** 2,
        ),
        "tanh": (np.tanh, lambda z: np.cosh(z) ** -2),
        "bipolar": (
            lambda z: (1 - np.exp(-z)) / (1 + np.exp(-z)),
            lambda z: np.cosh(z / 2) ** -2 / 2,
        ),
        "silu": (lambda z: z * logistic(z), lambda z: logistic(z) * (1 + z * logistic(-z))),
        "exp": (np.exp, np.exp),
        "softmax": (lambda z: np.exp(z) / np.exp(z).sum(axis=1, keepdims=True), None),
    }


class Twin:
    def __init__(self, network, cross_entropy=False):
        self.layers = [[w.astype(float), b.astype(float)] for w, b in network.layers()]
        self.cross_entropy = cross_entropy
        self.hidden = activations(network.slope)[network.hidden]
        self.output = activations(1 if cross_entropy else network.slope)[network.output]
        self.kind = network.output

    def forward(self, x):
        values, sums = [x], []
        for depth, (weights, biases) in enumerate(self.layers, 1):
            sums.append(values[-1] @ weights + biases)
            f, _ = self.output if depth == len(self.layers) else self.hidden
            values.append(f(sums[-1]))
        return values, sums

    def loss(self, x, targets, row_weights):
        y = self.forward(x)[0][-1]
        if not self.cross_entropy:
            terms = (y - targets) ** 2 / 2
        elif self.kind == "exp":
            terms = y - targets * np.log(y)
        elif self.kind == "softmax":
            terms = -targets * np.log(y)
        else:
            terms = -targets * np.log(y) - (1 - targets) * np.log(1 - y)
        return np.mean(terms.sum(axis=1) * row_weights)

    def gradients(self, x, targets, row_weights):
        values, sums = self.forward(x)
        deltas = (values[-1] - targets) * row_weights[:, None] / len(x)
        if not self.cross_entropy:
            deltas = deltas * self.output[1](sums[-1])
        gradients = []
        for index in reversed(range(len(self.layers))):
            gradients.insert(0, [values[index].T @ deltas, deltas.sum(axis=0)])
            if index:
                deltas = deltas @ self.layers[index][0].T * self.hidden[1](sums[index - 1])
        return gradients

    def finite_difference(self, array, index, *rows):
        step, kept = 1e-6, array[index]
        array[index] = kept + step
        above = self.loss(*rows)
        array[index] = kept - step
        below = self.loss(*rows)
        array[index] = kept
        return (above - below) / (2 * step)

"""The activations. Each has a kernel of the same name in `kernels/activations.py`."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Activation:
    as_onnx: Callable[[Any, str], str]
    """Given a graph and the sums, it adds nodes by `graph(operator, ...)`, and gives the last."""
    _: KW_ONLY
    aliases: tuple[str, ...] = ()
    help: str = ""
    hidden: bool = True
    """Whether `--activation` offers it. The others are for output units."""
    flat: bool = False
    """Its slope is small, so it needs longer steps, and withers under dropout and decay."""
    has_slope: bool = False
    """Whether it is f(b z), where `--slope` sets b."""


ACTIVATIONS = {
    "relu": Activation(lambda graph, z: graph("Relu", z)),
    "silu": Activation(lambda graph, z: graph("Mul", z, graph("Sigmoid", z))),
    "logistic": Activation(
        lambda graph, z: graph("Sigmoid", z),
        aliases=("logsig", "sigmoid"),
        flat=True,
        has_slope=True,
    ),
    "tanh": Activation(lambda graph, z: graph("Tanh", z), aliases=("tansig",)),
    "bipolar": Activation(lambda graph, z: graph("Tanh", graph("Mul", z, 0.5)), flat=True),
    "identity": Activation(lambda graph, z: z),
    "threshold": Activation(
        lambda graph, z: graph.cast(graph("GreaterOrEqual", z, 0), "float32"),
        help="for the linear perceptron",
    ),
    "softmax": Activation(lambda graph, z: graph("Softmax", z, axis=1), hidden=False),
    "exp": Activation(lambda graph, z: graph("Exp", z), hidden=False),
}

"""From the table of features to a network's outputs: the kernels' arithmetic, in ONNX."""

from collections.abc import Callable

import numpy as np

from layersweep.export.onnx.graph import Graph, Tensor
from layersweep_engine.kernels.layout import InputCode, Structs, Unit
from layersweep_engine.networks.network import Network


def _clipped(graph: Graph, x: Tensor) -> Tensor:
    x = graph("Clip", x, -1e6, 1e6)
    return graph("Div", x, graph("Sqrt", graph("Add", graph("Div", graph("Mul", x, x), 9), 1)))


CODES: dict[InputCode, Callable[[Graph, Tensor], Tensor]] = {
    InputCode.SCALED: lambda graph, x: x,
    InputCode.CLIPPED: _clipped,
    InputCode.RAMP: lambda graph, x: graph("Clip", x, -0.5, 0.5),
    InputCode.LEVEL: lambda graph, x: graph.cast(graph("Equal", x, 0), np.float32),
}

UNITS: dict[Unit, Callable[[Graph, Tensor], Tensor]] = {
    Unit.IDENTITY: lambda graph, z: z,
    Unit.RELU: lambda graph, z: graph("Relu", z),
    Unit.LOGISTIC: lambda graph, z: graph("Sigmoid", z),
    Unit.TANH: lambda graph, z: graph("Tanh", z),
    Unit.BIPOLAR: lambda graph, z: graph("Tanh", graph("Mul", z, 0.5)),
    Unit.SILU: lambda graph, z: graph("Mul", z, graph("Sigmoid", z)),
    Unit.THRESHOLD: lambda graph, z: graph.cast(graph("GreaterOrEqual", z, 0), np.float32),
    Unit.SOFTMAX: lambda graph, z: graph("Softmax", z, axis=1),
    Unit.EXP: lambda graph, z: graph("Exp", z),
}


def encode(graph: Graph, features: Tensor, input_rules: Structs) -> Tensor:
    """A network's inputs, as (inputs, rows). Each run of rules with one code is one step."""
    runs = np.split(input_rules, np.flatnonzero(np.diff(input_rules["code"])) + 1)
    return graph("Concat", *(_apply_rules(graph, features, rules) for rules in runs), axis=0)


def forward(graph: Graph, inputs: Tensor, network: Network) -> Tensor:
    """The outputs, as (rows, outputs)."""
    values, layers = inputs, network.layers()
    for depth, (weights, biases) in enumerate(layers, 1):
        unit = Unit[(network.output if depth == len(layers) else network.hidden).upper()]
        gain = network.slope if unit == Unit.LOGISTIC else 1
        parameters = graph.constant(weights * gain), graph.constant(biases * gain)
        values = UNITS[unit](graph, graph("Gemm", values, *parameters, transA=int(depth == 1)))
    return values


def _apply_rules(graph: Graph, features: Tensor, rules: Structs) -> Tensor:
    shift, scale, fill = (graph.constant(rules[key][:, None]) for key in ("shift", "scale", "fill"))
    cells = graph("Gather", features, graph.indices(rules["column"]), axis=0)
    encoded = CODES[InputCode(rules["code"][0])](
        graph, graph("Mul", graph("Sub", cells, shift), scale)
    )
    return graph("Where", graph("IsNaN", cells), fill, encoded)

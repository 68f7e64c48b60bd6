"""From the table of features to a network's outputs: the kernels' arithmetic, in ONNX."""

from collections.abc import Callable

import numpy as np

from layersweep.export.onnx.graph import Graph, Tensor
from layersweep_engine.kernels.layout import InputCode, Structs
from layersweep_engine.networks.activations import ACTIVATIONS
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


def encode(graph: Graph, features: Tensor, input_rules: Structs) -> Tensor:
    """A network's inputs, as (inputs, rows). Each run of rules with one code is one step."""
    runs = np.split(input_rules, np.flatnonzero(np.diff(input_rules["code"])) + 1)
    return graph("Concat", *(_apply_rules(graph, features, rules) for rules in runs), axis=0)


def forward(graph: Graph, inputs: Tensor, network: Network) -> Tensor:
    """The outputs, as (rows, outputs)."""
    values, layers = inputs, network.layers()
    for depth, (weights, biases) in enumerate(layers, 1):
        activation = ACTIVATIONS[network.output if depth == len(layers) else network.hidden]
        gain = network.slope if activation.has_slope else 1
        parameters = graph.constant(weights * gain), graph.constant(biases * gain)
        sums = graph("Gemm", values, *parameters, transA=int(depth == 1))
        values = activation.as_onnx(graph, sums)
    return values


def _apply_rules(graph: Graph, features: Tensor, rules: Structs) -> Tensor:
    shift, scale, fill = (graph.constant(rules[key][:, None]) for key in ("shift", "scale", "fill"))
    cells = graph("Gather", features, graph.indices(rules["column"]), axis=0)
    encoded = CODES[InputCode(rules["code"][0])](
        graph, graph("Mul", graph("Sub", cells, shift), scale)
    )
    return graph("Where", graph("IsNaN", cells), fill, encoded)

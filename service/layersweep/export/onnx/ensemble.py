"""Join a model's networks into one prediction, and write the file."""

import json
from functools import reduce
from importlib.metadata import version

import numpy as np
from onnx import helper

from layersweep.export.onnx.columns import read_features
from layersweep.export.onnx.graph import ROWS, Graph, Tensor
from layersweep.export.onnx.networks import encode, forward
from layersweep.tables import class_labels
from layersweep_engine.errors import InputError
from layersweep_engine.networks.ensemble import Ensemble

# The oldest that have every operator used, so that the most runtimes can open the file.
_OPERATOR_SETS = {"": 13, "ai.onnx.ml": 2}
_MOST_PARAMETERS = 500_000_000
"""As float32, they nearly fill the 2 GB that a protocol buffer can hold."""


def to_onnx(model: Ensemble) -> bytes:
    """Inputs are the raw columns, by name. Outputs are the prediction, then any probabilities."""
    if sum(scaled.network.parameter_count for scaled in model.networks) > _MOST_PARAMETERS:
        raise InputError("An ONNX file holds 2 GB, and this model is larger. Pick the simplest.")
    schema = model.schema
    graph = Graph(reserved=schema.inputs)
    total = _add_up(graph, model, read_features(graph, schema))
    if schema.task == "classification":
        _add_classes(graph, model, total)
    else:
        _add_numbers(graph, model, total)
    operator_sets = [helper.make_opsetid(*each) for each in _OPERATOR_SETS.items()]
    exported = helper.make_model(
        graph.build("layersweep"),
        opset_imports=operator_sets,
        ir_version=helper.find_min_ir_version_for(operator_sets),
        producer_name="layersweep",
        producer_version=version("layersweep"),
        doc_string=model.description,
    )
    names = {"targets": json.dumps(schema.targets), "classes": json.dumps(schema.classes)}
    helper.set_model_props(exported, names)
    return bytes(exported.SerializeToString())


def _add_up(graph: Graph, model: Ensemble, features: Tensor) -> Tensor:
    # Networks that were trained on the same fold mostly share their input rules.
    inputs: dict[bytes, Tensor] = {}
    parts = []
    for scaled in model.networks:
        input_rules = scaled.network.input_rules
        if (key := input_rules.tobytes()) not in inputs:
            inputs[key] = encode(graph, features, input_rules)
        outputs = graph.cast(forward(graph, inputs[key], scaled.network), np.float64)
        parts.append(graph("Mul", outputs, graph.constant(scaled.scale, np.float64)))
    return reduce(lambda total, part: graph("Add", total, part), parts)


def _add_numbers(graph: Graph, model: Ensemble, total: Tensor) -> None:
    shift = graph.constant(sum(scaled.shift for scaled in model.networks), np.float64)
    numbers, targets = graph("Add", total, shift), len(model.schema.targets)
    if targets == 1:
        numbers = graph("Squeeze", numbers, graph.indices([1]))
    graph.output("prediction", numbers, np.float64, [ROWS] if targets == 1 else [ROWS, targets])


def _add_classes(graph: Graph, model: Ensemble, total: Tensor) -> None:
    if model.networks[0].network.sizes[-1] == 1:
        one = graph.constant(1, np.float64)
        second = graph("Min", total, one)
        probabilities = graph("Concat", graph("Sub", one, second), second, axis=1)
    else:
        probabilities = graph("Div", total, graph("ReduceSum", total, graph.indices([1])))
    gains = probabilities
    if model.class_weights is not None:
        gains = graph("Mul", probabilities, graph.constant(model.class_weights, np.float64))
    labels = class_labels(model.schema)
    label_type = np.dtype(object) if labels.dtype.kind == "U" else labels.dtype
    chosen = graph("ArgMax", gains, axis=1, keepdims=0)
    prediction = graph("Gather", graph.constant(labels, label_type), chosen)
    graph.output("prediction", prediction, label_type, [ROWS])
    graph.output("probabilities", probabilities, np.float64, [ROWS, len(labels)])

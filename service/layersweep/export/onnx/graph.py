"""Build an ONNX graph by calling operators, without naming what lies between them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

ROWS = "rows"
"""The dimension whose length the caller chooses."""

Tensor = str
"""The name of a tensor in the graph."""


class Graph:
    """No name that it makes is among `reserved`, which leaves those free for the inputs."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(reserved)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def __call__(self, operator: str, *operands: Tensor | float, **attributes: Any) -> Tensor:
        """Add a node. A plain number among its operands becomes a float32 constant."""
        inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
        output = self._claim(f"{operator}_{len(self._nodes)}")
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Tensor:
        name = self._claim(f"constant_{len(self._constants)}")
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def indices(self, values: ArrayLike) -> Tensor:
        return self.constant(values, np.int64)

    def cast(self, value: Tensor, dtype: DTypeLike) -> Tensor:
        return self("Cast", value, to=_element_type(dtype))

    def input(self, name: str, dtype: DTypeLike, description: str) -> Tensor:
        self._inputs.append(
            helper.make_tensor_value_info(name, _element_type(dtype), [ROWS], description)
        )
        return name

    def output(
        self, name: str, value: Tensor, dtype: DTypeLike, shape: Sequence[int | str]
    ) -> None:
        name = self._claim(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _element_type(dtype), shape))

    def build(self, name: str) -> GraphProto:
        return helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)

    def _claim(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

"""A multilayer perceptron: its weights, and the forward pass over them."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from layersweep_engine.arrays import Floats, Indices
from layersweep_engine.errors import InputError
from layersweep_engine.kernels.layout import (
    INPUT,
    NETWORK,
    Structs,
    address_of,
    allocate,
    lay_out,
    plan_lookups,
)
from layersweep_engine.names import resolve_alias
from layersweep_engine.networks.activations import ACTIVATIONS

# Below this many multiply-adds, waking a second thread costs more than it saves.
_PARALLEL_WORK = 20_000_000


class Network:
    """Every neuron computes f(Σ wᵢxᵢ + bias). Predicting from several threads is safe.

    `sizes` run from the inputs to the outputs. With `input_rules`, the inputs are made from
    `columns` feature columns as the rows are read; without them, the columns are the inputs.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        hidden: str = "relu",
        output: str = "identity",
        slope: float = 1.0,
        input_rules: Structs | None = None,
        columns: int | None = None,
    ) -> None:
        self.sizes = tuple(int(size) for size in sizes)
        if len(self.sizes) < 2 or min(self.sizes) < 1:
            raise InputError("A network needs inputs and outputs, and a unit in every layer.")
        self.hidden, self.output, self.slope = _activation(hidden), _activation(output), slope
        if self.hidden == "softmax":
            raise InputError("Softmax is only for the outputs.")
        self.columns = columns or self.sizes[0]
        self.input_rules = _pass_through(self.columns) if input_rules is None else input_rules
        used = self.input_rules["column"].view(np.uint32)
        if len(used) != self.sizes[0] or used.max() >= self.columns:
            raise InputError("The input rules do not fit the network's inputs.")
        self.layout = lay_out(self.columns, self.sizes)
        self.memory = allocate(self.layout.size)
        self._lookups = plan_lookups(self.input_rules)

    @classmethod
    def from_weights(
        cls,
        weights: Sequence[ArrayLike],
        thresholds: Sequence[ArrayLike],
        hidden: str = "logistic",
        output: str = "logistic",
        slope: float = 1.0,
    ) -> "Network":
        """The textbook's y = f(Σ wᵢxᵢ − θ). Each layer's weights are (inputs, units)."""
        matrices = [np.atleast_2d(np.asarray(layer)) for layer in weights]
        sizes = [matrices[0].shape[0], *(matrix.shape[1] for matrix in matrices)]
        chained = [matrix.shape for matrix in matrices] == list(pairwise(sizes))
        if not chained or [np.size(theta) for theta in thresholds] != sizes[1:]:
            raise InputError(
                "Each layer needs weights of shape (inputs, units), and one threshold a unit."
            )
        network = cls(sizes, hidden, output, slope)
        for (own, biases), matrix, theta in zip(
            network.layers(), matrices, thresholds, strict=True
        ):
            own[:], biases[:] = matrix, np.negative(theta)
        return network

    @property
    def weights(self) -> list[Floats]:
        """Each layer's (inputs, units) weights, as views that may be written to."""
        return [weights for weights, _ in self.layers()]

    @property
    def biases(self) -> list[Floats]:
        return [biases for _, biases in self.layers()]

    @property
    def thresholds(self) -> list[Floats]:
        return [-biases for biases in self.biases]

    @property
    def multiply_adds(self) -> int:
        return sum(inputs * units for inputs, units in pairwise(self.sizes))

    @property
    def parameter_count(self) -> int:
        return self.multiply_adds + sum(self.sizes[1:])

    def layers(self, memory: Floats | None = None) -> list[tuple[Floats, Floats]]:
        """Views of each layer's weights and biases, in any buffer laid out like the network's."""
        memory = self.memory if memory is None else memory
        views = []
        for (inputs, pitch, *_), (units, _, weights, biases, *_) in pairwise(
            self.layout.layers.tolist()
        ):
            matrix = memory[weights : weights + units * pitch].reshape(units, pitch)
            views.append((matrix[:, :inputs].T, memory[biases : biases + units]))
        return views

    def flatten(self, memory: Floats | None = None) -> Floats:
        """The parameters without their padding, in an order that no CPU or version changes."""
        return np.concatenate([part.T.ravel() for layer in self.layers(memory) for part in layer])

    def assign(self, parameters: ArrayLike, memory: Floats | None = None) -> None:
        """The inverse of `flatten`."""
        flat, start = np.asarray(parameters), 0
        if flat.shape != (self.parameter_count,):
            raise InputError("The parameters do not fit the network.")
        for layer in self.layers(memory):
            for part in layer:
                part.T[:] = flat[start : start + part.size].reshape(part.T.shape)
                start += part.size

    def randomise(self, random: np.random.Generator) -> None:
        """Glorot's uniform start."""
        for weights, biases in self.layers():
            bound = (6 / sum(weights.shape)) ** 0.5
            weights[:] = random.uniform(-bound, bound, weights.shape)
            biases[:] = random.uniform(-bound, bound, biases.shape)

    def predict(
        self, features: ArrayLike, rows: Indices | None = None, threads: int = 1, raw: bool = False
    ) -> Floats:
        """The outputs for these rows of `features`, or all. If `raw`, the output units' sums."""
        from layersweep_engine.kernels import launch

        # The name keeps the struct alive, should another thread cache its own meanwhile.
        struct, table = self._struct, self.check_features(features)
        chosen = np.arange(len(table)) if rows is None else check_rows(rows, len(table))
        results = np.empty((len(chosen), self.sizes[-1]), np.float32)
        worthwhile = len(chosen) * self.layout.size > _PARALLEL_WORK
        with launch.borrow(threads if worthwhile else 1) as (kernels, granted):
            scratch = allocate(granted * self.layout.slot[0])
            kernels.predict(
                address_of(struct),
                address_of(table),
                address_of(chosen),
                len(chosen),
                _code_of("identity" if raw else self.output),
                address_of(results),
                address_of(scratch),
                granted,
            )
        return results

    def check_features(self, features: ArrayLike) -> Floats:
        """Kernels check no bounds, so every array is checked on its way to them."""
        table = np.require(features, np.float32, ["C", "A"])
        if table.ndim != 2 or table.shape[1] != self.columns:
            raise InputError(f"Expected rows of {self.columns} numbers, not shape {table.shape}.")
        return table

    def describe(self, memory: Floats, look_up: bool = False) -> Structs:
        """The network as kernels see it, with its parameters at the start of `memory`.

        Only the passes of `backpropagation.py` can `look_up` the weights of a category's levels.
        """
        layers = address_of(self.layout.layers), len(self.sizes) - 1
        dense, categories, table = self._lookups
        lookups = (dense, categories, address_of(table)) if look_up else (self.sizes[0], 0, 0)
        inputs = *lookups, address_of(self.input_rules), self.columns
        parameters = address_of(memory), self.layout.size
        codes = _code_of(self.hidden), _code_of(self.output)
        fields = (*layers, *inputs, *parameters, *codes, *self.layout.slot, self.slope)
        return np.array([fields], NETWORK)

    @cached_property
    def _struct(self) -> Structs:
        return self.describe(self.memory, look_up=True)

    def __reduce__(self) -> tuple[object, ...]:
        # Copies must not inherit addresses.
        arguments = self.sizes, self.hidden, self.output, self.slope, self.input_rules, self.columns
        return Network, arguments, self.flatten()

    def __setstate__(self, parameters: Floats) -> None:
        self.assign(parameters)


def check_rows(rows: Indices, table_rows: int) -> Indices:
    chosen = np.ascontiguousarray(rows, np.int64)
    if len(chosen) and chosen.view(np.uint64).max() >= table_rows:
        raise IndexError("A row index lies outside the table.")
    return chosen


def _activation(typed: str) -> str:
    name: str = resolve_alias(ACTIVATIONS, typed)
    if name not in ACTIVATIONS:
        raise InputError(f"There is no activation {name!r}. Choose from {', '.join(ACTIVATIONS)}.")
    return name


@cache
def _code_of(activation: str) -> int:
    from layersweep_engine.kernels.activations import ActivationCode  # It loads Numba.

    return ActivationCode[activation.upper()].value


def _pass_through(columns: int) -> Structs:
    input_rules = np.zeros(columns, INPUT)
    input_rules["column"], input_rules["scale"], input_rules["fill"] = np.arange(columns), 1, np.nan
    return input_rules

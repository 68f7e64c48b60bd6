"""Where the units and weights of a network go in its drawing."""

import math
from dataclasses import dataclass
from itertools import pairwise, product

from layersweep_engine.data.schema import Schema
from layersweep_engine.networks.architecture import count_parameters, parse_architecture
from layersweep_workers.reports import TrialReport

_WHOLE_LAYER = 8
"""A larger layer is drawn with a gap, and with more units for each doubling of its size."""
_MOST_UNITS = 14
_MOST_LAYERS = 8
_UNIT_SPACING = 17
_LAYER_SPACING = 130
_LABEL_HEIGHT = 52


@dataclass(frozen=True, slots=True)
class Layer:
    size: int
    label: str
    is_hidden: bool
    x: int
    units: list[float]
    """The heights of those that are drawn. The middle of the drawing is 0."""

    @property
    def is_abridged(self) -> bool:
        return len(self.units) < self.size


@dataclass(frozen=True, slots=True)
class Drawing:
    layers: list[Layer]
    weights: str
    """An SVG path."""
    gap: tuple[int, int] | None
    """In a very deep network: where layers are left out, and how many."""
    width: int
    top: int
    height: int


def draw_network(schema: Schema, trial: TrialReport) -> Drawing:
    hidden, outputs = parse_architecture(trial.architecture), schema.outputs
    # Encoding makes several inputs of some features. The parameter count tells how many in all.
    inputs = (trial.parameters - count_parameters(0, hidden, outputs)) // (*hidden, outputs)[0]
    named = [
        (inputs, "input" if inputs == 1 else "inputs", False),
        *((size, trial.settings.activation, True) for size in hidden),
        (outputs, "output" if outputs == 1 else "outputs", False),
    ]
    left_out, half = max(0, len(named) - _MOST_LAYERS), _MOST_LAYERS // 2
    del named[half : half + left_out]
    layers = [
        Layer(size, label, is_hidden, _LAYER_SPACING * place + _LAYER_SPACING // 2, _units(size))
        for place, (size, label, is_hidden) in enumerate(named)
    ]
    gap = (_LAYER_SPACING * half, left_out) if left_out else None
    weights = "".join(
        f"M{source.x} {start}L{sink.x} {end}"
        for source, sink in pairwise(layers)
        if not (gap and source.x < gap[0] < sink.x)
        for start, end in product(source.units, sink.units)
    )
    reach = round(max(layer.units[-1] for layer in layers)) + _UNIT_SPACING
    width = _LAYER_SPACING * len(layers)
    return Drawing(layers, weights, gap, width, -reach, 2 * reach + _LABEL_HEIGHT)


def _units(size: int) -> list[float]:
    if size <= _WHOLE_LAYER:
        return [(place - (size - 1) / 2) * _UNIT_SPACING for place in range(size)]
    each_side = min(math.ceil(math.log2(size)), _MOST_UNITS // 2)
    return [place * _UNIT_SPACING for place in range(-each_side, each_side + 1) if place]

"""An architecture is its hidden-layer sizes, written `64x32`, or `linear` when there are none."""

import re
from itertools import pairwise

from layersweep_engine.errors import InputError
from layersweep_engine.limits import MAX_LAYER_SIZE, MAX_LAYERS

Architecture = tuple[int, ...]


def format_architecture(architecture: Architecture) -> str:
    return "x".join(map(str, architecture)) or "linear"


def parse_architecture(text: str) -> Architecture:
    written = text.strip().lower()
    if written == "linear":
        return ()
    if not re.fullmatch(r"[0-9]{1,9}([x×][0-9]{1,9})*", written):
        raise InputError(f"{text!r} is not an architecture; write it like 64x32, or linear")
    sizes = tuple(int(size) for size in re.split("[x×]", written))
    if len(sizes) > MAX_LAYERS or not all(1 <= size <= MAX_LAYER_SIZE for size in sizes):
        raise InputError(
            f"an architecture has up to {MAX_LAYERS} layers of 1 to {MAX_LAYER_SIZE:,} units"
        )
    return sizes


def count_parameters(inputs: int, architecture: Architecture, outputs: int) -> int:
    """Weights and biases together."""
    sizes = (inputs, *architecture, outputs)
    return sum((fan_in + 1) * units for fan_in, units in pairwise(sizes))

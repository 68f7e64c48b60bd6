"""What a unit does with its weighted sum."""

from enum import IntEnum, auto

from layersweep_engine.kernels.compiler import LANES, inlined, kernel
from layersweep_engine.kernels.elementary import exp, logistic
from layersweep_engine.kernels.layout import BLOCK, Address, Struct
from layersweep_engine.kernels.vector import (
    Vector,
    at_least,
    if_less,
    load,
    read,
    splat,
    store,
    uniform,
)


class ActivationCode(IntEnum):
    """Each is named as in `networks/activations.py`. The numbers are never stored."""

    IDENTITY = auto()
    RELU = auto()
    LOGISTIC = auto()
    TANH = auto()
    BIPOLAR = auto()
    SILU = auto()
    THRESHOLD = auto()
    SOFTMAX = auto()
    EXP = auto()


@inlined
def respond(kind: int, gain: float, z: Vector) -> tuple[Vector, Vector]:
    """f(z) and f'(z)."""
    if kind == ActivationCode.RELU:
        return at_least(z, 0), if_less(0, z, 1, 0)
    if kind == ActivationCode.LOGISTIC:
        f = logistic(z, gain)
        return f, gain * (f - f * f)
    if kind == ActivationCode.SILU:
        gate = logistic(z, 1.0)
        return z * gate, gate + z * gate * (1 - gate)
    if kind == ActivationCode.TANH:
        f = 2 * logistic(z, 2.0) - 1
        return f, 1 - f * f
    if kind == ActivationCode.BIPOLAR:
        f = 2 * logistic(z, 1.0) - 1
        return f, (1 - f * f) * 0.5
    if kind == ActivationCode.THRESHOLD:
        # It has no gradient. Pretending that it is 1 turns the delta rule into the perceptron rule.
        return if_less(z, 0, 0, 1), splat(1)
    if kind == ActivationCode.EXP:
        return exp(z), exp(z)
    return z, splat(1)


@kernel
def activate(
    kind: int, gain: float, layer: Struct, biases: Address, count: int, slot: Address
) -> None:
    """Turn a layer's weighted sums into its values, in place, and note its slopes."""
    values, slopes = slot + layer.values, slot + layer.slopes
    for unit in range(layer.units):
        bias = read(biases + unit)
        for i in range(unit * BLOCK, unit * BLOCK + count, LANES):
            value, slope = respond(kind, gain, load(values + i) + bias)
            store(values + i, value)
            store(slopes + i, slope)


@inlined
def dropout_mask(share: float, counter: int) -> Vector:
    return if_less(uniform(counter), share, 0, 1 / (1 - share))


@inlined
def drop_units(share: float, key: int, layer: Struct, count: int, slot: Address) -> None:
    values, slopes = slot + layer.values, slot + layer.slopes
    for unit in range(layer.units):
        for i in range(unit * BLOCK, unit * BLOCK + count, LANES):
            mask = dropout_mask(share, key + layer.values + i)
            store(values + i, load(values + i) * mask)
            store(slopes + i, load(slopes + i) * mask)

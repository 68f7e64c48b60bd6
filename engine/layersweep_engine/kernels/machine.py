"""Primitives for what Numba does not expose: structs by address, and the denormal mode."""

import platform
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from layersweep_engine.kernels.layout import INPUT, LAYER, NETWORK, TRAINING
from layersweep_engine.kernels.marquardt_layout import MARQUARDT, PART, PRIOR, TIER
from layersweep_engine.kernels.vector import (
    INT32,
    INT64,
    Builder,
    Value,
    emit_call,
    emit_pointer,
    nothing,
    primitive,
    whole,
)

FLUSH_TO_ZERO = 0x9FC0
"""The x86 floating-point mode that treats denormals as zero, and is otherwise the default."""


def _element_of(dtype: Any) -> Any:
    @primitive(numba.from_dtype(dtype), whole, whole)
    def element(builder: Builder, address: Value, index: Value) -> Value:
        start = builder.add(address, builder.mul(index, INT64(dtype.itemsize // 4)))
        return emit_pointer(builder, start, ir.ArrayType(ir.IntType(8), dtype.itemsize))

    return element


input_at, layer_at, network_at, training_at = map(_element_of, (INPUT, LAYER, NETWORK, TRAINING))
marquardt_at, part_at, prior_at, tier_at = map(_element_of, (MARQUARDT, PART, PRIOR, TIER))


@primitive(whole, whole, whole)
def index_at(builder: Builder, address: Value, position: Value) -> Value:
    return builder.load(builder.gep(emit_pointer(builder, address, INT64), [position]))


@primitive(nothing, whole, whole, whole)
def swap_indices(builder: Builder, address: Value, first: Value, second: Value) -> None:
    a, b = (builder.gep(emit_pointer(builder, address, INT64), [i]) for i in (first, second))
    at_a, at_b = builder.load(a), builder.load(b)
    builder.store(at_b, a)
    builder.store(at_a, b)


@primitive(whole, whole)
def set_float_mode(builder: Builder, mode: Value) -> Value:
    """Set this thread's mode, and return the old one.

    Fading Adam moments and saturated sigmoids become denormals, which stall x86 CPUs.
    """
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return mode
    register = cgutils.alloca_once(builder, INT32)
    emit_call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), register)
    old = builder.zext(builder.load(register), INT64)
    # The low six bits only record exceptions, and loading the register is slow.
    with builder.if_then(builder.icmp_unsigned(">", builder.xor(old, mode), INT64(0x3F))):
        builder.store(builder.trunc(mode, INT32), register)
        emit_call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), register)
    return old

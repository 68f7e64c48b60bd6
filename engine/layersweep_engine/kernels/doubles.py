"""A vector of float64, with as many lanes as one of float32. Its addresses count in float64s."""

from llvmlite import ir
from numba.core import types

from layersweep_engine.kernels.compiler import LANES, inlined
from layersweep_engine.kernels.layout import Address
from layersweep_engine.kernels.vector import (
    DOUBLE,
    Builder,
    Value,
    VectorType,
    define_arithmetic,
    emit_pointer,
    emit_total,
    nothing,
    primitive,
    vector,
    whole,
)

_DOUBLES = ir.VectorType(DOUBLE, LANES)
_doubles = VectorType(types.float64, _DOUBLES)
define_arithmetic(_doubles)


@primitive(_doubles, vector)
def widen(builder: Builder, values: Value) -> Value:
    return builder.fpext(values, _DOUBLES)


@primitive(_doubles, whole)
def load_doubles(builder: Builder, address: Value) -> Value:
    return builder.load(emit_pointer(builder, address, _DOUBLES), align=8)


@primitive(nothing, whole, _doubles)
def store_doubles(builder: Builder, address: Value, values: Value) -> None:
    builder.store(values, emit_pointer(builder, address, _DOUBLES), align=8)


@primitive(types.float64, whole)
def read_double(builder: Builder, address: Value) -> Value:
    return builder.load(emit_pointer(builder, address, DOUBLE))


@primitive(nothing, whole, types.float64)
def write_double(builder: Builder, address: Value, number: Value) -> None:
    builder.store(number, emit_pointer(builder, address, DOUBLE))


@primitive(types.float64, _doubles)
def total_doubles(builder: Builder, values: Value) -> Value:
    return emit_total(builder, values)


@inlined
def clear_doubles(address: Address, count: int) -> None:
    """`count` is rounded up to whole vectors."""
    for i in range(address, address + count, LANES):
        store_doubles(i, 0.0)

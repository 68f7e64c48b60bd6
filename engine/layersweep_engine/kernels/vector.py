"""A SIMD vector of float32 as a Numba type, so that kernels can be written as plain arithmetic.

Each primitive here emits a few LLVM instructions, which LLVM lowers for the CPU it meets.
Wherever a primitive takes a vector, a number stands for that number in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from layersweep_engine.kernels.compiler import LANES

Vector = Any
Builder = Any
Value = Any

FLOAT, DOUBLE, INT32, INT64 = ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64)
FLOATS, INTS = ir.VectorType(FLOAT, LANES), ir.VectorType(INT32, LANES)
_LANE_NUMBERS = INTS(list(range(LANES)))


class VectorType(types.Type):
    def __init__(self, number: Any, lowered: Any) -> None:
        super().__init__(f"layersweep.{number}x{LANES}")
        self.number, self.lowered = number, lowered


whole, real, nothing = types.int64, types.float32, types.none
vector = VectorType(real, FLOATS)
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.lowered))


def primitive(result: Any, *parameters: Any, key: Any = None) -> Callable[[Any], Any]:
    """Make `emit(builder, *values)` callable from kernels, under its own name or as `key`."""

    def register(emit: Callable[..., Value]) -> Any:
        class Typing(AbstractTemplate):  # type: ignore[misc]
            def generic(self, arguments: Any, _: Any) -> Any:
                if key and result not in arguments:
                    return None  # Not our operator.
                pairs = zip(parameters, arguments, strict=True)
                return result(*(p if p == given else getattr(p, "number", p) for p, given in pairs))

        def lower(context: Any, builder: Builder, signature: Any, values: Any) -> Value:
            triples = zip(parameters, signature.args, values, strict=True)
            widened = [emit_splat(builder, v) if p != given else v for p, given, v in triples]
            return emit(builder, *widened) or context.get_dummy_value()

        Typing.key = key or emit
        infer_global(Typing.key, types.Function(Typing))
        forms = [[types.Any] * len(parameters)]
        if key:
            forms = [[result, result], [result, result.number], [result.number, result]]
        for form in forms:
            lower_builtin(Typing.key, *form)(lower)
        return emit

    return register


def emit_call(builder: Builder, name: str, result: Any, *values: Value) -> Value:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def emit_splat(builder: Builder, value: Value, lanes: int = LANES) -> Value:
    undefined = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(undefined, value, INT32(0))
    return builder.shuffle_vector(first, undefined, ir.VectorType(INT32, lanes)(None))


def emit_pointer(builder: Builder, address: Value, kind: Any = FLOAT) -> Value:
    """An address of doubles counts in doubles, and any other in floats."""
    # Our loops are short and already vectors. Unrolling them would only lengthen the compile.
    builder.function.attributes.add("optsize")
    # LLVM may take an offset of 0 for the base of an address, and would drop a store through it.
    set.add(builder.function.attributes, "null_pointer_is_valid")  # llvmlite has no name for it.
    shift = 3 if getattr(kind, "element", kind) == DOUBLE else 2
    return builder.inttoptr(builder.shl(address, INT64(shift)), kind.as_pointer())


def _every_lane(number: int) -> Value:
    return INTS([number] * LANES)


def _arithmetic(instruction: str) -> Callable[..., Value]:
    # `contract` lets a multiplication and an addition fuse, and nothing else.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def define_arithmetic(kind: VectorType) -> None:
    instructions = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
    for name, instruction in instructions.items():
        for key in getattr(operator, name), getattr(operator, "i" + name):
            primitive(kind, kind, kind, key=key)(_arithmetic(instruction))


define_arithmetic(vector)


@primitive(vector, vector)
def splat(builder: Builder, number: Value) -> Value:
    return number


@primitive(vector, whole)
def load(builder: Builder, address: Value) -> Value:
    return builder.load(emit_pointer(builder, address, FLOATS), align=4)


@primitive(vector, whole, whole)
def load_first(builder: Builder, address: Value, count: Value) -> Value:
    """Read only `count` lanes, so as not to run off the end of an array. The rest are zero."""
    mask = builder.icmp_signed("<", _LANE_NUMBERS, emit_splat(builder, builder.trunc(count, INT32)))
    pointer = emit_pointer(builder, address, FLOATS)
    name = f"llvm.masked.load.v{LANES}f32.p0"
    return emit_call(builder, name, FLOATS, pointer, INT32(4), mask, FLOATS(None))


@primitive(nothing, whole, vector)
def store(builder: Builder, address: Value, values: Value) -> None:
    builder.store(values, emit_pointer(builder, address, FLOATS), align=4)


@primitive(real, whole)
def read(builder: Builder, address: Value) -> Value:
    return builder.load(emit_pointer(builder, address))


@primitive(nothing, whole, real)
def write(builder: Builder, address: Value, number: Value) -> None:
    builder.store(number, emit_pointer(builder, address))


@primitive(vector, vector, vector, vector, vector)
def if_less(builder: Builder, a: Value, b: Value, then: Value, otherwise: Value) -> Value:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@primitive(vector, vector, vector, vector, vector)
def if_equal(builder: Builder, a: Value, b: Value, then: Value, otherwise: Value) -> Value:
    return builder.select(builder.fcmp_ordered("==", a, b), then, otherwise)


@primitive(vector, vector, vector)
def at_least(builder: Builder, values: Value, floor: Value) -> Value:
    """NaN stays NaN, here and in `at_most`."""
    return if_less(builder, values, floor, floor, values)


@primitive(vector, vector, vector)
def at_most(builder: Builder, values: Value, ceiling: Value) -> Value:
    return if_less(builder, ceiling, values, ceiling, values)


@primitive(vector, vector)
def sqrt(builder: Builder, values: Value) -> Value:
    return emit_call(builder, f"llvm.sqrt.v{LANES}f32", FLOATS, values)


def emit_total(builder: Builder, values: Value) -> Value:
    """The sum of the lanes, by halves."""
    for bit in reversed(range(LANES.bit_length() - 1)):
        partners = INTS([lane ^ (1 << bit) for lane in range(LANES)])
        values = builder.fadd(values, builder.shuffle_vector(values, values, partners))
    return builder.extract_element(values, INT32(0))


@primitive(real, vector)
def total(builder: Builder, values: Value) -> Value:
    return emit_total(builder, values)


@primitive(vector, vector)
def bits_to_exponent(builder: Builder, values: Value) -> Value:
    """2 ** (n - 127), where n is the number in each float's lowest eight bits."""
    return builder.bitcast(builder.shl(builder.bitcast(values, INTS), _every_lane(23)), FLOATS)


@primitive(vector, vector)
def exponent(builder: Builder, values: Value) -> Value:
    """floor(log2(x)) of positive numbers."""
    biased = builder.lshr(builder.bitcast(values, INTS), _every_lane(23))
    return builder.sitofp(builder.sub(biased, _every_lane(127)), FLOATS)


@primitive(vector, whole)
def uniform(builder: Builder, counter: Value) -> Value:
    """A hash of `counter + lane` into [0, 1): random numbers that need no shared state."""
    bits = builder.add(emit_splat(builder, builder.trunc(counter, INT32)), _LANE_NUMBERS)
    for multiplier in 0x7FEB352D, 0x2C1B3C6D:
        mixed = builder.xor(bits, builder.lshr(bits, _every_lane(15)))
        bits = builder.mul(mixed, _every_lane(multiplier))
    numerators = builder.sitofp(builder.lshr(bits, _every_lane(8)), FLOATS)
    return builder.fmul(numerators, FLOATS([2.0**-24] * LANES))

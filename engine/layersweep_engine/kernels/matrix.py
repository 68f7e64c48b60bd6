"""The register-tiled matrix product behind backpropagation and the normal equations."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from layersweep_engine.kernels.compiler import (
    LANES,
    PANEL_DEPTH,
    SHORT_TILE,
    TILE_HEIGHTS,
    inlined,
    kernel,
)
from layersweep_engine.kernels.layout import Address
from layersweep_engine.kernels.vector import (
    DOUBLE,
    FLOATS,
    INT64,
    INTS,
    Builder,
    Value,
    emit_call,
    emit_pointer,
    emit_splat,
    nothing,
    primitive,
    whole,
)

_WIDEST = len(TILE_HEIGHTS)


def _product_of(register: Any, name: str) -> Callable[..., None]:
    """The product for matrices of the numbers that `register` holds."""
    lanes = register.count

    @primitive(nothing, *[whole] * 8, types.boolean, whole)
    def tile(builder: Builder, *arguments: Value) -> None:
        _emit_tiles(builder, register, *arguments)

    def product(
        c: Address,
        c_pitch: int,
        a: Address,
        a_pitch: int,
        a_step: int,
        b: Address,
        b_pitch: int,
        rows: int,
        columns: int,
        depth: int,
        add: bool,
    ) -> None:
        """C = A B, or C += A B. A is read through both strides, so transposing it is free.

        Rows are rounded up to a whole tile and columns to a whole vector; buffers are padded.
        """
        for column in range(0, columns, _WIDEST * lanes):
            vectors = min((columns - column + lanes - 1) // lanes, _WIDEST)
            tallest = TILE_HEIGHTS[vectors - 1]
            for k in range(0, depth, PANEL_DEPTH):
                panel, steps = b + k * b_pitch + column, min(PANEL_DEPTH, depth - k)
                row, keep = 0, add or k > 0
                while row < rows:
                    height = _tile_height(rows - row, tallest)
                    out, left = c + row * c_pitch + column, a + row * a_pitch + k * a_step
                    shape = height * _WIDEST + vectors
                    tile(out, c_pitch, left, a_pitch, a_step, panel, b_pitch, steps, keep, shape)
                    row += height

    product.__qualname__ = name  # The linker tells kernels apart by name.
    return kernel(product)


multiply = _product_of(FLOATS, "multiply")
multiply_doubles = _product_of(ir.VectorType(DOUBLE, LANES // 2), "multiply_doubles")


@kernel
def transpose(
    target: Address, target_pitch: int, source: Address, source_pitch: int, rows: int, columns: int
) -> None:
    """`rows` and `columns` are the source's, and are rounded up to whole vectors."""
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            square = source + row * source_pitch + column
            _flip_square(target + column * target_pitch + row, target_pitch, square, source_pitch)


@inlined
def _tile_height(rows_left: int, tallest: int) -> int:
    """The last rows go in one tile, or else in two short ones, to stay within the padding."""
    is_short = rows_left <= SHORT_TILE or tallest < rows_left <= 2 * SHORT_TILE
    return SHORT_TILE if is_short else tallest


def _emit_tiles(builder: Builder, register: Any, *arguments: Value) -> None:
    """Choose among copies of the micro-kernel, one for each shape."""
    end = builder.append_basic_block()
    switch = builder.switch(arguments[-1], end)
    shapes = {(h, v) for v, tallest in enumerate(TILE_HEIGHTS, 1) for h in (tallest, SHORT_TILE)}
    for rows, vectors in sorted(shapes):
        case = builder.append_basic_block()
        switch.add_case(rows * _WIDEST + vectors, case)
        builder.position_at_end(case)
        _emit_tile(builder, register, rows, vectors, *arguments[:-1])
        builder.branch(end)
    builder.position_at_end(end)


def _emit_tile(builder: Builder, register: Any, rows: int, vectors: int, *arguments: Value) -> None:
    """The micro-kernel. Python's loops run while compiling, so every sum gets a register."""
    c, c_pitch, a, a_pitch, a_step, b, b_pitch, depth, keep = arguments
    a, b, c = (emit_pointer(builder, address, register.element) for address in (a, b, c))
    fused = f"llvm.fmuladd.v{register.count}{register.element.intrinsic_name}"
    cells = [(row, v) for row in range(rows) for v in range(vectors)]
    outputs = {(row, v): _vector_at(builder, c, INT64(row), c_pitch, v) for row, v in cells}
    sums = {cell: cgutils.alloca_once_value(builder, register(None)) for cell in cells}
    with builder.if_then(keep):
        for cell in cells:
            builder.store(builder.load(outputs[cell], align=4), sums[cell])
    with cgutils.for_range(builder, depth) as loop:
        k = loop.index
        b_row = [
            builder.load(_vector_at(builder, b, k, b_pitch, v), align=4) for v in range(vectors)
        ]
        a_column = builder.gep(a, [builder.mul(k, a_step)])
        for row in range(rows):
            factor = builder.load(builder.gep(a_column, [builder.mul(INT64(row), a_pitch)]))
            factors = emit_splat(builder, factor, register.count)
            for v in range(vectors):
                terms = factors, b_row[v], builder.load(sums[row, v])
                builder.store(emit_call(builder, fused, register, *terms), sums[row, v])
    for cell in cells:
        builder.store(builder.load(sums[cell]), outputs[cell], align=4)


@primitive(nothing, whole, whole, whole, whole)
def _flip_square(builder: Builder, target: Value, pitch: Value, source: Value, step: Value) -> None:
    """Transpose in registers, by swapping ever smaller off-diagonal blocks."""
    target, source = emit_pointer(builder, target), emit_pointer(builder, source)
    lanes = range(LANES)
    rows = [builder.load(_vector_at(builder, source, INT64(i), step), align=4) for i in lanes]
    for size in (LANES >> shift for shift in range(1, LANES.bit_length())):
        upper = INTS([LANES + j - size if j & size else j for j in lanes])
        lower = INTS([LANES + j if j & size else j + size for j in lanes])
        rows = [
            builder.shuffle_vector(rows[i & ~size], rows[i | size], lower if i & size else upper)
            for i in lanes
        ]
    for i in lanes:
        builder.store(rows[i], _vector_at(builder, target, INT64(i), pitch), align=4)


def _vector_at(builder: Builder, matrix: Value, row: Value, pitch: Value, vector: int = 0) -> Value:
    number = matrix.type.pointee
    register = ir.VectorType(number, LANES // 2 if number == DOUBLE else LANES)
    offset = builder.add(builder.mul(row, pitch), INT64(vector * register.count))
    return builder.bitcast(builder.gep(matrix, [offset]), register.as_pointer())

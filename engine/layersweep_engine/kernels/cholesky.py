"""Cholesky's A = UᵀU in float64, and what follows from U.

LAPACK's is not used: its result depends on its threads, which would also fight with ours.
Only upper triangles mean anything. Rows are `pitch` apart and padded with zeros, and
`scratch` holds (BLOCK, PANEL) numbers.
"""

import math

from layersweep_engine.kernels.compiler import LANES, kernel
from layersweep_engine.kernels.doubles import (
    clear_doubles,
    load_doubles,
    read_double,
    store_doubles,
    total_doubles,
    write_double,
)
from layersweep_engine.kernels.layout import BLOCK, Address
from layersweep_engine.kernels.marquardt_layout import PANEL
from layersweep_engine.kernels.matrix import multiply_doubles


@kernel
def factorise(u: Address, pitch: int, size: int, scratch: Address) -> bool:
    """Turn [A | b] into [U | U⁻ᵀb], in place. Fails unless A is positive definite."""
    for top in range(0, size, PANEL):
        bottom = min(top + PANEL, size)
        for first in range(0, top, BLOCK):
            last = min(first + BLOCK, top)
            _subtract_rows(u + top, u, pitch, top, bottom, first, last, size + 1 - top, scratch)
        for row in range(top, bottom):
            pivot = read_double(u + row * pitch + row)
            for k in range(top, row):
                pivot -= read_double(u + k * pitch + row) ** 2
            if not 0 < pivot < math.inf:
                return False
            start = row & -LANES
            _finish_row(u + start, u, pitch, top, row, size + 1 - start, math.sqrt(pivot))
    return True


@kernel
def substitute(u: Address, pitch: int, size: int, x: Address) -> None:
    """After `factorise`, write the x for which A x + b = 0."""
    clear_doubles(x, size + 1)
    write_double(x + size, 1.0)
    for row in range(size - 1, -1, -1):
        cells = u + row * pitch
        products = load_doubles(cells + row + 1) * load_doubles(x + row + 1)
        for i in range(row + 1 + LANES, size + 1, LANES):
            products += load_doubles(cells + i) * load_doubles(x + i)
        write_double(x + row, -total_doubles(products) / read_double(cells + row))


@kernel
def inverse_diagonal(
    u: Address, pitch: int, size: int, inverse: Address, diagonal: Address, scratch: Address
) -> None:
    """The diagonal of A⁻¹. The steps that turned A into U turn I into U⁻ᵀ, which is lower."""
    clear_doubles(diagonal, size)
    for top in range(0, size, PANEL):
        bottom = min(top + PANEL, size)
        for row in range(top, bottom):
            clear_doubles(inverse + row * pitch, bottom)
            write_double(inverse + row * pitch + row, 1.0)
        for first in range(0, top, BLOCK):
            last = min(first + BLOCK, top)
            _subtract_rows(inverse, u, pitch, top, bottom, first, last, last, scratch)
        for row in range(top, bottom):
            _finish_row(inverse, u, pitch, top, row, row + 1, read_double(u + row * pitch + row))
            for i in range(0, row + 1, LANES):
                cells = load_doubles(inverse + row * pitch + i)
                store_doubles(diagonal + i, load_doubles(diagonal + i) + cells * cells)


@kernel
def _subtract_rows(
    x: Address,
    u: Address,
    pitch: int,
    top: int,
    bottom: int,
    first: int,
    last: int,
    columns: int,
    scratch: Address,
) -> None:
    """X[top:bottom] -= U[first:last, top:bottom]ᵀ X[first:last]"""
    for k in range(last - first):
        for i in range(0, bottom - top, LANES):
            factors = load_doubles(u + (first + k) * pitch + top + i)
            store_doubles(scratch + k * PANEL + i, factors * -1.0)
    multiply_doubles(
        x + top * pitch, pitch,
        scratch, 1, PANEL,
        x + first * pitch, pitch,
        bottom - top, columns, last - first, True,
    )  # fmt: skip


@kernel
def _finish_row(
    x: Address, u: Address, pitch: int, top: int, row: int, columns: int, root: float
) -> None:
    """X[row] = (X[row] - U[top:row, row]ᵀ X[top:row]) / root"""
    share = 1 / root
    for column in range(x, x + columns, LANES):
        cells = load_doubles(column + row * pitch)
        for k in range(top * pitch, row * pitch, pitch):
            cells -= read_double(u + k + row) * load_doubles(column + k)
        store_doubles(column + row * pitch, cells * share)

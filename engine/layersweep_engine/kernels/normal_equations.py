"""The Gauss–Newton matrix JᵀJ, summed a block of rows at a time, in float64.

Between the weight from input i to unit u, and that from input j to unit v, it is

    Σ over rows of   coupling[u, v] × values[i] × values[j]
    coupling[u, v] = Σ over outputs k of deltas[u, k] × deltas[v, k]

That is one product, of pairs of units by pairs of inputs. Unlike a product of J with itself, it
does not grow with the outputs, and within a tier it needs only u ≥ v and i ≥ j.
"""

from layersweep_engine.kernels.compiler import LANES, inlined, kernel
from layersweep_engine.kernels.doubles import load_doubles, read_double, store_doubles, write_double
from layersweep_engine.kernels.layout import BLOCK, Address, Struct
from layersweep_engine.kernels.machine import part_at, tier_at
from layersweep_engine.kernels.marquardt_layout import PANEL, PANEL_WIDTH
from layersweep_engine.kernels.matrix import multiply_doubles


@kernel
def add_block(lm: Struct, outputs: int, count: int) -> None:
    """Add the rows whose Jacobian is in the tiers' factors."""
    for index in range(lm.part_count):
        part = part_at(lm.parts, index)
        if part.by_pair:
            _add_by_pair(lm, part, outputs, count)
        else:
            _add_all_pairs(lm, part, outputs, count)


@kernel
def assemble(lm: Struct) -> None:
    """Spread the sums over the upper triangle of `matrix`."""
    for index in range(lm.part_count):
        part = part_at(lm.parts, index)
        lower, upper = tier_at(lm.tiers, part.lower), tier_at(lm.tiers, part.upper)
        same, sums, stride = part.lower == part.upper, lm.sums + part.sums, part.stride
        height, width, pitch = lower.inputs, upper.inputs, lm.pitch
        for u in range(lower.units):
            for v in range(u if same else 0, upper.units):
                corner = lm.matrix + (lower.first + u * height) * pitch + upper.first + v * width
                for i in range(height):
                    run = sums + _run_start(stride, i)
                    for j in range(i + 1 if same else width):
                        write_double(corner + i * pitch + j, read_double(run + j))
                        if same:
                            write_double(corner + j * pitch + i, read_double(run + j))
                sums += part.pitch


@inlined
def _add_all_pairs(lm: Struct, part: Struct, outputs: int, count: int) -> None:
    """sums (pairs of units, pairs of inputs) += couplings · products of inputs, by panels."""
    lower, upper = tier_at(lm.tiers, part.lower), tier_at(lm.tiers, part.upper)
    i = 0
    while i < lower.inputs:
        start, columns = _run_start(part.stride, i), 0
        while i < lower.inputs and columns < PANEL_WIDTH:
            run = i + 1 if part.lower == part.upper else upper.inputs
            factors = lm.factors + lower.values + i
            _scale_values(lm, upper, run, factors, lower.pitch, columns, count)
            i, columns = i + 1, columns + run
        for row in range(count):
            # The product rounds its columns up, into those of the next panel.
            store_doubles(lm.panel + row * lm.panel_pitch + columns, 0.0)
        u = v = 0
        for first in range(0, part.pairs, PANEL):
            pairs = min(PANEL, part.pairs - first)
            u, v = _couple(lm, part, u, v, pairs, outputs, count)
            multiply_doubles(
                lm.sums + part.sums + first * part.pitch + start, part.pitch,
                lm.couplings, BLOCK, 1,
                lm.panel, lm.panel_pitch,
                pairs, columns, count, True,
            )  # fmt: skip


@inlined
def _add_by_pair(lm: Struct, part: Struct, outputs: int, count: int) -> None:
    """Too few pairs to fill a tile: for each, sums (i, j) += (coupling × values)ᵀ · values."""
    lower, upper = tier_at(lm.tiers, part.lower), tier_at(lm.tiers, part.upper)
    _couple(lm, part, 0, 0, part.pairs, outputs, count)
    for pair in range(part.pairs):
        _scale_values(lm, lower, lower.inputs, lm.couplings + pair * BLOCK, 1, 0, count)
        for i in range(0, lower.inputs, PANEL):
            rows = min(PANEL, lower.inputs - i)
            multiply_doubles(
                lm.sums + part.sums + pair * part.pitch + i * part.stride, part.stride,
                lm.panel + i, 1, lm.panel_pitch,
                lm.factors + upper.values, upper.pitch,
                rows, i + rows if part.lower == part.upper else upper.inputs, count, True,
            )  # fmt: skip


@kernel
def _couple(
    lm: Struct, part: Struct, u: int, v: int, pairs: int, outputs: int, count: int
) -> tuple[int, int]:
    """Write the couplings of `pairs` pairs of units from (u, v) on. Returns the next pair."""
    lower, upper = tier_at(lm.tiers, part.lower), tier_at(lm.tiers, part.upper)
    each = outputs * BLOCK
    for coupling in range(lm.couplings, lm.couplings + pairs * BLOCK, BLOCK):
        of_u, of_v = lm.factors + lower.deltas + u * each, lm.factors + upper.deltas + v * each
        for i in range(0, count, LANES):
            products = load_doubles(of_u + i) * load_doubles(of_v + i)
            for k in range(i + BLOCK, each, BLOCK):
                products += load_doubles(of_u + k) * load_doubles(of_v + k)
            store_doubles(coupling + i, products)
        v += 1
        if v == upper.units:
            u, v = u + 1, u + 1 if part.lower == part.upper else 0
    return u, v


@kernel
def _scale_values(
    lm: Struct, tier: Struct, inputs: int, factors: Address, step: int, column: int, count: int
) -> None:
    """Write each row's first `inputs` values, times its factor, into the panel from `column` on."""
    source, pitch = lm.factors + tier.values, tier.pitch
    target, panel_pitch = lm.panel + column, lm.panel_pitch
    for row in range(count):
        factor = read_double(factors + row * step)
        for j in range(0, inputs, LANES):
            scaled = load_doubles(source + row * pitch + j) * factor
            store_doubles(target + row * panel_pitch + j, scaled)


@inlined
def _run_start(stride: int, i: int) -> int:
    return i * stride if stride else i * (i + 1) >> 1

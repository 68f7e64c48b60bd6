"""Cells so far from the rest of their column that they stand for no value, such as 9.97e36.

Left in, one of them would set the column's scale, and all the others would look alike.
"""

import re
from dataclasses import replace

import numpy as np

from layersweep.tables.columns.kinds import Column
from layersweep.tables.columns.numbers import Values
from layersweep.wording import count, quote
from layersweep_engine.arrays import Doubles, Indices

_GAP = 30
"""A fill value lies at least this many times the range of the other values away from them."""
_HUGE = 1e20
_HUGE_GAP = 1e9
"""A huge value that is this many times the others is a fill value, however common it is."""
_NINES = re.compile(r"-99+0*(\.9+)?")
_RARE_SHARE = 0.01
_RARE_CELLS = 2
_FEWEST_CELLS = 20
_SAMPLE_CELLS = 1000


def find_fill_values(column: Column) -> tuple[float, ...]:
    if column.kind != "number":
        return ()
    if _starts_with_nines(column):
        low = column.span[0]
        rest = replace(column, values=np.where(column.values == low, np.nan, column.values))
        return (low, *find_fill_values(rest))
    if not _may_hold_any(column):
        return ()
    return tuple(_find(np.sort(column.present).astype(np.float64)).tolist())


def blank_fill_values(column: Column, found: tuple[float, ...], rows: Indices) -> Column:
    filled = np.isin(column.values, found)
    first, more = int(filled.argmax()), int(filled.sum()) - 1
    also = f", as {'is' if more == 1 else 'are'} {count(more, 'more cell')}" if more else ""
    note = (
        f"{column.values[first]:g} in row {rows[first]} of {quote(column.name)} lies far from all "
        f"its other values, and is read as missing{also}; --keep-extremes turns that off."
    )
    values = np.where(filled, np.nan, column.values)
    return replace(column, values=values, notes=(note, *column.notes))


def _starts_with_nines(column: Column) -> bool:
    """Whether the least value is like -999 or -9900 and far below the others, however common."""
    low = column.span[0]
    if low > -900 or not _NINES.fullmatch(f"{low:.7g}"):
        return False
    others = column.present[column.present != low]
    return len(np.unique(others)) > 1 and bool(others.min() > low / 4)


def _may_hold_any(column: Column) -> bool:
    """Most columns are cleared by a sample, without being sorted."""
    low, high = column.span
    if max(-low, high) >= _HUGE:
        return True
    present = column.present
    if len(present) < _FEWEST_CELLS or low == high:
        return False
    sample = np.sort(present[:: max(1, len(present) // _SAMPLE_CELLS)])
    edge = len(sample) // 10
    return bool(high - low > _GAP * (float(sample[-1 - edge]) - float(sample[edge])))


def _find(ordered: Doubles) -> Doubles:
    sizes = np.abs(ordered)
    usual = ordered[sizes < _HUGE]
    if len(np.unique(usual)) < 2 or sizes[sizes >= _HUGE].min(initial=np.inf) < (
        _HUGE_GAP * np.abs(usual).max()
    ):
        usual = ordered
    low, high = usual[0], usual[-1]
    if len(usual) >= _FEWEST_CELLS:
        low, high = -_last_before_gap(-usual[::-1]), _last_before_gap(usual)
    return np.unique(ordered[(ordered < low) | (ordered > high)])


def _last_before_gap(ordered: Values) -> float:
    """Go up from the common values, as far as the first gap that dwarfs all below it."""
    rare = max(_RARE_CELLS, int(_RARE_SHARE * len(ordered)))
    common, tail = np.unique(ordered[rare:-rare]), ordered[-rare - 1 :]
    if len(common) < 2:
        return float(ordered[-1])
    ranges = tail[:-1] - common[0]
    # In a column with a long tail, such as counts of a virus, wide gaps are to be expected.
    tail_length = ranges / (common[len(common) * 3 // 4] - common[len(common) // 4])
    gaps = np.diff(tail) / ranges > np.maximum(_GAP, tail_length)
    return float(tail[gaps.argmax()] if gaps.any() else ordered[-1])

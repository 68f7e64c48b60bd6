"""Gathering a raw table's batches into whole columns, without holding its numbers as text."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from layersweep.tables import limits
from layersweep.tables.columns import Forced, Typist
from layersweep.tables.numbers import Notation, parse_numbers
from layersweep.tables.raw import RawTable
from layersweep_engine.arrays import Indices
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions


@dataclass(frozen=True)
class Gathered:
    """A whole table, compactly: a column is numbers already, or text with each value held once."""

    columns: list[pl.Series]
    rows: Indices
    typist: Typist


def gather(
    table: RawTable,
    names: list[str],
    forced: dict[int, Forced],
    labels: set[int],
    options: FileOptions,
) -> Gathered:
    """Spend a table's batches. `labels` are the columns whose spelling must be kept."""
    first = next(table.batches, None)
    if first is None or not len(first.rows):
        raise InputError("The table has no rows of data. Check that it was saved whole.")
    typist = Typist.for_table(table, first, options)
    limits.check_size(len(first.rows), len(names))
    second = next(table.batches, None)
    if second is None:
        return Gathered(list(first.columns), first.rows, typist)

    numeric = {
        index
        for index, cells in enumerate(first.columns)
        if index not in labels
        and forced.get(index) in (None, "number")
        and _starts_as_numbers(cells, typist.notation)
    }
    # These grow in place, where joining pieces at the end would hold each number twice.
    numbers = {index: bytearray() for index in numeric}
    others: dict[int, list[pl.Series]] = {i: [] for i in range(len(names)) if i not in numeric}
    rows = []
    for batch in chain([first, second], table.batches):
        rows.append(batch.rows)
        for index, cells in enumerate(batch.columns):
            if index in numeric:
                parsed = typist.parse(names[index], cells, batch.rows, forced.get(index))
                numbers[index].extend(parsed.values.data)
            else:
                others[index].append(
                    cells.cast(pl.Categorical) if cells.dtype == pl.String else cells
                )
    columns = [
        pl.Series(np.frombuffer(numbers[i])) if i in numeric else pl.concat(others.pop(i))
        for i in range(len(names))
    ]
    return Gathered(columns, np.concatenate(rows), typist)


def _starts_as_numbers(cells: pl.Series, notation: Notation) -> bool:
    if cells.dtype != pl.String or len(parse_numbers(cells.head(100), notation).strays):
        return False
    parsed = parse_numbers(cells, notation)
    return not len(parsed.strays) and not parsed.doubtful and not np.isnan(parsed.values).all()

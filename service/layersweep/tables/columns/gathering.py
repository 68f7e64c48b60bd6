"""Gathering a raw table's batches into whole columns, without holding its numbers as text."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from layersweep.tables import limits
from layersweep.tables.columns.dates import has_date_name
from layersweep.tables.columns.features import suits_float32
from layersweep.tables.columns.kinds import ColumnReader, Forced
from layersweep.tables.columns.numbers import Notation, Values, parse_numbers
from layersweep.tables.raw import NO_ROWS, RawTable
from layersweep_engine.arrays import Indices
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions


@dataclass(frozen=True)
class Gathered:
    """A whole table, compactly: a column is numbers already, or text with each value held once."""

    columns: list[pl.Series]
    rows: Indices
    reader: ColumnReader


class _Numbers:
    """A growing column, in float32 for as long as that loses nothing that a feature keeps."""

    def __init__(self) -> None:
        # It grows in place, where joining pieces at the end would hold each number twice.
        self._buffer = bytearray()
        self._type: type[np.floating[Any]] = np.float32

    def extend(self, values: Values) -> None:
        if self._type is np.float32 and not suits_float32(values):
            self._buffer = bytearray(np.frombuffer(self._buffer, np.float32).astype(float).data)
            self._type = np.float64
        self._buffer.extend(values.astype(self._type).data)

    def series(self) -> pl.Series:
        return pl.Series(np.frombuffer(self._buffer, self._type))


def gather(
    table: RawTable,
    names: list[str],
    forced: dict[int, Forced],
    verbatim: set[int],
    options: FileOptions,
) -> Gathered:
    """Spend a table's batches. The `verbatim` columns keep their spelling and all their digits."""
    first = next(table.batches, None)
    if first is None or not len(first.rows):
        raise InputError(NO_ROWS)
    limits.check_size(len(first.rows), len(names))
    reader = ColumnReader.for_table(table, first, options)
    second = next(table.batches, None)
    if second is None:
        return Gathered(list(first.columns), first.rows, reader)

    numbers = {
        index: _Numbers()
        for index, cells in enumerate(first.columns)
        if index not in verbatim
        and not has_date_name(names[index])
        and forced.get(index) in (None, "number")
        and _starts_as_numbers(cells, reader.notation)
    }
    others: list[list[pl.Series]] = [[] for _ in names]
    rows = []
    for batch in chain([first, second], table.batches):
        rows.append(batch.rows)
        for index, cells in enumerate(batch.columns):
            if index in numbers:
                parsed = reader.parse(names[index], cells, batch.rows, forced.get(index))
                numbers[index].extend(parsed.values)
            else:
                is_text = cells.dtype == pl.String
                others[index].append(cells.cast(pl.Categorical) if is_text else cells)
    columns = [
        numbers[index].series() if index in numbers else pl.concat(pieces)
        for index, pieces in enumerate(others)
    ]
    return Gathered(columns, np.concatenate(rows), reader)


def _starts_as_numbers(cells: pl.Series, notation: Notation) -> bool:
    if cells.dtype.is_float():
        return True
    if cells.dtype != pl.String or len(parse_numbers(cells.head(100), notation).strays):
        return False
    parsed = parse_numbers(cells, notation)
    return not len(parsed.strays) and not parsed.doubtful and not np.isnan(parsed.values).all()

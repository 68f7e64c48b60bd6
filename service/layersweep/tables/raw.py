"""A table before its columns are typed: what each format's reader hands on."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import IO, Any, TypeAlias

import numpy as np
import polars as pl

from layersweep.tables.inspection import SourceForm
from layersweep_engine.arrays import Indices

Source: TypeAlias = Any
"""A path, a `NamedFile`, a NumPy array, a pandas or polars frame, rows, or a dict of columns."""

BATCH_CELLS = 2_000_000
NO_ROWS = "The table has no rows of data. Check that it was saved whole."


@dataclass(frozen=True)
class NamedFile:
    """A file's content. Its name is only ever shown, never opened."""

    name: str
    content: bytes | IO[bytes]


@dataclass(frozen=True)
class Expected:
    """What a model knows of the table to come. It tells a header from data in the shortest file."""

    names: Collection[str] = ()
    values: Collection[str] = ()


UNKNOWN = Expected()


@dataclass(frozen=True)
class Batch:
    columns: list[pl.Series]
    rows: Indices
    """Each row's number as the user sees it in the source, from 1."""

    def without(self, positions: Indices | range) -> "Batch":
        if not len(positions):
            return self
        kept = np.delete(np.arange(len(self.rows)), positions)
        return Batch([cells.gather(kept) for cells in self.columns], self.rows[kept])

    def followed_by(self, other: "Batch") -> "Batch":
        columns = [pl.concat(pair) for pair in zip(self.columns, other.columns, strict=True)]
        return Batch(columns, np.concatenate([self.rows, other.rows]))


@dataclass
class RawTable:
    headings: list[str]
    """A column's name as written; empty where it has none."""
    batches: Iterator[Batch]
    form: SourceForm
    categories: frozenset[int] = frozenset()
    """The columns that the source itself declares to be categories."""
    notes: list[str] = field(default_factory=list)
    """What the reader skipped. Complete once the batches are spent."""

    @property
    def named(self) -> bool:
        return any(self.headings)


def batch_rows(columns: int) -> int:
    return max(100, BATCH_CELLS // max(columns, 1))

"""A table before its columns are typed: what each format's reader hands on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, TypeAlias

import numpy as np
import polars as pl

from layersweep.tables.inspection import SourceForm
from layersweep.tables.names import NameIndex, unique_names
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
    """Its categories and classes."""
    categories: Collection[str] = ()
    """The columns that hold those."""
    columns: Collection[str] = ()
    """All that the training table had."""
    widths: Collection[int] = ()
    """How many columns rows without a header may have."""
    captions: Collection[str] = ()
    encoding: str | None = None
    samples: str = "rows"

    def suits(self, headings: list[str]) -> bool:
        if not any(headings):
            return len(headings) in self.widths
        index = NameIndex(unique_names(headings))
        return all(index.get(name) is not None for name in self.names)

    @property
    def is_new(self) -> bool:
        """Whether these are rows for a model, and not a table to train on."""
        return bool(self.names)


UNKNOWN = Expected()


@dataclass(frozen=True)
class Batch:
    columns: list[pl.Series]
    rows: Indices
    """Each row's number as the user sees it in the source, from 1."""
    gaps: tuple[Indices, ...] = ()
    """The numbers of the rows that were taken out, as they hold no data."""

    def without(self, positions: Indices | Sequence[int]) -> "Batch":
        if not len(positions):
            return self
        kept = np.delete(np.arange(len(self.rows)), positions)
        gaps = (*self.gaps, np.delete(self.rows, kept))
        return Batch([cells.gather(kept) for cells in self.columns], self.rows[kept], gaps)

    def followed_by(self, other: "Batch") -> "Batch":
        columns = [pl.concat(pair) for pair in zip(self.columns, other.columns, strict=True)]
        return Batch(columns, np.concatenate([self.rows, other.rows]), self.gaps + other.gaps)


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
    captions: tuple[str, ...] = ()
    """The cells of the rows that were skipped as part of the header."""

    @property
    def named(self) -> bool:
        return any(self.headings)


def batch_rows(columns: int) -> int:
    return max(100, BATCH_CELLS // max(columns, 1))

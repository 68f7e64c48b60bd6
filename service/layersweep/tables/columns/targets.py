"""The columns to predict: the task that they set, their classes, and the rows that lack them."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from layersweep.tables.cells import ABSENCE_WORDS, MISSING_MARKERS, tidy_text
from layersweep.tables.columns.kinds import FEW_VALUES, Column, ColumnReader, Forced, categories
from layersweep.tables.columns.spellings import drop_zero_fraction
from layersweep.wording import flag, listing, quote
from layersweep_engine.arrays import Indices
from layersweep_engine.data.schema import Task
from layersweep_engine.errors import InputError
from layersweep_engine.limits import MAX_CLASSES

_MOST_DOUBTFUL_VALUES = 50


@dataclass(frozen=True)
class Target:
    column: Column
    """As the table has it, with its kind."""
    task: Task | None
    """None where the user must say."""
    reason: str
    labels: Column | None = None
    """For classification: the classes as levels."""
    label_type: str = "str"

    @property
    def values(self) -> Column:
        return self.labels or self.column

    def of_rows(self, used: NDArray[np.bool_]) -> "Target":
        column = replace(self.column, values=self.column.values[used])
        labels = self.labels and replace(self.labels, values=self.labels.values[used])
        return replace(self, column=column, labels=labels)


def read_target(
    name: str,
    cells: pl.Series,
    rows: Indices,
    reader: ColumnReader,
    forced: Forced | None,
    task: Task | None,
) -> Target:
    if task == "regression" and forced == "declared":
        forced = None
    column = reader.column(name, cells, rows, forced)
    if column.missing == len(column.values):
        raise InputError(f"The target {quote(name)} has no values. Choose another --target.")
    if column.kind == "date" and task != "classification":
        raise InputError(
            f"The target {quote(name)} holds dates. Predict a number, such as days from a start, "
            f"or read them as classes with {flag('category', name)}."
        )
    if task == "regression" and column.kind != "number":
        raise InputError(
            f"Regression needs numbers, but the target {quote(name)} holds "
            f"{listing(column.levels)}. Classes take one --target and --task classification."
        )
    reason = ""
    if task is None:
        task, reason = _find_task(column, cells)
    if task != "classification":
        return Target(column, task, reason)
    labels = column if column.kind == "category" else _spelled(column, cells)
    if len(labels.levels) > MAX_CLASSES:
        raise InputError(
            f"The target {quote(name)} has {len(labels.levels):,} different values, and the limit "
            f"is {MAX_CLASSES:,} classes. Check --target, or give --task regression for numbers."
        )
    return Target(column, task, reason, labels, _label_type(cells))


def _find_task(column: Column, cells: pl.Series) -> tuple[Task | None, str]:
    if column.kind == "category":
        return "classification", "it holds categories"
    if column.distinct <= 2:
        return "classification", "it has two values" if column.distinct == 2 else "it has one value"
    if not column.is_whole:
        return "regression", "it holds numbers with fractions"
    reason = f"it holds {column.distinct:,} different whole numbers"
    if column.distinct <= FEW_VALUES:
        return "classification", reason
    if not cells.dtype.is_numeric() and tidy_text(cells, ()).str.contains("^0[0-9]+$").any():
        return "classification", "it holds codes with leading zeros"
    return None if column.distinct <= _MOST_DOUBTFUL_VALUES else "regression", reason


def _spelled(column: Column, cells: pl.Series) -> Column:
    """A column of numbers as classes, spelled as in the source and in the order of their values."""
    text = tidy_text(cells, MISSING_MARKERS)
    # A class called None is a class, even beside 1 and 2.
    is_word = text.str.to_lowercase().is_in(list(ABSENCE_WORDS)).fill_null(False)
    labels = categories(column.name, text.set(pl.Series(np.isnan(column.values)) & ~is_word, None))
    if len(labels.levels) > 2 * MAX_CLASSES:
        return labels
    present = ~np.isnan(labels.values)
    codes = labels.values[present].astype(np.int64)
    value_of = np.empty(len(labels.levels))
    value_of[codes] = column.values[present]
    classes: dict[str, int] = {}
    spellings: list[str] = []
    class_of = np.empty(len(labels.levels))
    for code in np.argsort(value_of, kind="stable"):
        key = drop_zero_fraction(labels.levels[code])
        key = "0" if key == "-0" else key
        if key not in classes:
            classes[key] = len(spellings)
            spellings.append(labels.levels[code])
        class_of[code] = classes[key]
    values = np.full(len(present), np.nan)
    values[present] = class_of[codes]
    return replace(labels, values=values, levels=tuple(spellings))


def _label_type(cells: pl.Series) -> str:
    is_typed = cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    return cells.clear().to_numpy().dtype.name if is_typed else "str"

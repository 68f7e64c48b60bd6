"""The columns to predict: the task that they set, their classes, and the rows that lack them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from layersweep.tables.cells import ABSENCE_WORDS, MISSING_MARKERS, strip, tidy_text
from layersweep.tables.columns.kinds import FEW_VALUES, Column, ColumnReader, Forced, categories
from layersweep.tables.columns.numbers import Values, parse_numbers
from layersweep.tables.columns.spellings import as_number
from layersweep.wording import count, flag, listing, quote
from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.data.schema import Task
from layersweep_engine.errors import InputError
from layersweep_engine.limits import MAX_CLASSES

ONE_HOT = "the columns are one-hot"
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
    if column.kind == "category":
        column = _with_note_of_markers(column, cells, reader)
    labels = column if column.kind == "category" else _spelled(column, cells)
    if len(labels.levels) > MAX_CLASSES:
        raise InputError(
            f"The target {quote(name)} has {len(labels.levels):,} different values, and the limit "
            f"is {MAX_CLASSES:,} classes. Check --target, or give --task regression for numbers."
        )
    return Target(column, task, reason, labels, _label_type(cells))


def read_one_hot(
    columns: dict[int, pl.Series], names: list[str], reader: ColumnReader
) -> dict[int, Target] | None:
    """Columns with a single 1 in each row as one target, whose classes are their names."""
    parsed = {index: parse_numbers(cells, reader.notation) for index, cells in columns.items()}
    if len(columns) > MAX_CLASSES or any(len(each.strays) for each in parsed.values()):
        return None
    if (codes := classes_of_one_hot([each.values for each in parsed.values()])) is None:
        return None
    used = np.unique(codes[~np.isnan(codes)])
    if len(used) < 2:
        return None
    headings = [names[index] for index in columns]
    values = np.where(np.isnan(codes), np.nan, np.searchsorted(used, codes))
    labels = Column(headings[0], "category", values, tuple(headings[int(code)] for code in used))
    return {
        index: Target(
            Column(names[index], "number", each.values), "classification", ONE_HOT, labels
        )
        for index, each in parsed.items()
    }


def classes_of_one_hot(columns: Sequence[Values]) -> Doubles | None:
    """The place of each row's 1, or NaN where a cell is missing. None unless they are one-hot."""
    ones, codes = np.zeros(len(columns[0])), np.zeros(len(columns[0]))
    for code, values in enumerate(columns):
        if np.any((values != 0) & (values != 1) & ~np.isnan(values)):
            return None
        ones, codes = ones + values, codes + code * values
    return codes if np.all((ones == 1) | np.isnan(ones)) else None


def _with_note_of_markers(column: Column, cells: pl.Series, reader: ColumnReader) -> Column:
    """NA is a missing label to R, and North America among other codes."""
    if not column.missing or cells.dtype not in (pl.String, pl.Categorical):
        return column
    dropped = strip(cells.filter(np.isnan(column.values)))
    rows = int((dropped == "NA").sum())
    if not rows or "NA" in reader.notation.missing:
        return column
    remedy = f"{flag('category', column.name)} makes it a class"
    if all(re.fullmatch("[A-Z]{2}", level) for level in column.levels):
        raise InputError(
            f"The target {quote(column.name)} has 'NA' in {count(rows, 'row')}, beside codes such "
            f"as {listing(column.levels)}. {remedy}, and --missing NA drops those rows."
        )
    note = f"'NA' in {count(rows, 'row')} of {quote(column.name)} is read as missing; {remedy}."
    return replace(column, notes=(note, *column.notes))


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
    classes: dict[str | float, int] = {}
    spellings: list[str] = []
    class_of = np.empty(len(labels.levels))
    for code in np.argsort(value_of, kind="stable"):
        label, value = labels.levels[code], value_of[code]
        is_code = re.match("0[0-9]+$", label)
        key = label if is_code else value if abs(value) < 2**53 else as_number(label)
        if key not in classes:
            classes[key] = len(spellings)
            spellings.append(label)
        spellings[classes[key]] = min(spellings[classes[key]], label, key=len)
        class_of[code] = classes[key]
    values = np.full(len(present), np.nan)
    values[present] = class_of[codes]
    return replace(labels, values=values, levels=tuple(spellings))


def _label_type(cells: pl.Series) -> str:
    is_typed = cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    return cells.clear().to_numpy().dtype.name if is_typed else "str"

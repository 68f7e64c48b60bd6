"""Rows without names for their columns: the order in which their values suit the model."""

import numpy as np
import polars as pl

from layersweep.tables.cells import filled_span, is_value, strip
from layersweep.tables.columns.numbers import Notation, parse_numbers
from layersweep.tables.names import is_numbered
from layersweep.tables.predicting import locating
from layersweep.tables.predicting.locating import LEADING, Places
from layersweep.tables.predicting.matching import UNSEEN, FeatureReader, Levels
from layersweep.tables.raw import Batch, RawTable
from layersweep.wording import listing, quote
from layersweep_engine.errors import InputError

_SAMPLE_ROWS = 200
_CLEAR = 0.5
"""The difference between two orders, in columns' worth of misplaced cells, that settles it."""


def check_header(table: RawTable, reader: FeatureReader) -> None:
    """A header that names no column of the model may be the first row of data."""
    headings = [heading for heading in table.headings if heading]
    has_numbers = len(reader.levels) < len(reader.inputs)
    is_plain = (
        has_numbers and len(set(headings)) == len(headings) and not any(map(is_value, headings))
    )
    if not is_plain and not is_numbered(table.headings):
        raise InputError(
            f"Row {table.form.header} could be a header or data: {listing(headings)}. "
            f"Give --header {table.form.header} if it is a header, or --header 0 if not."
        )
    table.notes.append(
        f"Row {table.form.header} is taken as a header, and the columns are matched by position."
    )


def match_by_position(
    table: RawTable, first: Batch, reader: FeatureReader, wanted: list[str], notation: Notation
) -> Places:
    schema = reader.schema
    usual, others = locating.usual_orders(schema, wanted), locating.other_orders(schema, wanted)
    span = range(len(first.columns))
    if not table.named and len(span) not in map(len, usual):
        span = filled_span(first.columns)  # Empty columns at the edges throw out the match.
    sample = Batch([first.columns[i].head(_SAMPLE_ROWS) for i in span], first.rows[:_SAMPLE_ROWS])
    default = next((order for order in usual if len(order) == len(span)), None)
    rivals = [order for order in others if len(order) == len(span) and order != default]
    if table.form.format == "array" or (rivals and not _could_name_rows(sample.columns[0])):
        rivals = [order for order in rivals if table.form.format != "array" and order[0] != LEADING]
    order = _choose(default, rivals, sample, reader, notation) if rivals else default
    if order is None:
        raise locating.wrong_width(len(first.columns), wanted)
    if order != default:
        names = listing([name or "an identifier" for name in order])
        table.notes.append(f"The columns have no names, and by their values are {names}.")
    return Places.in_order(schema, wanted, [*map(str, range(span.start)), *order])


def _choose(
    default: list[str] | None,
    rivals: list[list[str]],
    sample: Batch,
    reader: FeatureReader,
    notation: Notation,
) -> list[str] | None:
    rival = min(rivals, key=lambda order: _misplaced(order, sample, reader, notation))
    misplaced = _misplaced(rival, sample, reader, notation)
    leading = sample.columns[0]
    is_unique = leading.drop_nulls().n_unique() == len(leading)
    if default is None:
        return rival if misplaced < _CLEAR or (rival[0] == LEADING and is_unique) else None
    lead = _misplaced(default, sample, reader, notation) - misplaced
    if lead >= _CLEAR and misplaced < _CLEAR:
        return rival
    is_same = all(default.index(name) == rival.index(name) for name in reader.inputs)
    if is_same or lead <= -_CLEAR or rival[0] != LEADING or not is_unique:
        return default
    if lead < _CLEAR and not _is_unlike_its_feature(default[0], leading, reader):
        return default
    raise InputError(
        f"The rows have no header, and their first column could be {quote(default[0])} or an "
        f"identifier. Add a header with the model's columns: {listing(list(reader.inputs))}."
    )


def _misplaced(order: list[str], sample: Batch, reader: FeatureReader, notation: Notation) -> float:
    """The columns' worth of cells that are nothing like those of the training table."""
    schema, total = reader.schema, 0.0
    identifiers = {LEADING, *locating.identifiers_of(schema)}
    for name, cells in zip(order, sample.columns, strict=True):
        if name in reader.inputs:
            total += reader.share_unlike(name, cells, sample.rows, notation)
        elif name in identifiers:
            total += not _could_name_rows(cells)
        elif (name,) == schema.targets and schema.classes:
            total += float(np.mean(Levels(schema.classes).codes(cells, notation.missing) == UNSEEN))
    return total


def _could_name_rows(cells: pl.Series) -> bool:
    """Whether these are text or whole numbers, and not written as measurements."""
    if cells.dtype == pl.String and strip(cells).str.contains(r"^-?\d*[.,]\d*$|^-\d+$").any():
        return False
    values = parse_numbers(cells, Notation()).values
    return not np.any(values % 1 > 0)


def _is_unlike_its_feature(name: str, cells: pl.Series, reader: FeatureReader) -> bool:
    """Of whole numbers in its range: whether it had fractions, or these count from elsewhere."""
    if (feature := reader.inputs.get(name)) is None or feature.kind == "category":
        return False
    values, ends = parse_numbers(cells, Notation()).values, feature.span or ()
    has_fractions = any(each % 1 for each in (*ends, *(feature.quartiles or ())))
    is_counting = len(values) > 2 and bool(np.all(np.diff(values) == 1))
    return has_fractions or (is_counting and not np.isin(values, ends).any())

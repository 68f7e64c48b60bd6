"""Reading rows for a trained model: those to predict, and those of a test file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from layersweep.tables.cells import filled_span
from layersweep.tables.columns.kinds import check_strays
from layersweep.tables.columns.numbers import (
    Mark,
    Notation,
    find_decimal,
    find_suffix,
    parse_numbers,
)
from layersweep.tables.formats.frames import is_pandas
from layersweep.tables.formats.sources import is_file, open_table
from layersweep.tables.predicting.matching import UNSEEN, FeatureReader, Levels, locate
from layersweep.tables.raw import NO_ROWS, Batch, Expected, NamedFile, RawTable, Source
from layersweep.wording import flag, listing, quote
from layersweep_engine.arrays import Doubles, Floats
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.schema import Schema
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

DEFAULTS = FileOptions()
_FEW_ROWS = 20


def read_features(source: Source, schema: Schema, options: FileOptions = DEFAULTS) -> Floats:
    """A row of features for each row of the source. It may share a float32 array's memory."""
    if not options.missing and (features := _read_quickly(source, schema)) is not None:
        return features
    batches = list(_stream(source, schema, options))
    return batches[0] if len(batches) == 1 else np.concatenate(batches)


def stream_features(
    source: Source, schema: Schema, options: FileOptions = DEFAULTS
) -> Iterator[Floats]:
    """The same in batches, at least one, so that a file of any length fits in memory."""
    if is_file(source):
        yield from _stream(source, schema, options)
    else:
        yield read_features(source, schema, options)


def read_test(source: Source, schema: Schema, options: FileOptions = DEFAULTS) -> Dataset:
    """Rows with their targets, to score a model on. Rows without a target are dropped."""
    reader, wanted = FeatureReader.of(schema), [*schema.inputs, *schema.targets]
    inputs = len(reader.inputs)
    features, targets = [], []
    with open_table(source, options, Expected(wanted, reader.known_values)) as table:
        for batch, positions, notation in _located(table, schema, wanted, options):
            columns = [
                _read_target(schema, name, batch, position, notation)
                for name, position in zip(schema.targets, positions[inputs:], strict=True)
            ]
            values = np.column_stack(columns)
            known = np.isfinite(values).all(axis=1)
            rows = reader.read(batch, positions[:inputs], notation, options.date_order)
            features.append(rows[known])
            targets.append(values[known])
    if not sum(map(len, targets)):
        raise InputError(f"No row of the test table has a value for {listing(schema.targets)}.")
    return Dataset(schema, np.concatenate(features), np.concatenate(targets))


def _read_quickly(source: Source, schema: Schema) -> Floats | None:
    """The common cases in memory, which need no parsing. None for the rest."""
    reader = FeatureReader.of(schema)
    if type(source) is np.ndarray:
        if source.ndim == 2 and source.dtype.kind in "fiub":
            return reader.read_numbers(source, reader.positions([""] * source.shape[1]))
        return None
    if isinstance(source, dict):
        source = [source]
    rows: list[Any]
    if isinstance(source, list) and 0 < len(source) <= _FEW_ROWS and isinstance(source[0], dict):
        headings = list(source[0])
        if not all(isinstance(row, dict) and list(row) == headings for row in source):
            return None
        rows = [list(row.values()) for row in source]
    elif isinstance(source, pl.DataFrame) and source.height <= _FEW_ROWS:
        headings, rows = source.columns, source.rows()
    elif is_pandas(source) and source.ndim == 2 and len(source) <= _FEW_ROWS:
        headings, rows = source.columns.tolist(), source.to_numpy(object).tolist()
    else:
        return None
    return reader.read_rows(rows, reader.positions(headings))


def _stream(source: Source, schema: Schema, options: FileOptions) -> Iterator[Floats]:
    reader, wanted = FeatureReader.of(schema), list(schema.inputs)
    is_empty = True
    expected = Expected(wanted, reader.known_values)
    with open_table(source, options, expected, limited=isinstance(source, NamedFile)) as table:
        for batch, positions, notation in _located(table, schema, wanted, options):
            is_empty = False
            yield reader.read(batch, positions, notation, options.date_order)
    if is_empty:
        raise InputError(NO_ROWS)


def _located(
    table: RawTable, schema: Schema, wanted: list[str], options: FileOptions
) -> Iterator[tuple[Batch, list[int], Notation]]:
    """Each batch, with the places of the wanted columns and the way that numbers are written."""
    positions, notation = None, None
    for batch in table.batches:
        if positions is None or notation is None:
            positions = _locate_in(table, batch, schema, wanted)
            numeric = {f.column for f in schema.features if f.kind == "number"}
            cells = [
                batch.columns[p] for p, n in zip(positions, wanted, strict=True) if n in numeric
            ]
            decimal = options.decimal or find_decimal(cells) or _usual_decimal(table, schema)
            missing = (*schema.missing, *options.missing)
            notation = Notation(missing, decimal, certain=options.decimal is not None)
        yield batch, positions, notation


def _usual_decimal(table: RawTable, schema: Schema) -> Mark:
    """Decimal commas do not carry over to a file that is separated by commas, or has types."""
    may_use_commas = table.form.format == "text" and table.form.separator != ","
    return schema.decimal if may_use_commas else "."


def _locate_in(table: RawTable, first: Batch, schema: Schema, wanted: list[str]) -> list[int]:
    try:
        return locate(schema, wanted, table.headings)
    except InputError:
        # Empty columns at the edges throw out a match by position.
        span = filled_span(first.columns)
        if table.named or not span:
            raise
        return [span[place] for place in locate(schema, wanted, [""] * len(span))]


def _read_target(
    schema: Schema, name: str, batch: Batch, position: int, notation: Notation
) -> Doubles:
    cells = batch.columns[position]
    if schema.task == "regression":
        parsed = parse_numbers(cells, notation, find_suffix(cells.cast(pl.String)))
        check_strays(name, cells, batch.rows, parsed, "number")
        values = parsed.values.astype(np.float64)
        fill_values = [value for target, value in schema.target_fill_values if target == name]
        return np.where(np.isin(values, fill_values), np.nan, values)
    codes = Levels(schema.classes).codes(cells, notation.missing)
    if (codes == UNSEEN).any():
        first = int((codes == UNSEEN).argmax())
        label = str(cells[first]).strip()
        raise InputError(
            f"Row {batch.rows[first]} of the test table has the class {quote(label)}, which is not "
            f"among {listing(schema.classes)}. Mend it, or drop such rows with "
            f"{flag('missing', label)}."
        )
    return codes

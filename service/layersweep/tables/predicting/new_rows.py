"""Reading rows for a trained model: those to predict, and those of a test file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from layersweep.tables.cells import is_blank, strip
from layersweep.tables.columns.features import blank_huge
from layersweep.tables.columns.kinds import check_strays
from layersweep.tables.columns.numbers import (
    Mark,
    Notation,
    find_decimal,
    find_suffix,
    parse_numbers,
)
from layersweep.tables.columns.targets import classes_of_one_hot
from layersweep.tables.formats.frames import is_pandas
from layersweep.tables.formats.sources import is_file, open_table
from layersweep.tables.predicting import locating, unnamed
from layersweep.tables.predicting.locating import Places
from layersweep.tables.predicting.matching import UNSEEN, FeatureReader, Levels
from layersweep.tables.raw import NO_ROWS, Batch, Expected, NamedFile, RawTable, Source
from layersweep.wording import flag, listing, quote
from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.schema import Schema
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

DEFAULTS = FileOptions()
_FEW_ROWS = 20
_NO_GAPS: Indices = np.empty(0, np.int64)


@dataclass(slots=True)
class NewRows:
    """A batch of rows to predict."""

    features: Floats
    """A huge value is still as it came. It may share a float32 array's memory."""
    rows: Indices
    identifiers: dict[str, Any]
    """Columns, as `to_series` takes them."""
    gaps: Indices
    """The numbers of the rows without data that lie before the last of these."""


def read_features(source: Source, schema: Schema, options: FileOptions = DEFAULTS) -> Floats:
    """A row of features for each row of data."""
    batches = [each.features for each in stream_rows(source, schema, options, [])]
    return blank_huge(batches[0] if len(batches) == 1 else np.concatenate(batches))


def stream_rows(
    source: Source, schema: Schema, options: FileOptions, notes: list[str]
) -> Iterator[NewRows]:
    """At least one batch. How the source was read is added to `notes` at the end."""
    reader = FeatureReader.of(schema)
    is_plain = not options.missing and (options.samples or schema.samples) == "rows"
    if is_plain and (quick := _read_quickly(source, reader)):
        yield quick
        return
    wanted, gaps, is_empty = list(reader.inputs), _NO_GAPS, True
    expected = _expected(reader, wanted)
    with open_table(source, options, expected, limited=isinstance(source, NamedFile)) as table:
        for batch, places, notation in _located(table, reader, wanted, options):
            if is_file(source):
                batch = _without_empty_rows(batch, table)
            gaps = np.sort(np.concatenate([gaps, *batch.gaps]))
            if len(batch.rows) or not is_file(source):
                is_empty, is_due = False, gaps < batch.rows.max(initial=0)
                features = reader.read(batch, places.wanted, notation, options.date_order)
                identifiers = {name: batch.columns[i] for name, i in places.identifiers.items()}
                yield NewRows(features, batch.rows, identifiers, gaps[is_due])
                gaps = gaps[~is_due]
    if is_empty:
        raise InputError(NO_ROWS)
    # Empty rows at the end of a sheet are only its margin, but a typed file holds just its rows.
    if len(gaps) and table.form.header is None and table.form.format not in ("json", "libsvm"):
        nothing = {name: cells[:0] for name, cells in identifiers.items()}
        yield NewRows(features[:0], _NO_GAPS, nothing, gaps)
    notes += table.notes


def read_test(source: Source, schema: Schema, options: FileOptions = DEFAULTS) -> Dataset:
    """Rows with their targets, to score a model on. Rows without a target are dropped."""
    reader, wanted = FeatureReader.of(schema), [*schema.inputs, *schema.targets]
    inputs = len(reader.inputs)
    features, targets = [], []
    with open_table(source, options, _expected(reader, wanted)) as table:
        for batch, places, notation in _located(table, reader, wanted, options):
            values = _read_targets(schema, batch, places.wanted[inputs:], notation)
            known = np.isfinite(values).all(axis=1)
            rows = reader.read(batch, places.wanted[:inputs], notation, options.date_order)
            features.append(blank_huge(rows[known]))
            targets.append(values[known])
    if not sum(map(len, targets)):
        raise InputError(f"No row of the test table has a value for {listing(schema.targets)}.")
    return Dataset(schema, np.concatenate(features), np.concatenate(targets))


def _expected(reader: FeatureReader, wanted: list[str]) -> Expected:
    schema = reader.schema
    return Expected(
        names=dict.fromkeys(wanted),
        values=reader.known_values,
        categories={*reader.levels, *(schema.targets if schema.classes else ())},
        columns=dict.fromkeys(schema.columns),
        widths=set(map(len, locating.usual_orders(schema, wanted))),
        captions=schema.captions,
        encoding=schema.encoding,
        samples=schema.samples,
    )


def _read_quickly(source: Source, reader: FeatureReader) -> NewRows | None:
    """The common cases in memory, which need no parsing. None for the rest."""
    identifiers: dict[str, Any]
    if type(source) is np.ndarray:
        if source.ndim != 2 or source.dtype.kind not in "fiub":
            return None
        places = reader.places([""] * source.shape[1])
        features = reader.read_numbers(source, places.wanted)
        identifiers = {name: source[:, i] for name, i in places.identifiers.items()}
    elif (listed := _few_rows(source)) is not None:
        headings, rows = listed
        places = reader.places(headings)
        features = reader.read_rows(rows, places.wanted)
        identifiers = {name: [row[i] for row in rows] for name, i in places.identifiers.items()}
    else:
        return None
    if features is None:
        return None
    return NewRows(features, np.arange(1, len(features) + 1), identifiers, _NO_GAPS)


def _few_rows(source: Source) -> tuple[list[Any], list[Any]] | None:
    """The headings and the rows of a short frame, or of a few dicts."""
    if isinstance(source, dict):
        source = [source]
    if isinstance(source, list) and 0 < len(source) <= _FEW_ROWS and isinstance(source[0], dict):
        headings = list(source[0])
        if all(isinstance(row, dict) and list(row) == headings for row in source):
            return headings, [list(row.values()) for row in source]
    elif isinstance(source, pl.DataFrame) and source.height <= _FEW_ROWS:
        return source.columns, source.rows()
    elif is_pandas(source) and source.ndim == 2 and len(source) <= _FEW_ROWS:
        return source.columns.tolist(), source.to_numpy(object).tolist()
    return None


def _without_empty_rows(batch: Batch, table: RawTable) -> Batch:
    """Those of a typed file. The readers of grids have taken theirs out."""
    if table.form.header is not None or len(batch.columns) == 1:
        return batch
    empty, gap = np.arange(len(batch.rows)), "?" if table.form.format == "arff" else ""
    for cells in batch.columns:
        if len(empty):
            cells = cells.gather(empty)
            cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
            is_empty = strip(cells) == gap if cells.dtype == pl.String else cells.is_null()
            empty = empty[is_empty.fill_null(True).to_numpy()]
    return batch.without(empty)


def _located(
    table: RawTable, reader: FeatureReader, wanted: list[str], options: FileOptions
) -> Iterator[tuple[Batch, Places, Notation]]:
    """Each batch, with the places of the wanted columns and the way that numbers are written."""
    schema, places, notation = reader.schema, None, None
    numeric = {feature.column for feature in schema.features if feature.kind == "number"}

    def notation_of(columns: list[pl.Series]) -> Notation:
        decimal = options.decimal or find_decimal(columns) or _usual_decimal(table, schema)
        missing = (*schema.missing, *options.missing)
        return Notation(missing, decimal, certain=options.decimal is not None)

    for batch in table.batches:
        if places is None or notation is None:
            places = locating.locate_by_name(schema, wanted, table.headings)
            if places is None:
                if table.form.header and options.header is None:
                    unnamed.check_header(table, reader)
                rough = notation_of(batch.columns)
                places = unnamed.match_by_position(table, batch, reader, wanted, rough)
            # A separator at the start of each line makes a first column with nothing in it.
            if table.headings[0] == "" and 0 not in places.wanted and is_blank(batch.columns[0]):
                places = Places(places.wanted, {n: i for n, i in places.identifiers.items() if i})
            named = zip(places.wanted, wanted, strict=True)
            notation = notation_of([batch.columns[i] for i, name in named if name in numeric])
        yield batch, places, notation


def _usual_decimal(table: RawTable, schema: Schema) -> Mark:
    """Decimal commas do not carry over to a file that is separated by commas, or has types."""
    may_use_commas = table.form.format == "text" and table.form.separator != ","
    return schema.decimal if may_use_commas else "."


def _read_targets(
    schema: Schema, batch: Batch, positions: list[int], notation: Notation
) -> Doubles:
    if schema.classes and len(positions) == 1:
        return _read_classes(schema, batch.columns[positions[0]], batch.rows, notation)[:, None]
    columns = []
    for name, position in zip(schema.targets, positions, strict=True):
        cells = batch.columns[position]
        parsed = parse_numbers(cells, notation, find_suffix(cells.cast(pl.String)))
        check_strays(name, cells, batch.rows, parsed, "number")
        values = parsed.values.astype(np.float64)
        fill_values = [value for target, value in schema.target_fill_values if target == name]
        columns.append(np.where(np.isin(values, fill_values), np.nan, values))
    if not schema.classes:
        return np.column_stack(columns)
    if (codes := classes_of_one_hot(columns)) is None:
        raise InputError(
            f"In each row of the test table, one of {listing(schema.targets)} must be 1 and the "
            "others 0, as in training. Mend the rows in which that is not so."
        )
    names = pl.Series(schema.targets).gather(pl.Series(codes).cast(pl.Int64, strict=False))
    return _read_classes(schema, names, batch.rows, notation)[:, None]


def _read_classes(schema: Schema, cells: pl.Series, rows: Indices, notation: Notation) -> Doubles:
    codes = Levels(schema.classes).codes(cells, notation.missing)
    if (codes == UNSEEN).any():
        first = int((codes == UNSEEN).argmax())
        label = str(cells[first]).strip()
        raise InputError(
            f"Row {rows[first]} of the test table has the class {quote(label)}, which is not "
            f"among {listing(schema.classes)}. Mend it, or drop such rows with "
            f"{flag('missing', label)}."
        )
    return codes

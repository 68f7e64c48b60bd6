"""A grid of text that is held whole: a sheet, or a table whose samples are its columns."""

import numpy as np
import polars as pl

from layersweep.tables import limits
from layersweep.tables.formats.layout import SAMPLE_ROWS, HeaderLayout, find_layout
from layersweep.tables.formats.margins import table_of
from layersweep.tables.inspection import SourceForm
from layersweep.tables.raw import NO_ROWS, Batch, Expected, RawTable
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions


def find_grid_layout(grid: pl.DataFrame, options: FileOptions, expected: Expected) -> HeaderLayout:
    sample = grid.head(max(20, min(SAMPLE_ROWS, 1_000_000 // max(grid.width, 1))))
    return find_layout([list(row) for row in sample.fill_null("").rows()], options, expected)


def read_grid(
    grid: pl.DataFrame, form: SourceForm, options: FileOptions, expected: Expected
) -> RawTable:
    layout = find_grid_layout(grid, options, expected)
    batch = Batch(grid.slice(layout.start).get_columns(), np.arange(layout.start, grid.height) + 1)
    return table_of(iter([batch]), layout, form.model_copy(update={"header": layout.header}))


def transposed(table: RawTable, options: FileOptions, expected: Expected) -> RawTable:
    """Each column as a row. The names are then found as in any grid."""
    names = list(map(str, range(len(table.headings))))
    pieces = [pl.DataFrame([table.headings], names, orient="row")] if table.named else []
    features = 0
    for batch in table.batches:
        features += len(batch.rows)
        limits.check_size(len(names), features)
        limits.check_limit(features * len(names), limits.MAX_TRANSPOSED_CELLS, "cells to transpose")
        pieces.append(pl.DataFrame(dict(zip(names, batch.columns, strict=True))).cast(pl.String))
    if not features:
        raise InputError(NO_ROWS)
    form = table.form.model_copy(update={"samples": "columns"})
    upright = options.model_copy(update={"samples": "rows"})
    turned = read_grid(pl.concat(pieces).transpose(), form, upright, expected)
    turned.notes[:0] = table.notes
    return turned

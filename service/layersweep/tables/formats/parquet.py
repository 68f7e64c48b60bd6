"""Parquet files, which also carry a table in memory to a service."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import numpy as np
import polars as pl
from pydantic import ValidationError

from layersweep.tables.formats.damage import reporting_damage
from layersweep.tables.formats.frames import is_categorical, read_frame, to_series
from layersweep.tables.inspection import SourceForm
from layersweep.tables.limits import check_size
from layersweep.tables.names import unique_names
from layersweep.tables.raw import Batch, RawTable, Source, batch_rows
from layersweep_engine.formats import Record

_METADATA_KEY = "layersweep"


class _Origin(Record):
    """What Parquet cannot say of a table: that it had no names, or that numbers were categories."""

    headings: list[str]
    categories: frozenset[int]
    form: SourceForm


def to_parquet(source: Source, file: IO[bytes]) -> None:
    """Save a table that is in memory, so that reading the file gives the same dataset."""
    table = read_frame(source)
    columns = zip(unique_names(table.headings), next(table.batches).columns, strict=True)
    origin = _Origin(headings=table.headings, categories=table.categories, form=table.form)
    metadata = {_METADATA_KEY: origin.model_dump_json()}
    pl.DataFrame(dict(columns)).write_parquet(file, metadata=metadata)


def read_parquet(file: IO[bytes], limited: bool) -> RawTable:
    with reporting_damage("Parquet"):
        scan = pl.scan_parquet(file)
        empty = pl.DataFrame(schema=scan.collect_schema())
        rows = scan.select(pl.len()).collect().item()
        file.seek(0)  # polars reads some kinds of file from where they stand.
        metadata = pl.read_parquet_metadata(file)
    check_size(rows if limited else 0, empty.width)
    batches = _read_batches(scan, empty.width, limited)
    with suppress(ValidationError):
        origin = _Origin.model_validate_json(metadata.get(_METADATA_KEY, ""))
        if len(origin.headings) == empty.width:
            return RawTable(origin.headings, batches, origin.form, origin.categories)
    categories = frozenset(index for index, cells in enumerate(empty) if is_categorical(cells))
    return RawTable(empty.columns, batches, SourceForm(format="parquet"), categories)


def _read_batches(scan: pl.LazyFrame, width: int, limited: bool) -> Iterator[Batch]:
    done, unpacked = 0, 0.0
    with reporting_damage("Parquet"):
        for frame in scan.collect_batches(chunk_size=batch_rows(width)):
            rows = np.arange(done, done + frame.height) + 1
            done, unpacked = done + frame.height, unpacked + frame.estimated_size()
            if limited:
                check_size(done, width, unpacked)
            yield Batch([to_series(cells) for cells in frame], rows)

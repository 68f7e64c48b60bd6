"""The files of SPSS, Stata and SAS. ReadStat gives their missing codes as missing cells."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
import polars as pl

from layersweep.tables import limits
from layersweep.tables.formats.apart import call_apart
from layersweep.tables.formats.damage import reporting_damage
from layersweep.tables.inspection import SourceForm
from layersweep.tables.names import NameIndex
from layersweep.tables.raw import Batch, Expected, RawTable
from layersweep.wording import listing
from layersweep_engine.spec.reading import FileOptions, ReadingOptions

Package = Literal["spss", "stata", "sas"]

KINDS: dict[bytes, tuple[str, Package, str]] = {
    rb"\$FL[23]": ("sav", "spss", "SPSS"),
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\x00\x01]": ("dta", "stata", "Stata"),
    rb"\x00{12}\xc2\xea\x81\x60": ("sas7bdat", "sas", "SAS"),
    rb"HEADER RECORD\*{7}LIB": ("xport", "sas", "SAS"),
}
"""By a file's first bytes: the name of its reader, its package, and how that is written."""

# The library holds each cell as a Python object, and finds a chunk's start from the file's.
_CHUNK_CELLS = 5_000_000
_RECORD_BYTES = 80


def read_statistical(
    path: Path,
    kind: tuple[str, Package, str],
    options: FileOptions,
    expected: Expected,
    catalogue: Path | None = None,
) -> RawTable:
    """SAS keeps its value labels in a `catalogue`, which is a file of its own."""
    reader, package, title = kind

    def read(**part: Any) -> tuple[pl.DataFrame, Any]:
        return call_apart(_read, reader, path, {"encoding": options.encoding, **part})

    with reporting_damage(title):
        _, details = read(metadataonly=True)
        limits.check_size(details.number_rows or 0, details.number_columns)
        if reader == "xport" and path.stat().st_size % _RECORD_BYTES:  # It states no count of rows.
            raise EOFError
        sets = details.value_labels
        if catalogue is not None:
            sets = call_apart(_read, "sas7bcat", catalogue, {})[1].value_labels
        labels = {name: sets[of] for name, of in details.variable_to_label.items() if of in sets}

    def chunks() -> Iterator[pl.DataFrame]:
        done, step = 0, max(100, _CHUNK_CELLS // max(details.number_columns, 1))
        with reporting_damage(title):
            while details.number_rows is None or done < details.number_rows:
                frame, _ = read(row_offset=done, row_limit=step)
                done += frame.height
                limits.check_size(done, frame.width)
                if frame.height < step and done < (details.number_rows or 0):
                    raise EOFError
                if frame.height:
                    yield frame
                if frame.height < step:
                    return

    frames = chunks()
    form = SourceForm(format=package, encoding=options.encoding)
    if (first := next(frames, None)) is None:
        return RawTable(details.column_names, iter([]), form)
    as_numbers = _asked_as_numbers(first.columns, options)
    labels = {name: each for name, each in labels.items() if name not in as_numbers}
    used = {name: each for name, each in labels.items() if _are_names(first[name], each, expected)}
    notes = []
    if (partly := [name for name in labels if name not in used]) and not expected.is_new:
        notes.append(
            f"Only some values of {listing(partly)} have labels, so these are read as numbers. "
            "If a label marks a missing cell, give its number to --missing."
        )
    categories = frozenset(index for index, name in enumerate(first.columns) if name in used)
    batches = _batches(chain([first], frames), used, details.readstat_variable_types)
    return RawTable(first.columns, batches, form, categories, notes)


def _read(reader: str, path: Path, settings: dict[str, Any]) -> tuple[pl.DataFrame, Any]:
    import pyreadstat

    frame, details = getattr(pyreadstat, f"read_{reader}")(path, output_format="polars", **settings)
    return frame, SimpleNamespace(**vars(details))


def _asked_as_numbers(names: list[str], options: FileOptions) -> set[str]:
    if not isinstance(options, ReadingOptions):
        return set()
    typed = options.number + (options.target if options.task == "regression" else ())
    return {names[i] for i in map(NameIndex(names).position, typed) if i is not None}


def _are_names(codes: pl.Series, labels: dict[Any, str], expected: Expected) -> bool:
    """Whether the labels name categories, and not just the ends of a scale."""
    if expected.is_new:
        return codes.name in expected.categories and any(
            label.strip() in expected.values for label in labels.values()
        )
    present = set(codes.drop_nulls().unique()) - {""}
    # A slip of the hand must not turn categories into a quantity.
    return bool(present) and codes.is_in(list(present - labels.keys())).sum() <= len(codes) / 100


def _batches(
    frames: Iterator[pl.DataFrame], labels: dict[str, dict[Any, str]], types: dict[str, str]
) -> Iterator[Batch]:
    done = 0
    for frame in frames:
        columns = []
        for cells in frame:
            if cells.name in labels:
                cells = _labelled(cells, labels[cells.name])
            elif cells.dtype == pl.Null or cells.dtype.is_numeric():
                # A chunk's own cells do not show what type the other chunks have.
                is_whole, is_text = "int" in types[cells.name], types[cells.name] == "string"
                cells = cells.cast(pl.String if is_text else pl.Int64 if is_whole else pl.Float64)
            columns.append(cells)
        yield Batch(columns, np.arange(done, done + frame.height) + 1)
        done += frame.height


def _labelled(codes: pl.Series, labels: dict[Any, str]) -> pl.Series:
    """Codes that share a label stay apart, and one without a label stands for itself."""
    uses, texts = Counter(labels.values()), {}
    for code in codes.drop_nulls().unique():
        plain, label = str(code).removesuffix(".0"), labels.get(code)
        texts[code] = plain if not label else label if uses[label] == 1 else f"{label} ({plain})"
    return codes.replace_strict(texts, default=None, return_dtype=pl.String)

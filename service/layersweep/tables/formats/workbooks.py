"""Excel workbooks, as the grid of text that one sheet shows."""

import re
import zipfile

import fastexcel
import numpy as np
import polars as pl

from layersweep.tables import limits
from layersweep.tables.formats.layout import SAMPLE_ROWS, find_layout
from layersweep.tables.formats.margins import without_margins
from layersweep.tables.inspection import SourceForm
from layersweep.tables.names import NameIndex
from layersweep.tables.raw import Batch, Expected, RawTable
from layersweep.wording import listing, quote
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]+)([0-9]{1,9})["'][^<>/]*>""")
_SCAN_BYTES = 4_000_000


def check_workbook(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can take all the memory."""
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_limit(unpacked, limits.MAX_WORKBOOK_BYTES, "bytes in an unpacked workbook")
    for name in archive.namelist():
        rows, columns, carried = 0, 0, b""
        with archive.open(name) as member:
            while piece := member.read(_SCAN_BYTES):
                if cells := _FILLED_CELL.findall(carried + piece):
                    letters, numbers = map(set, zip(*cells, strict=True))
                    rows = max(rows, *map(int, numbers))
                    columns = max(columns, *map(_column_number, letters))
                limits.check_limit(rows * columns, limits.MAX_WORKBOOK_CELLS, "cells in a sheet")
                carried = piece[-200:]


def read_workbook(content: bytes, options: FileOptions, expected: Expected) -> RawTable:
    try:
        workbook = fastexcel.read_excel(content)
        sheet = _choose_sheet(workbook, options.sheet)
        grid = _read_grid(workbook, sheet)
    except fastexcel.FastExcelError as error:
        raise InputError(
            "The workbook is damaged or has a password. Save it again without one, or as CSV."
        ) from error
    sample = [list(row) for row in grid.head(SAMPLE_ROWS).fill_null("").rows()]
    layout = find_layout(sample, options.header, expected)
    notes = layout.notes
    if options.sheet is None and len(workbook.sheet_names) > 1:
        others = [name for name in workbook.sheet_names if name != sheet.name]
        notes.insert(0, f"Read sheet {quote(sheet.name)}; --sheet picks from {listing(others)}.")
    batch = Batch(grid.slice(layout.start).get_columns(), np.arange(layout.start, grid.height) + 1)
    form = SourceForm(format="excel", header=layout.header, sheet=sheet.name)
    batches = without_margins(iter([batch]), layout.headings, notes)
    return RawTable(layout.headings, batches, form, notes=notes)


def _column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(letters[:-8:-1])))


def _load(
    workbook: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType = "string"
) -> fastexcel.ExcelSheet:
    return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(workbook: fastexcel.ExcelReader, typed: str | None) -> fastexcel.ExcelSheet:
    names = workbook.sheet_names
    if typed is not None:
        index = NameIndex(names).position(typed)
        if index is None:
            raise InputError(f"There is no sheet {quote(typed)}. Choose from {listing(names)}.")
        return _load(workbook, names[index])
    # Covers and read-me sheets come first in many workbooks, and are small or one column wide.
    largest = None
    for sheet in (_load(workbook, name) for name in names):
        if sheet.visible == "visible" and sheet.width > 1 and sheet.height >= 20:
            return sheet
        if largest is None or sheet.width * sheet.height > largest.width * largest.height:
            largest = sheet
    if largest is None:
        raise InputError("The workbook has no sheets. Save it again.")
    return largest


def _read_grid(workbook: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """As text, fastexcel rounds to nine decimals; those cells are filled in from the numbers."""
    numbers = _load(workbook, sheet.name, "float").to_polars()
    return pl.DataFrame(
        exact.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != exact).fill_null(False), text
        )
        for text, exact in zip(sheet.to_polars(), numbers, strict=True)
    )

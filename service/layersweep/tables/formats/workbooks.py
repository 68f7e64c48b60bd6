"""Excel workbooks, as the grid of text that one sheet shows."""

import re
import zipfile
from collections.abc import Collection

import fastexcel
import polars as pl

from layersweep.tables import limits
from layersweep.tables.formats.grids import find_grid_layout, read_grid
from layersweep.tables.inspection import SourceForm
from layersweep.tables.names import NameIndex
from layersweep.tables.raw import Expected, RawTable
from layersweep.wording import listing, quote
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions, ReadingOptions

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
        sheet = _choose_sheet(workbook, options, expected)
        grid = _read_grid(workbook, sheet)
    except fastexcel.FastExcelError as error:
        raise InputError(
            "The workbook is damaged or has a password. Save it again without one, or as CSV."
        ) from error
    table = read_grid(grid, SourceForm(format="excel", sheet=sheet.name), options, expected)
    if options.sheet is None and len(workbook.sheet_names) > 1:
        others = listing([name for name in workbook.sheet_names if name != sheet.name])
        table.notes.insert(0, f"Read sheet {quote(sheet.name)}; --sheet picks from {others}.")
    return table


def _column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(letters[:-8:-1])))


def _load(
    workbook: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType = "string"
) -> fastexcel.ExcelSheet:
    return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(
    workbook: fastexcel.ExcelReader, options: FileOptions, expected: Expected
) -> fastexcel.ExcelSheet:
    names = workbook.sheet_names
    if (typed := options.sheet) is not None:
        index = NameIndex(names).position(typed)
        if index is None:
            raise InputError(f"There is no sheet {quote(typed)}. Choose from {listing(names)}.")
        return _load(workbook, names[index])
    if len(names) < 2:
        if not names:
            raise InputError("The workbook has no sheets. Save it again.")
        return _load(workbook, names[0])
    targets = options.target if isinstance(options, ReadingOptions) else ()
    wanted = expected.names or [name for name in targets if not name.isdigit()]
    ranks, tables = {}, []
    for name in names:
        sheet = _load(workbook, name)
        found = _count_columns(sheet, wanted, options, expected)
        # Covers and read-me sheets come first in many workbooks, and are small or one column wide.
        is_table = sheet.visible == "visible" and (
            expected.is_new or (sheet.width > 1 and sheet.height >= 20)
        )
        if is_table and found == len(wanted):
            return sheet
        tables += [name] * (is_table and sheet.width in expected.widths)
        ranks[name] = (found, name in tables, is_table, not is_table and sheet.width * sheet.height)
    best = max(ranks, key=ranks.__getitem__)
    if len(tables) > 1 and not ranks[best][0]:
        raise InputError(
            f"No sheet names the model's columns, and {listing(tables)} could each hold them. "
            "Give one to --sheet."
        )
    return _load(workbook, best)


def _count_columns(
    sheet: fastexcel.ExcelSheet, wanted: Collection[str], options: FileOptions, expected: Expected
) -> int:
    """How many of these a sheet has as columns, with rows below. A codebook has them as cells."""
    if not wanted or not sheet.width:
        return 0
    grid = sheet.to_polars()
    if options.samples == "columns":
        headings = grid.to_series().fill_null("").to_list()
    else:
        try:
            layout = find_grid_layout(grid, options, expected)
        except InputError:
            return 0
        headings = layout.headings if layout.start < grid.height else []
    index = NameIndex(headings)
    return sum(index.get(name) is not None for name in wanted)


def _read_grid(workbook: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """As text, fastexcel rounds to nine decimals; those cells are filled in from the numbers."""
    numbers = _load(workbook, sheet.name, "float").to_polars()
    return pl.DataFrame(
        exact.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != exact).fill_null(False), text
        )
        for text, exact in zip(sheet.to_polars(), numbers, strict=True)
    )

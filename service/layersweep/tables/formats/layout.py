"""Where the data start in a grid of text, below titles, a header and units."""

import re
from dataclasses import dataclass

from layersweep.tables.cells import is_present, is_value
from layersweep.tables.formats.body import Body, Row, fill
from layersweep.tables.names import fold
from layersweep.tables.raw import Expected
from layersweep.wording import count, quote
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

SAMPLE_ROWS = 1100
_MOST_CAPTIONS = 4
_RULE = re.compile(r":?[-–—=]+:?")
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/°%²³].*|min|h|d|yr|ppm|[kMGmµμunc]?([mgslLVAWJNKM]|Pa|Hz|mol)"
)


@dataclass(frozen=True)
class HeaderLayout:
    headings: list[str]
    header: int
    """The header's row, from 1; 0 for none."""
    head: list[Row]
    """The header, and the rows below it that belong to it."""
    start: int
    """How many rows lie above the data."""
    body: Body
    notes: list[str]
    is_sideways: bool = False
    """Whether the rows are features, which are all kept until the grid is transposed."""

    @property
    def captions(self) -> tuple[str, ...]:
        return tuple(sorted({cell for row in self.head[1:] for cell in row if cell}))


def find_layout(rows: list[Row], options: FileOptions, expected: Expected) -> HeaderLayout:
    """Find the header in a grid's first rows, unless it is given."""
    is_sideways = options.samples == "columns"
    header = 0 if is_sideways else options.header
    rows = [[cell.strip() for cell in row] for row in rows]
    if not any(map(any, rows)):
        raise InputError("The file is empty. Save or export it again.")
    if header is not None and header > len(rows):
        raise InputError(f"--header is {header}, but the file has {count(len(rows), 'row')}.")
    body = Body(rows, expected)
    full = [i for i, row in enumerate(rows[:200]) if any(row) and not _is_preface(body, rows, i)]
    if header is None:
        header = _header_by_names(body, rows) or _find_header(body, rows, full)
    if header == 0:
        start = full[0] if full and any(map(any, rows[: full[0]])) else 0
        notes = [f"Skipped {count(start, 'row')} above the table."] if start else []
        return HeaderLayout([""] * body.width, 0, [], start, body, notes, is_sideways)

    if not any(rows[header - 1]):
        raise InputError(f"--header is {header}, but that row is empty. Give the row of names.")
    start, notes = header, []
    if any(map(any, rows[: header - 1])):
        notes.append(f"The header is row {header}; what lies above it is skipped.")
    for row in rows[header:-1][:_MOST_CAPTIONS]:
        if not _is_caption(body, row, start == header):
            break
        notes.append(f"Skipped row {start + 1}, part of the header: {quote(max(row))}.")
        start += 1
    headings = _headings(rows[header - 1], rows[start:], body)
    # Among new rows, dashes may be a sample's missing cells, so their row keeps its place.
    end = start + (start < len(rows) and _is_rule(body, rows[start]))
    return HeaderLayout(headings, header, rows[header - 1 : end], start, body, notes)


def _is_preface(body: Body, rows: list[Row], index: int) -> bool:
    """Whether a row is a title or a comment."""
    row, below = rows[index], rows[min(index + 1, len(rows) - 1)]
    if not row[0].startswith(("#", "%", "//", "```")):
        is_sample = not body.is_remark(row, True) if body.expected.is_new else body.fits(row)
        return body.is_sparse(row) and (len(row) < body.width or not is_sample)
    # NumPy writes its header as a comment, and some tables call their first column #.
    spans = len(row) == body.width or (row[0] == "#" and len(row) == body.width + 1)
    is_last = any(below) and not below[0].startswith("#") and not _has_words(body, below)
    return body.is_sparse(row) or not (spans and is_last)


def _find_header(body: Body, rows: list[Row], full: list[int]) -> int:
    """Of the rows above the data that do not fit, the fullest one near them names the columns."""
    best = None
    for index in full:
        row, cells = rows[index], body.among_numbers(rows[index])
        is_header = _has_words(body, row) or (bool(cells) and not body.fits(row, best is None))
        if index == full[0] and not all(map(is_value, cells or [""])):
            is_header |= body.count_known(row) < (1 if cells else fill(row) / 2)
        if not is_header or (best is not None and index == len(rows) - 1):
            if fill(row) >= body.usual_fill:
                break
        elif best is None or (
            _has_words(body, row) and (fill(row) > fill(rows[best]) or not any(rows[index - 1]))
        ):
            best = index
    return 0 if best is None else best + 1


def _has_words(body: Body, row: Row) -> bool:
    cells = body.among_numbers(row)
    return 2 * sum(map(is_value, cells)) < len(cells)


def _is_caption(body: Body, row: Row, is_first: bool) -> bool:
    """Whether a row below the header belongs to it, as units, types or a second axis do."""
    cells, filled = body.among_numbers(row), set(row) - {""}
    if body.expected.is_new:  # To skip a row of data would put each prediction a row out.
        words = [cell for cell in filled if not _RULE.fullmatch(cell)]
        has_units = bool(cells) and all(is_present(c) and _UNIT.fullmatch(c) for c in words)
        is_known = bool(filled) and filled <= set(body.expected.captions)
        return (is_known or (has_units and not body.fits(row))) and not body.count_known(row)
    # One word among ordinary cells is a slip, and a few words in columns of text are a sample.
    strays = sum(not is_value(cell) for cell in cells)
    is_slip = 0 < strays < len(cells) or (strays == 1 and fill(row) == body.width)
    is_sample = body.fits(row) or (is_first and not cells and body.is_sparse(row))
    is_data = is_sample or (is_slip and not all(map(_UNIT.fullmatch, cells)))
    return _is_rule(body, row) or (any(map(is_present, row)) and not is_data)


def _is_rule(body: Body, row: Row) -> bool:
    is_dashes = any(row) and all(map(_RULE.fullmatch, filter(None, row)))
    return is_dashes and (body.width > 1 or len(row[0]) > 2)  # A lone dash is a missing cell.


def _header_by_names(body: Body, rows: list[Row]) -> int:
    wanted = {fold(name) for name in body.expected.names if not is_value(name)}
    most, header = 0, 0
    for number, row in enumerate(rows[:100] if wanted else [], 1):
        found = len(wanted.intersection(map(fold, row)))
        if found > most:
            most, header = found, number
        is_data = fill(row) >= body.usual_fill and any(c in body.expected.values for c in row)
        if found == len(wanted) or (is_data and not found):
            break
    return header if most >= len(wanted) / 2 else 0


def _headings(header: Row, below: list[Row], body: Body) -> list[str]:
    data = [row for row in below if len(row) == body.width and any(row)]
    if data and header[0] == "#" and len(header) == body.width + 1:
        return header[1:]
    if not any(any(row[len(header) :]) for row in data):
        return header
    if 1 < len(header) == body.width - 1:
        # R writes no heading above its row names, and people leave out the label's.
        names, texts = {row[0] for row in data}, set(range(body.width)) - body.numeric
        are_names = len(names) == len(data) and not re.search(r"\d[.,]\d", " ".join(names))
        if texts == {0} or are_names:
            return ["", *header]
        if texts == {len(header)}:
            return [*header, ""]
    raise InputError(
        f"The header names {count(len(header), 'column')}, but the rows have {body.width} cells. "
        "Add the missing names, or give the right --separator or --header."
    )

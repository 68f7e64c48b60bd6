"""Where the data start in a grid of text, below titles, a header and units."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from layersweep.tables.cells import GAP_MARKERS
from layersweep.tables.names import fold
from layersweep.tables.raw import Expected
from layersweep.wording import count
from layersweep_engine.errors import InputError

Row = list[str]

SAMPLE_ROWS = 1100
_BODY_CELLS = 50_000
_RULE = re.compile(r":?[-–—=]+:?")
_VALUE = re.compile(r"[-+−(<>]?[$€£]?[.,]?[0-9][-+0-9.,:/ \xa0'%€)eETZ]*|[-+]?[Ii]nf")


@dataclass(frozen=True)
class HeaderLayout:
    headings: list[str]
    header: int
    """The header's row, from 1; 0 for none."""
    start: int
    """How many rows lie above the data."""
    notes: list[str]


def is_value(cell: str) -> bool:
    """Whether a stripped cell looks like a number or a date, as a name seldom does."""
    return _VALUE.fullmatch(cell) is not None


def commonest_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def find_layout(rows: list[Row], header: int | None, expected: Expected) -> HeaderLayout:
    """Find the header in a grid's first rows, unless it is given."""
    rows = [[cell.strip() for cell in row] for row in rows]
    if not any(map(any, rows)):
        raise InputError("The file is empty. Save or export it again.")
    if header is not None and header > len(rows):
        raise InputError(f"--header is {header}, but the file has {count(len(rows), 'row')}.")
    body = _Body(rows, expected.values)
    if header is None:
        header = _header_by_names(rows, expected.names) or body.find_header()
    if header == 0:
        start = body.first_full_row()
        notes = [f"Skipped {count(start, 'row')} above the table."] if start else []
        return HeaderLayout([""] * body.width, 0, start, notes)

    if not any(rows[header - 1]):
        raise InputError(f"--header is {header}, but that row is empty. Give the row of names.")
    start, notes = header, []
    if any(map(any, rows[: header - 1])):
        notes.append(f"The header is row {header}; what lies above it is skipped.")
    while start < min(len(rows) - 1, header + 2) and body.is_caption(rows[start]):
        start += 1
        notes.append(f"Skipped row {start}, which belongs to the header.")
    return HeaderLayout(_headings(rows[header - 1], rows[start:]), header, start, notes)


class _Body:
    """What the data look like, judged by the later rows of the sample."""

    def __init__(self, rows: list[Row], known_values: Collection[str]) -> None:
        self.rows, self.known_values = rows, known_values
        filled = [row for row in rows if any(row)]
        later = filled[len(filled) // 2 :]
        self.width = commonest_width(later)
        later = later[: max(5, _BODY_CELLS // self.width)]
        self.usual_fill = sorted(map(fill, later))[len(later) // 2]
        self.numeric = set()
        for index in range(self.width):
            cells = [row[index] for row in later if index < len(row) and is_present(row[index])]
            if sum(map(is_value, cells)) > 0.6 * len(cells):
                self.numeric.add(index)

    def first_full_row(self) -> int:
        """The first row that is no title, comment or line of details."""
        for index, row in enumerate(self.rows):
            sparse = fill(row) <= self.usual_fill / 2 and not self._fits(row)
            if any(row) and not sparse and not self._is_comment(index):
                return index
        return 0

    def find_header(self) -> int:
        first = self.first_full_row()
        best = first if self._is_header(first) else None
        if best is None and fill(self.rows[first]) >= self.usual_fill:
            return 0
        # Of several rows of words above the numbers, the fullest one near them names the columns.
        for index in range(first + 1, len(self.rows) - 1):
            row = self.rows[index]
            if not self._is_wordy(row):
                if fill(row) >= self.usual_fill and not self._is_comment(index):
                    break
            elif fill(row) > self.usual_fill / 2 and not self._is_comment(index):
                is_fuller = best is None or self._misfit(row) < self._misfit(self.rows[best])
                if is_fuller or not any(self.rows[index - 1]):
                    best = index
        return 0 if best is None else best + 1

    def is_caption(self, row: Row) -> bool:
        """Whether a row holds units or a rule. One word among ordinary cells is a slip."""
        if any(row) and all(_RULE.fullmatch(cell) for cell in row if cell):
            # Dashes stand for "no unit", but in a table of one column for a missing cell.
            return self.width > 1 or len(row[0]) > 2
        words = self._among_numbers(row)
        is_slip = len(words) == 1 and (fill(row) == self.width and words[0][0] not in "([")
        return self._is_wordy(row) and not is_slip

    def _is_wordy(self, row: Row) -> bool:
        """Whether a row has words where the data have numbers, and shares no value with them."""
        cells = self._among_numbers(row)
        return bool(cells) and not any(map(is_value, cells)) and not self._recurring(row)

    def _among_numbers(self, row: Row) -> list[str]:
        """A row's cells in the columns of numbers, but for the missing."""
        return [
            cell for index, cell in enumerate(row) if index in self.numeric and is_present(cell)
        ]

    def _is_header(self, index: int) -> bool:
        row, below = self.rows[index], self.rows[index + 1 : index + 4]
        present = self._among_numbers(row)
        words = sum(not is_value(cell) for cell in present)
        recurring = self._recurring(row)
        if not present:
            return recurring < fill(row) / 2
        if words:
            return words >= len(present) / 2 or not recurring
        # Numbers as names: years, wavelengths, or the 0, 1, 2 of pandas.
        has_words = any(is_present(cell) and not is_value(cell) for cell in row)
        enough = len(present) >= (2 if has_words else 3) and not recurring
        return enough and _is_scale(row) and bool(below) and not any(map(_is_scale, below))

    def _fits(self, row: Row) -> bool:
        """Whether a sparse row could be data: it spans the table, with numbers in their places."""
        cells = self._among_numbers(row)
        if len(row) < self.width or not all(map(is_value, cells)):
            return False
        return self._recurring(row) > 0 or (bool(cells) and len(cells) == fill(row))

    def _is_comment(self, index: int) -> bool:
        row = self.rows[index]
        if not row or not row[0].startswith(("#", "%", "//", "```")):
            return False
        # NumPy writes its header as a comment, and some tables call their first column #.
        below = self.rows[index + 1] if index + 1 < len(self.rows) else []
        spans = len(row) == self.width or (row[0] == "#" and len(row) == self.width + 1)
        is_last = any(below) and not below[0].startswith("#") and not self._is_wordy(below)
        return not (spans and fill(row) > self.usual_fill / 2 and is_last)

    def _recurring(self, row: Row) -> int:
        """How many of a row's words are found again in their own columns."""
        others = [other for other in self.rows if other != row]
        return sum(
            cell in self.known_values
            or any(index < len(other) and other[index] == cell for other in others)
            for index, cell in enumerate(row[:100])
            if index not in self.numeric and is_present(cell)
        )

    def _misfit(self, row: Row) -> int:
        return abs(self.width - fill(row))


def fill(row: Row) -> int:
    return len(row) - row.count("")


def is_present(cell: str) -> bool:
    return cell.lower() not in GAP_MARKERS


def _is_scale(row: Row) -> bool:
    """Whether a row's numbers run in even steps, or for a long way in one direction."""
    numbers = [float(cell) for cell in row if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
    steps = {after - before for before, after in pairwise(numbers)}
    if len(numbers) < 5:
        return steps == {1} and (numbers[0] == 0 or 1900 < numbers[0] < 2100)
    return (min(steps) > 0 or max(steps) < 0) and (len(steps) == 1 or len(numbers) >= 12)


def _header_by_names(rows: list[Row], expected: Collection[str]) -> int:
    wanted = {fold(name) for name in expected if not is_value(name)}
    if not wanted:
        return 0
    most, header = 0, 0
    for number, row in enumerate(rows[:100], 1):
        found = len(wanted.intersection(map(fold, row)))
        if found > most:
            most, header = found, number
        if found == len(wanted):
            break
    return header if most >= len(wanted) / 2 else 0


def _headings(header: Row, below: list[Row]) -> list[str]:
    data = [row for row in below if any(row)]
    if not data:
        return header
    width = commonest_width(data)
    if header[0] == "#" and len(header) == width + 1:
        return header[1:]
    if len(header) >= width or not any(any(row[len(header) :]) for row in data):
        return header
    if 1 < len(header) == width - 1 and len({row[0] for row in data}) == len(data):
        return ["", *header]  # R writes no heading above its row names.
    raise InputError(
        f"The header names {count(len(header), 'column')}, but the rows have {width} cells. "
        "Add the missing names, or give the right --separator or --header."
    )

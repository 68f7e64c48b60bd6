"""One rule for titles, headers, units, legends and totals: a row of data fits its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, zip_longest

from layersweep.tables.cells import is_present, is_value
from layersweep.tables.names import is_numbered
from layersweep.tables.raw import Expected

Row = list[str]

_BODY_CELLS = 50_000
_MOST_TEXT_COLUMNS = 100
_DIGITS = re.compile(r"\d+")
_MARKED = re.compile(r"[#%(*`]|//|.*: ")
_PLAIN_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")


def commonest_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def fill(row: Row) -> int:
    return len(row) - row.count("")


class Body:
    """What each column holds, judged by the later of a grid's first rows."""

    def __init__(self, rows: list[Row], expected: Expected) -> None:
        self.expected = expected
        filled = [row for row in rows if any(row)]
        later = filled[len(filled) // 2 :]
        self.width = commonest_width(later)
        self._later = later = later[: max(5, _BODY_CELLS // self.width)]
        self.usual_fill = sorted(map(fill, later))[len(later) // 2]
        columns = [list(filter(is_present, cells)) for cells in zip_longest(*later, fillvalue="")]
        self.numeric = {i for i, c in enumerate(columns) if sum(map(is_value, c)) > 0.6 * len(c)}
        self._texts = [i for i in range(len(columns)) if i not in self.numeric][:_MOST_TEXT_COLUMNS]
        self._closed = {i for i in self._texts if 0 < 5 * len(set(columns[i])) <= len(columns[i])}
        self._left = next((i for i, cells in enumerate(columns) if cells), 0)
        self._rows = {tuple(filter(None, row)): row for row in filled}
        self._seen = Counter(word for row in self._rows.values() for word in self._words(row))

    def fits(self, row: Row, is_first: bool = False) -> bool:
        """Whether a row has a word that its column has elsewhere, or numbers like the others.

        A table's first row is likely a header, so less speaks against it.
        """
        cells = self.among_numbers(row)
        closed = [i for i, _ in self._words(row) if i in self._closed]
        if self.count_known(row):
            return True
        if len(closed) > 1 and (is_first or not cells) and not self.expected.is_new:
            return False
        if not cells:  # Then only a title is told from data, by how little it fills.
            return not self.is_sparse(row)
        return 2 * sum(map(is_value, cells)) > len(cells) and not self._is_axis(row, is_first)

    def is_remark(self, row: Row, is_apart: bool) -> bool:
        """Whether a row is a title or a note, which starts at the left and does not fit."""
        if not self.is_sparse(row):
            return is_apart and " " in "".join(row) and self.is_prose(row)
        # A word alone in a column of text may well be a sample's name.
        is_marked = bool(self.among_numbers(row) or _MARKED.match("".join(row)))
        is_title = is_marked or (is_apart and not self.expected.is_new)
        return is_title and any(map(is_present, row[: self._left + 1])) and not self.fits(row)

    def is_prose(self, row: Row) -> bool:
        """Whether a row is a sentence that the separator has spread over the columns."""
        is_short = fill(row) < self.usual_fill and len(row) <= self.width
        is_wordy = len(set(row) - {""}) == fill(row) and (is_short or not any(map(is_value, row)))
        return is_wordy and bool(self.among_numbers(row)) and not self.fits(row)

    def is_sparse(self, row: Row) -> bool:
        return fill(row) <= self.usual_fill / 2

    def among_numbers(self, row: Row) -> list[str]:
        return [cell for i, cell in enumerate(row) if i in self.numeric and is_present(cell)]

    def count_known(self, row: Row) -> int:
        own = tuple(filter(None, row)) in self._rows
        words = self._words(row)
        return sum(self._seen[w] > own or row[w[0]] in self.expected.values for w in words)

    def _words(self, row: Row) -> list[tuple[int, str]]:
        """Identifiers never recur, but their pattern does: S001 and S002 are both S0."""
        cells = ((i, row[i]) for i in self._texts if i < len(row) and is_present(row[i]))
        return [(i, cell if i in self._closed else _DIGITS.sub("0", cell)) for i, cell in cells]

    def _is_axis(self, row: Row, is_first: bool) -> bool:
        """Whether a row's numbers name columns, as years, wavelengths or 1, 2, 3 do."""
        if self.expected.is_new:  # They may hold any numbers, so only names tell.
            is_named = sum(cell in self.expected.names for cell in self.among_numbers(row)) > 2
            return is_first and (is_named or (len(row) > 2 and is_numbered(row)))
        numbers, is_labelled = self._numbers(row), bool(self._words(row))
        if len(numbers) < 3 - is_labelled or sorted(set(numbers)) not in (numbers, numbers[::-1]):
            return False
        others = [self._numbers(other) for other in self._later[:20] if other != row]
        is_far = len(others) > 4 and min(numbers) > 100 * max(map(abs, chain([1], *others)))
        starts = (0, 1)[: 1 + is_labelled] if is_first else ()
        is_alone = bool(others) and not any(_is_scale(each, starts) for each in others)
        return (is_labelled and is_far) or (is_alone and _is_scale(numbers, starts))

    def _numbers(self, row: Row) -> list[float]:
        cells = filter(_PLAIN_NUMBER.fullmatch, self.among_numbers(row))
        return [float(cell.replace(",", ".")) for cell in cells]


def _is_scale(numbers: list[float], starts: tuple[int, ...]) -> bool:
    """Whether numbers run in even steps, or for a long way in one direction."""
    steps = {after - before for before, after in pairwise(numbers)}
    if len(numbers) >= 5:
        return (min(steps) > 0 or max(steps) < 0) and (len(steps) == 1 or len(numbers) >= 12)
    is_count = len(numbers) > 2 and numbers[0] in starts
    return steps == {1} and bool(starts) and (is_count or 1900 < numbers[0] < 2100)

"""Splitting lines into cells, and finding the separator that does it."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from layersweep.tables.formats.body import Row, commonest_width
from layersweep.tables.names import fold
from layersweep_engine.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

SPACES = " "
"""As a separator: any run of spaces and tabs."""

_SEPARATORS = ("\t", ";", ",", "|")
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 100_000
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:[.,][0-9]{3})*[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None

    def split(self, lines: list[str], first_row: int = 1) -> Iterator[tuple[int, Row]]:
        """Each record of these lines, after the number of the line it starts on."""
        reader = self._reader(lines, strict=False)
        start = 0
        try:
            for row in reader:
                if reader.line_num > start + 1:
                    # Only a well-formed quote may span lines: a stray one would swallow rows.
                    next(self._reader(lines[start : reader.line_num], strict=True))
                yield first_row + start, row
                start = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Row {first_row + start} has a quote that is never closed, or a cell of more "
                f"than {csv.field_size_limit():,} characters. Mend that row."
            ) from error

    def _reader(self, lines: list[str], strict: bool) -> "Reader":
        source: Iterable[str] = map(squeeze, lines) if self.separator == SPACES else lines
        return csv.reader(
            (line + "\n" for line in source),
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )


def squeeze(line: str) -> str:
    return " ".join(line.split())


class _Suitability(NamedTuple):
    """How well a separator suits a sample."""

    names: int
    """Expected names that it brings out."""
    split: float
    """The share of rows that it splits."""
    even: float
    """The share of rows that it splits into the commonest number of cells."""
    numbers: float
    """The share of the text that ends up in cells that are numbers."""

    @property
    def rank(self) -> tuple[int, float]:
        return self.names, self.split + self.numbers / 2 + self.even / 4


def find_separator(lines: list[str], expected: Collection[str]) -> str:
    if declared := re.fullmatch(r'"?sep=([\t!-~])"?[,;\s]*', lines[0]):  # Excel's own hint
        return declared[1]
    filled = [line for line in lines if line.strip()]
    filled = [line for line in filled if not line.startswith("#")] or filled
    if not filled:
        return ","
    wanted = {fold(name) for name in expected}
    longest = max(map(len, filled[:_SAMPLE_LINES]))
    sample = filled[: max(3, min(_SAMPLE_LINES, _SAMPLE_CHARACTERS // longest))]
    fits = {each: _suitability(sample, each, wanted) for each in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda each: fits[each].rank)
    if fold(sample[0]) in wanted:  # One column, whose commas or spaces separate nothing.
        return min(_SEPARATORS, key=lambda each: fits[each].split)
    rival, spaces = fits[best], _suitability(sample, SPACES, wanted)
    if spaces.names != rival.names:
        return SPACES if spaces.names > rival.names else best
    if rival.split > 0.5:
        is_aligned = spaces.even >= rival.even and spaces.numbers > rival.numbers + 0.2
        # Tabs that are doubled here and there only line the columns up.
        is_aligned |= (
            best == "\t" and spaces.even == 1 > rival.even and spaces.numbers >= rival.numbers
        )
    else:
        is_aligned = spaces.split > 0.5
    return SPACES if is_aligned else best


def _suitability(lines: list[str], separator: str, wanted: set[str]) -> _Suitability:
    try:
        # Line by line, so that a quote that this separator misreads spoils one row only.
        rows = [row for line in lines for _, row in Dialect(separator).split([line])]
    except InputError:
        return _Suitability(0, 0, 0, 0)
    width = commonest_width(rows)
    cells = [cell.strip() for row in rows[-20:] for cell in row]
    return _Suitability(
        names=len(wanted.intersection(fold(cell) for row in rows[:10] for cell in row)),
        split=sum(len(row) > 1 for row in rows) / len(rows),
        even=sum(len(row) == width > 1 for row in rows) / len(rows),
        numbers=sum(map(len, filter(_NUMBER.fullmatch, cells))) / max(sum(map(len, cells)), 1),
    )

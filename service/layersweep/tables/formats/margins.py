"""Taking out of a grid its empty rows, and the remarks and totals at the edges of its blocks."""

import re
from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import polars as pl

from layersweep.tables.cells import is_value, strip
from layersweep.tables.formats.body import Body, Row, fill
from layersweep.tables.formats.layout import HeaderLayout
from layersweep.tables.inspection import SourceForm
from layersweep.tables.raw import Batch, RawTable
from layersweep.wording import count, quote
from layersweep_engine.arrays import Doubles, Indices

_LONGEST_FOOTER = 50
_MOST_TITLES = 1000
_MOST_TOTALS = 50
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt)\s*:?")
_STATISTIC = re.compile(r"(?i)(mean|average|median|min|max|s\.?d\.?|std|st\.?d?\.? ?dev)\s*:?")


def table_of(batches: Iterator[Batch], layout: HeaderLayout, form: SourceForm) -> RawTable:
    data = batches if layout.is_sideways else _without_margins(batches, layout)
    return RawTable(layout.headings, data, form, notes=layout.notes, captions=layout.captions)


def _without_margins(batches: Iterator[Batch], layout: HeaderLayout) -> Iterator[Batch]:
    skipped: dict[int, str] = {}
    for batch, next_row in _with_next_row(batches, layout):
        for find in _remarks, _totals:
            found = find(batch, layout.body, np.diff(batch.rows, append=next_row))
            skipped |= {batch.rows[each]: next(filter(None, _row(batch, each))) for each in found}
            batch = batch.without(found)
        yield batch
    if skipped:
        layout.notes.append(
            f"Skipped {count(len(skipped), 'row')} of titles, totals or remarks: "
            f"row {min(skipped)} has {quote(skipped[min(skipped)])}."
        )


def _with_next_row(batches: Iterator[Batch], layout: HeaderLayout) -> Iterator[tuple[Batch, float]]:
    """Each batch without empty rows and repeats of the header, and the row that follows it."""
    last, width = None, len(layout.headings)
    repeats = [row for row in layout.head if not all(map(is_value, filter(None, row)))]
    for batch in batches:
        # In a single column, an empty row is a missing cell.
        for row in [[""] * width, *repeats] if width > 1 else []:
            batch = batch.without(_rows_like(batch.columns, row[-width:]))
        # A short last batch may be all footer, so it is judged with the one before it.
        if last is not None and (len(batch.rows) <= _LONGEST_FOOTER or not len(last.rows)):
            batch = last.followed_by(batch)
        elif last is not None:
            yield last, batch.rows[0]
        last = batch
    if last is not None and width == 1:
        filled = np.delete(np.arange(len(last.rows)), _rows_like(last.columns, [""]))
        last = last.without(range(filled.max(initial=-1) + 1, len(last.rows)))
    if last is not None and len(last.rows):
        yield last, np.inf


def _rows_like(columns: list[pl.Series], row: Row) -> Indices:
    found = np.arange(len(columns[0]))
    for cell, cells in zip(row, columns, strict=False):
        if len(found):
            found = found[(strip(cells.gather(found)).fill_null("") == cell).to_numpy()]
    return found


def _row(batch: Batch, position: int) -> Row:
    return [(cells[position] or "").strip() for cells in batch.columns]


def _remarks(batch: Batch, body: Body, steps: Doubles) -> list[int]:
    """Rows that do not fit: those with a first cell alone, and those that lead up to a gap."""
    if len(batch.columns) == 1:
        return []
    found: set[int] = set()
    for end in np.flatnonzero(steps > 1)[-_MOST_TITLES:].tolist():
        is_apart = steps[end] < np.inf
        for run in range(end, -1, -1), range(end + 1, len(steps)):
            for position in run:
                if position in found or not body.is_remark(_row(batch, position), is_apart):
                    break
                found.add(position)
    lone = _rows_like(batch.columns[1:], [""] * len(batch.columns))[-_MOST_TITLES:].tolist()
    # In the midst of the data, one word among numbers is a slip.
    phrases = [each for each in lone if not _row(batch, each)[0].isalpha()]
    return list(found.union(each for each in phrases if body.is_remark(_row(batch, each), False)))


def _totals(batch: Batch, body: Body, steps: Doubles) -> list[int]:
    """The rows at the end of each block that sum it up, by their label or by their numbers."""
    totals: list[int] = []
    for end in np.flatnonzero(steps > 1)[-_MOST_TOTALS:].tolist():
        run = list(takewhile(lambda at: _label(batch, body, at, totals), range(end, 0, -1)))
        if _adds_up(batch, body, end - len(run), totals):
            totals.extend([end - len(run), *run])
        elif run:
            # Average is also a grade, and Max a name, so alone they need a further sign.
            row, label = _row(batch, end), _label(batch, body, end, totals)
            is_sure = len(run) > 1 or _TOTAL.fullmatch(label) or ("" in row and len(label) > 3)
            totals.extend(run if is_sure or row.index(label) in body.numeric else [])
    return totals


def _label(batch: Batch, body: Body, position: int, totals: list[int]) -> str:
    """The name of a statistic that only numbers follow, unless it is a level of its column."""
    row = _row(batch, position)
    label, *others = list(filter(None, row)) or [""]
    is_named = _TOTAL.fullmatch(label) or _STATISTIC.fullmatch(label)
    if not (is_named and all(map(is_value, others))):
        return ""
    above = strip(batch.columns[row.index(label)]).scatter(totals, None).head(position)
    return "" if label in body.expected.values or (above == label).any() else label


def _adds_up(batch: Batch, body: Body, position: int, totals: list[int]) -> bool:
    """Whether each number is the sum of its column, over the block or the table."""
    row, start = _row(batch, position), max(totals, default=-1) + 1
    cells = {i: row[i] for i in body.numeric if i < len(row) and is_value(row[i])}
    if len(cells) < 1 + (fill(row) >= body.usual_fill) or position < 5 or body.count_known(row):
        return False
    for index, cell in cells.items():
        text = strip(batch.columns[index]).str.replace(r",(\d{3}\.)", "$1")
        numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
        values, total = np.split(numbers.scatter(totals, 0).to_numpy()[: position + 1], [-1])
        rounding = 0.51 * 10.0 ** -len(re.split("[.,]", cell)[-1]) * (not cell.isdigit())
        sums = [each.sum() for each in (values[start:], values) if np.count_nonzero(each) >= 4]
        if not (total and np.isclose(sums, total, 0.001, rounding).any()):
            return False
    return True

"""Taking out of a grid what lies among and below its data: empty rows, remarks and totals."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from layersweep.tables.cells import VALUE, is_value, strip
from layersweep.tables.formats.body import Body, Row, fill
from layersweep.tables.formats.layout import HeaderLayout
from layersweep.tables.inspection import SourceForm
from layersweep.tables.raw import Batch, RawTable
from layersweep.wording import count, quote
from layersweep_engine.arrays import Indices

_LONGEST_FOOTER = 50
_MOST_BLOCKS = 50
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt)\s*:?")
_STATISTIC = re.compile(r"(?i)(mean|average|median|min|max|s\.?d\.?|std|st\.?d?\.? ?dev)\s*:?")


def table_of(batches: Iterator[Batch], layout: HeaderLayout, form: SourceForm) -> RawTable:
    data = batches if layout.is_sideways else _without_margins(batches, layout)
    return RawTable(layout.headings, data, form, notes=layout.notes, captions=layout.captions)


def _without_margins(batches: Iterator[Batch], layout: HeaderLayout) -> Iterator[Batch]:
    skipped: dict[int, str] = {}
    last = None
    for batch in batches:
        batch = _without_remarks(batch, layout, skipped)
        # A short last batch may be all footer, so it is judged with the one before it.
        if last is not None and (len(batch.rows) <= _LONGEST_FOOTER or not len(last.rows)):
            batch = last.followed_by(batch)
        elif last is not None:
            yield _skip(last, _totals(last, layout.body, batch.rows[0]), skipped)
        last = batch
    if last is not None and len(last.columns) == 1:
        filled = np.delete(np.arange(len(last.rows)), _rows_where(last, {0: ""}))
        last = last.without(range(filled.max(initial=-1) + 1, len(last.rows)))
    if last is not None and len(last.rows):
        last = _skip(last, _legend(last, layout.body), skipped)
        yield _skip(last, _totals(last, layout.body, np.inf), skipped)
    if skipped:
        layout.notes.append(
            f"Skipped {count(len(skipped), 'row')} of titles, totals or remarks: "
            f"row {min(skipped)} has {quote(skipped[min(skipped)])}."
        )


def _without_remarks(batch: Batch, layout: HeaderLayout, skipped: dict[int, str]) -> Batch:
    body, width = layout.body, len(batch.columns)
    if width == 1:  # An empty row is then a missing cell.
        return batch
    for row in layout.head:  # Joined files repeat these.
        if not all(map(is_value, filter(None, row))):
            batch = _skip(batch, _rows_where(batch, dict(enumerate(row[-width:]))), skipped)
    # Only the few rows that may be empty or remarks are looked at further.
    later_half = dict.fromkeys(range(width // 2 + 1, width), "")
    if not len(_rows_where(batch, later_half, body.numeric)):
        return batch
    batch = batch.without(_rows_where(batch, dict.fromkeys(range(width), "")))
    short = _rows_where(batch, later_half, body.numeric)
    steps = np.diff(batch.rows, prepend=batch.rows[:1] - 1, append=np.inf) if len(short) else short
    remarks = []
    for position, row in _rows(batch, short):
        # In the midst of the data, a name is a sample's, and one word among numbers is a slip.
        is_phrase = not "".join(row).isalpha() and (body.among_numbers(row) or ": " in row[0])
        if (is_phrase or steps[position : position + 2].max() > 1) and body.is_remark(row):
            remarks.append(position)
    return _skip(batch, remarks, skipped)


def _skip(batch: Batch, positions: Indices | list[int], skipped: dict[int, str]) -> Batch:
    for position, row in _rows(batch, positions):
        skipped[int(batch.rows[position])] = next(filter(None, row), "")
    return batch.without(positions)


def _rows_where(batch: Batch, cells: dict[int, str], no_values: Collection[int] = ()) -> Indices:
    found = np.arange(len(batch.rows))
    for index in [*cells, *no_values]:
        if len(found) and index < len(batch.columns):
            column = batch.columns[index]
            text = strip(column.gather(found) if len(found) < len(column) else column).fill_null("")
            kept = text == cells[index] if index in cells else ~text.str.contains(f"^({VALUE})$")
            found = found[kept.to_numpy()]
    return found


def _rows(batch: Batch, positions: Indices | list[int]) -> Iterator[tuple[int, Row]]:
    if len(positions):
        frame = pl.DataFrame({str(index): cells for index, cells in enumerate(batch.columns)})
        for position, row in zip(positions, frame[positions].iter_rows(), strict=True):
            yield int(position), [(cell or "").strip() for cell in row]


def _legend(batch: Batch, body: Body) -> list[int]:
    """Phrases below an empty row at the end, which separators may have spread over the row."""
    lines = []
    for position, row in _rows(batch, list(range(len(batch.rows))[:0:-1][:_LONGEST_FOOTER])):
        if " " not in "".join(row) or not body.is_prose(row):
            break
        lines.append(position)
    set_apart = [each for each in lines if batch.rows[each] - batch.rows[each - 1] > 1]
    return [each for each in lines if each >= min(set_apart, default=len(batch.rows))]


def _totals(batch: Batch, body: Body, next_row: float) -> list[int]:
    """The rows at the end of each block that sum it up, by their label or by their numbers."""
    ends = np.flatnonzero(np.diff(batch.rows, append=next_row) > 1)[-_MOST_BLOCKS:]
    totals: list[int] = []
    for end in ends.tolist():
        labelled: list[int] = []
        for position, row in _rows(batch, list(range(end, max(0, end - 6), -1))):
            index, label = next(((i, cell) for i, cell in enumerate(row) if cell), (0, ""))
            is_total, is_statistic = _TOTAL.fullmatch(label), _STATISTIC.fullmatch(label)
            if not (is_total or is_statistic):
                if not body.count_known(row) and _adds_up(batch, body, position, row, totals):
                    totals += [position, *labelled]
                break
            above = strip(batch.columns[index]).scatter(totals, None).head(position)
            is_level = label in body.expected.values or (above == label).any()
            if is_level or not all(map(is_value, filter(None, row[index + 1 :]))):
                break
            labelled.append(position)
            # Average is also a grade, and Max a name, so they need a further sign.
            has_gap = "" in row and len(label) > 3
            if is_total or has_gap or index in body.numeric or position < end:
                totals, labelled = totals + labelled, []
    return totals


def _adds_up(batch: Batch, body: Body, position: int, row: Row, totals: list[int]) -> bool:
    """Whether each number is the sum of its column, over the block or the table."""
    cells = {i: row[i] for i in body.numeric if i < len(row) and is_value(row[i])}
    start = max((each + 1 for each in totals), default=0)
    if position < 5 or not cells or (len(cells) == 1 and fill(row) >= body.usual_fill):
        return False
    for index, cell in cells.items():
        text = batch.columns[index].str.replace(r",(\d{3}\.)", "$1")
        numbers = strip(text).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
        values = numbers.scatter(totals, 0).to_numpy()[: position + 1]
        total = values[-1]
        sums = np.array([values[start:-1].sum(), values[:-1].sum()])
        rounding = 0.51 * 10.0 ** -len(re.split("[.,]", cell)[-1]) * (not cell.isdigit())
        is_sum = (abs(sums - total) <= rounding + abs(total) / 1000).any()
        # Earlier batches are gone, so the sum of a long table is known by its size.
        is_vast = position > 1000 and abs(total) > 500 * abs(values[:-1]).max()
        is_plain = np.count_nonzero(values[:-1]) < 4 or not total
        if is_plain or not (is_sum or (is_vast and not body.expected.is_new)):
            return False
    return True

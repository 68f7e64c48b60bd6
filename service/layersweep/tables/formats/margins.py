"""What surrounds the data in a file: empty rows, and the totals and remarks below."""

import re
from collections.abc import Iterator

import numpy as np

from layersweep.tables.cells import strip
from layersweep.tables.formats.layout import Row, fill, is_present, is_value
from layersweep.tables.raw import Batch
from layersweep.wording import quote
from layersweep_engine.arrays import Indices

_LONGEST_FOOTER = 10
_SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\s*:?")


def without_margins(
    batches: Iterator[Batch], headings: list[str], notes: list[str]
) -> Iterator[Batch]:
    """Drop empty rows, repeats of the header, and the totals and remarks below the data."""
    blank = [""] * len(headings)
    last = None
    for batch in batches:
        if len(headings) > 1:  # In a single column, an empty row is a missing cell.
            batch = batch.without(_rows_like(blank, batch))
        if len(headings) > 1 and not all(is_value(name) for name in headings if name):
            batch = batch.without(_rows_like(headings, batch))  # As joined files have them.
        # A short last batch may be all footer, so it is judged with the one before it.
        if last is not None and len(batch.rows) <= _LONGEST_FOOTER:
            batch = last.followed_by(batch)
        elif last is not None and len(last.rows):
            yield last
        last = batch
    if last is None:
        return
    if len(headings) == 1:
        filled = np.delete(np.arange(len(last.rows)), _rows_like(blank, last))
        last = last.without(range(filled.max(initial=-1) + 1, len(last.rows)))
    if len(last.rows):
        yield _without_footer(last, notes)


def _rows_like(row: Row, batch: Batch) -> Indices:
    found = (strip(batch.columns[0]).fill_null("") == row[0]).arg_true()
    for cell, cells in zip(row[1:], batch.columns[1:], strict=True):
        if found.is_empty():
            break
        found = found.filter(strip(cells.gather(found)).fill_null("") == cell)
    return found.to_numpy().astype(np.int64)


def _without_footer(batch: Batch, notes: list[str]) -> Batch:
    size = len(batch.rows)
    first = max(1, size - _LONGEST_FOOTER)
    tail = zip(*(cells.slice(first).to_list() for cells in batch.columns), strict=True)
    rows = [[(cell or "").strip() for cell in row] for row in tail]
    end = size
    for position in reversed(range(first, size)):
        row = rows[position - first]
        column, label = next(((i, cell) for i, cell in enumerate(row) if cell), (0, ""))
        above = strip(batch.columns[column].head(position))
        is_summary = _SUMMARY.fullmatch(label) is not None
        is_lone_text = column == 0 and fill(row) == 1 < len(row) and not is_value(label)
        if not (is_summary or is_lone_text) or not is_present(label) or (above == label).any():
            break
        among_values = is_value(above[0] or "")
        set_apart = batch.rows[position] - batch.rows[position - 1] > 1
        is_marked = label.startswith(("#", "```", "(", "*")) or ": " in label
        if among_values or set_apart or is_marked or (is_summary and _sums_up(row, label)):
            end = position
    if end == size:
        return batch
    label = next(cell for cell in rows[end - first] if cell)
    notes.append(f"Skipped the totals or remarks from row {batch.rows[end]} on: {quote(label)}.")
    return batch.without(range(end, size))


def _sums_up(row: Row, label: str) -> bool:
    """Whether all but the label are numbers. "Average" is also a grade, so it needs a gap too."""
    numbers_only = all(is_value(cell) for cell in row if cell and cell != label)
    return numbers_only and ("" in row or label.lower().rstrip(": ") not in ("average", "mean"))

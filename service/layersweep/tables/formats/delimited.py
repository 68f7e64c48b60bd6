"""CSV and its kin, read a block at a time so that a file is never held whole as text."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import numpy as np
import polars as pl

from layersweep.tables import limits
from layersweep.tables.formats.body import Body, Row
from layersweep.tables.formats.layout import SAMPLE_ROWS, find_layout
from layersweep.tables.formats.margins import table_of
from layersweep.tables.formats.separators import SPACES, Dialect, find_separator, squeeze
from layersweep.tables.inspection import SourceForm
from layersweep.tables.raw import BATCH_CELLS, Batch, Expected, RawTable, batch_rows
from layersweep.wording import count
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

BLOCK_CHARACTERS = 4_000_000
_SAMPLE_CHARACTERS = 1_000_000
_LONGEST_QUOTED_LINES = 1000


def read_blocks(text: IO[str]) -> Iterator[str]:
    """Pieces of a text that end where a row does."""
    while block := text.read(BLOCK_CHARACTERS):
        pieces = [block, _read_line(text)]
        if '"' in block:
            quotes = block.count('"') + pieces[1].count('"')
            size = 0
            while quotes % 2 and len(pieces) < _LONGEST_QUOTED_LINES and size < BLOCK_CHARACTERS:
                pieces.append(_read_line(text))
                quotes += pieces[-1].count('"')
                size += len(pieces[-1])
        yield "".join(pieces)


def read_delimited(
    blocks: Iterator[str], encoding: str, options: FileOptions, expected: Expected
) -> RawTable:
    first = next(blocks, "").rstrip("\x1a")
    lines = first.split("\n", 2 * SAMPLE_ROWS)[: 2 * SAMPLE_ROWS]
    dialect = Dialect(options.separator or find_separator(lines, expected.names))
    sample = _sample(dialect, lines)
    layout = find_layout([row for _, row in sample], options, expected)

    has_rows = layout.start < len(sample)
    first_row = sample[layout.start][0] if has_rows else len(lines) + 1
    rest = first.split("\n", first_row - 1)[-1] if has_rows else ""
    if layout.is_sideways and len(sample[layout.start][1]) == len(layout.headings) - 1:
        rest = f'""{dialect.separator}{rest}'  # R writes no heading above its row names.
    blocks = chain([rest], blocks)
    batches = split_blocks(blocks, dialect, len(layout.headings), first_row, layout.body)
    form = SourceForm(
        format="text", encoding=encoding, separator=dialect.separator, header=layout.header
    )
    return table_of(batches, layout, form)


def split_blocks(
    blocks: Iterable[str], dialect: Dialect, width: int, first_row: int, body: Body | None = None
) -> Iterator[Batch]:
    for block in blocks:
        lines = block.count("\n") + (not block.endswith("\n"))
        frame = _split_quickly(block, dialect, width, lines)
        if frame is None:
            yield from _split_carefully(block, dialect, width, first_row, body)
        else:
            yield Batch(frame.get_columns(), np.arange(first_row, first_row + lines))
        first_row += lines


def _read_line(text: IO[str]) -> str:
    line = text.readline(limits.MAX_LINE_CHARACTERS + 1)
    limits.check_limit(len(line), limits.MAX_LINE_CHARACTERS, "characters in one line")
    return line


def _sample(dialect: Dialect, lines: list[str]) -> list[tuple[int, Row]]:
    sample, size = [], 0
    for number, row in islice(dialect.split(lines), SAMPLE_ROWS):
        limits.check_size(0, len(row))
        sample.append((number, row))
        size += len(lines[number - 1])
        if size > _SAMPLE_CHARACTERS and len(sample) >= 10:
            break
    return sample


def _split_quickly(block: str, dialect: Dialect, width: int, lines: int) -> pl.DataFrame | None:
    """Split a regular block with polars. None for one that takes the more forgiving `csv`."""
    if dialect.separator == SPACES:
        block = "\n".join(map(squeeze, block.split("\n")))
    is_sparse = lines * width > max(BATCH_CELLS, 2 * len(block))
    has_padded_quotes = dialect.quote in block and f"{dialect.separator} {dialect.quote}" in block
    if is_sparse or has_padded_quotes or (dialect.escape and dialect.escape in block):
        return None
    try:
        frame = pl.read_csv(
            block.encode(),
            has_header=False,
            separator=dialect.separator,
            quote_char=dialect.quote,
            schema=dict.fromkeys(map(str, range(width)), pl.String),
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None
    has_short_rows = dialect.separator == SPACES and frame[:, -1].count() < frame[:, 0].count()
    return frame if frame.height == lines and not has_short_rows else None


def _split_carefully(
    block: str, dialect: Dialect, width: int, first_row: int, body: Body | None
) -> Iterator[Batch]:
    records = dialect.split(block.removesuffix("\n").split("\n"), first_row)
    while some := list(islice(records, batch_rows(width))):
        rows = {n: _fit_row(row, n, dialect, width, body) for n, row in some if row or width == 1}
        cells = zip(*rows.values(), strict=True) if rows else [()] * width
        gaps = np.array([number for number, _ in some if number not in rows], np.int64)
        columns = [pl.Series(each, dtype=pl.String) for each in cells]
        yield Batch(columns, np.array(list(rows), np.int64), (gaps,))


def _fit_row(row: Row, number: int, dialect: Dialect, width: int, body: Body | None) -> Row:
    is_long = bool("".join(row[width:]).strip())
    if is_long or (dialect.separator == SPACES and 1 < len(row) < width):
        phrase = dialect.separator.join(row)
        if body and " " in phrase and body.is_prose([cell.strip() for cell in row]):
            return [phrase] + [""] * (width - 1)
        remedy = (
            "Put quotes around text that holds the separator, or give the right --separator."
            if is_long
            else "Spaces cannot show which is empty: write NA in its place."
        )
        cells = count(len(row), "cell")
        raise InputError(f"Row {number} has {cells}, but the table has {width} columns. {remedy}")
    return row if len(row) == width else (row + [""] * width)[:width]

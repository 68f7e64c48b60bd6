"""JSON and JSON Lines. Values are kept as the text that they were written in."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import polars as pl

from layersweep.tables import limits
from layersweep.tables.cells import is_value
from layersweep.tables.formats.damage import reporting_damage
from layersweep.tables.inspection import SourceForm
from layersweep.tables.raw import NO_ROWS, Batch, RawTable, batch_rows
from layersweep_engine.errors import InputError

Blocks = Callable[[], Iterator[str]]
"""Reads a text from its start, each time that it is called."""
Cells = dict[str, str | None]

_OPENING = re.compile(r'\s*(?:\[\s*[{\[]|\{\s*["}]|\[[^\n\[]*,[^\n\[]*\][ \t]*\n\s*\[)')
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
_TEXT_TYPES = {str, type(None)}


def is_json(opening: str) -> bool:
    return _OPENING.match(opening) is not None


def read_json(
    text: IO[str], blocks: Blocks, encoding: str, ahead: Callable[[], float] | None
) -> RawTable:
    """`ahead` tells how many times more there is to come, if the size is limited."""
    text.seek(0)
    line, _, rest = text.read(limits.MAX_LINE_CHARACTERS).lstrip("\ufeff \n").partition("\n")
    try:
        is_lines = bool(rest.strip()) and _decode(line) is not None
    except (ValueError, RecursionError):
        is_lines = False
    document = None if is_lines else _records_of(_load(text))

    def records() -> Iterator[Any]:
        return _lines(blocks()) if document is None else iter(document)

    # Any record may bring a new key, so the keys take a pass of their own.
    keys: dict[str, str | None] = {}
    with reporting_damage("JSON"):
        for rows, record in enumerate(records(), 1):
            if not (isinstance(record, dict) and record.keys() <= keys.keys() and _is_flat(record)):
                keys |= _cells(record)
                limits.check_size(0, len(keys))
            if ahead and not rows % 1000:
                limits.check_size(rows * ahead(), len(keys))
    if not keys:
        raise InputError(NO_ROWS)
    headings, skipped = list(keys), 0
    if isinstance(top := next(each for each in records() if each), list):
        is_header = len(top) == len(keys) and all(type(c) is str and not is_value(c) for c in top)
        headings, skipped = (top, 1) if is_header else ([""] * len(keys), 0)
    batches = _batches(islice(enumerate(records(), 1), skipped, None), list(keys))
    return RawTable(headings, batches, SourceForm(format="json", encoding=encoding))


def _lines(blocks: Iterator[str]) -> Iterator[Any]:
    lines = chain.from_iterable(block.removesuffix("\n").split("\n") for block in blocks)
    for number, line in enumerate(lines, 1):
        try:
            yield _decode(line) if line.strip() else ""
        except ValueError as error:
            raise InputError(
                f"Line {number} is not JSON: the file is damaged or cut short. Export it again."
            ) from error


def _load(text: IO[str]) -> Any:
    text.seek(0)
    pieces, size, values = [], 0, 0
    while block := text.read(2**22):
        size, values = size + len(block), values + sum(map(block.count, ",[{"))
        if size > limits.MAX_JSON_CHARACTERS or values > limits.MAX_JSON_VALUES:
            raise InputError(
                f"A JSON document has a limit of {limits.MAX_JSON_CHARACTERS:,} characters and "
                f"{limits.MAX_JSON_VALUES:,} values. Save the table as JSON Lines."
            )
        pieces.append(block)
    with reporting_damage("JSON"):
        return _decode("".join(pieces).lstrip("\ufeff"))


def _records_of(document: Any) -> list[Any]:
    """The rows of a document, in any of the layouts that pandas, R and web services write."""
    if isinstance(document, list):
        return document
    lists = {key: each for key, each in document.items() if isinstance(each, list) and each}
    if lists.keys() >= {"columns", "data"}:
        return [lists["columns"], *lists["data"]]
    if lists:
        rows = max(map(len, lists.values()))
        lists = {key: each for key, each in lists.items() if len(each) == rows}
        if len(lists) == 1 and isinstance((only := next(iter(lists.values())))[0], dict | list):
            return only
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if not document or not all(isinstance(each, dict) for each in document.values()):
        return [document]
    inner = list(dict.fromkeys(chain.from_iterable(document.values())))
    limits.check_limit(len(inner) * len(document), limits.MAX_JSON_VALUES, "values in a document")
    # Keys within keys: those that count, or else the more numerous, are the rows' names.
    if (_are_counts(inner), len(inner)) > (_are_counts(document), len(document)):
        document = {row: {key: each.get(row) for key, each in document.items()} for row in inner}
    if _are_counts(document):
        return list(document.values())
    return [{"": name, **record} for name, record in document.items()]


def _are_counts(keys: Iterable[str]) -> bool:
    return all(map(str.isdigit, keys))


def _is_flat(record: dict[str, Any]) -> bool:
    return set(map(type, record.values())) <= _TEXT_TYPES


def _cells(value: Any, name: str = "") -> Cells:
    """What is nested gets a longer name: `size.width` in an object, and `scores_2` in a list."""
    if isinstance(value, dict):
        if not name and _is_flat(value):
            return value
        parts = [(f"{name}.{key}" if name else key, each) for key, each in value.items()]
    elif isinstance(value, list):
        parts = [(f"{name}_{place}", each) for place, each in enumerate(value, 1)]
    else:
        return (
            {name: json.dumps(value) if isinstance(value, bool) else value} if name or value else {}
        )
    return {key: cell for part, each in parts for key, cell in _cells(each, part).items()}


def _batches(records: Iterator[tuple[int, Any]], keys: list[str]) -> Iterator[Batch]:
    gaps: list[int] = []
    while some := list(islice(records, batch_rows(10 * len(keys)))):
        rows = {number: _cells(record) for number, record in some if record != ""}
        gaps += [number for number, _ in some if number not in rows]
        if rows:
            with reporting_damage("JSON"):
                columns = [
                    pl.Series([r.get(key) for r in rows.values()], dtype=pl.String) for key in keys
                ]
            yield Batch(columns, np.array(list(rows)), (np.array(gaps, np.int64),))
            gaps = []

"""The sparse text of libsvm and SVMlight: a label, then index:value for each value but zero."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from layersweep.errors import needs_extra
from layersweep.tables import limits
from layersweep.tables.formats.damage import reporting_damage
from layersweep.tables.inspection import SourceForm
from layersweep.tables.raw import Batch, Expected, RawTable, batch_rows
from layersweep_engine.errors import InputError

_LINE = re.compile(r"[-+]?[0-9][-+0-9.eE]*(?:\s+(?:qid|[0-9]+):\S*)*")
_CLOCK_ONLY = re.compile(r":0[0-9]|:[0-9]+:")
_CLOCK = re.compile(r"(?:[2-9]|1[0-9]|2[0-4]):[0-5][0-9]")
_NAME = re.compile(r"x([0-9]+)")


def is_libsvm(opening: str) -> bool:
    """Columns of times look much the same, but have minutes like 05, and seldom the hour 1."""
    lines = [line.partition("#")[0].strip() for line in opening.split("\n")[:100]]
    lines = list(filter(None, lines))
    pairs = [pair for line in lines for pair in line.split()[1:]]
    if not pairs or not all(map(_LINE.fullmatch, lines[:-1] or lines)) or ":" not in pairs[0]:
        return False
    return not any(map(_CLOCK_ONLY.search, pairs)) and not all(map(_CLOCK.fullmatch, pairs))


def read_libsvm(
    blocks: Iterator[str], encoding: str, expected: Expected, ahead: Callable[[], float]
) -> RawTable:
    """`ahead` tells how many times more there is to come."""
    with needs_extra("sklearn"):
        from sklearn.datasets import load_svmlight_file

    # Rows for a model need not reach its last feature, as zeros are left out.
    known = [int(found[1]) for found in map(_NAME.fullmatch, expected.columns) if found]
    first, end, rows = min(known, default=1), max(known, default=0) + 1, 0
    pieces, block = [], ""
    for block in blocks:
        with reporting_damage("libsvm"):
            matrix, _ = load_svmlight_file(io.BytesIO(block.encode()), zero_based=True)
        labels = [_label(line) for line in block.removesuffix("\n").split("\n")]
        first, end = min(first, matrix.indices.min(initial=1)), max(end, matrix.shape[1])
        rows += matrix.shape[0]
        limits.check_size(rows * ahead(), end - first + 1)
        pieces.append((pl.Series(labels, dtype=pl.String), matrix))
    if not block.endswith("\n") and f" {end - 1}:" not in block.rpartition("\n")[2]:
        raise InputError(
            "The libsvm file seems cut short, as its last line has no end. If it is whole, add one."
        )
    headings = ["label", *(f"x{index}" for index in range(first, end))]
    form = SourceForm(format="libsvm", encoding=encoding)
    return RawTable(headings, _batches(pieces, range(first, end)), form)


def _label(line: str) -> str | None:
    """Empty for an empty line, and None for a comment."""
    word = next(iter(line.split(None, 1)), "")
    return None if word.startswith("#") else word


def _batches(pieces: list[tuple[pl.Series, Any]], indices: range) -> Iterator[Batch]:
    done, step = 0, batch_rows(len(indices))
    gaps = []
    for labels, matrix in pieces:
        matrix.resize(matrix.shape[0], indices.stop)
        numbers = np.arange(done, done + len(labels)) + 1
        is_row = (labels != "").fill_null(False).to_numpy()
        gaps.append(numbers[(labels == "").fill_null(False).to_numpy()])
        done, rows, labels = done + len(labels), numbers[is_row], labels.filter(is_row)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            columns = map(pl.Series, matrix[part].toarray(order="F").T[indices.start :])
            yield Batch([labels[part], *columns], rows[part], tuple(gaps))
            gaps = []

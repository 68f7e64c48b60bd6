"""Weka's ARFF: declared attributes, then rows of comma-separated values."""

import re
from collections.abc import Iterator
from itertools import chain

from layersweep.tables.cells import strip
from layersweep.tables.formats.delimited import split_blocks
from layersweep.tables.formats.separators import Dialect
from layersweep.tables.inspection import SourceForm
from layersweep.tables.limits import check_size
from layersweep.tables.raw import Batch, RawTable
from layersweep_engine.errors import InputError

_RELATION = re.compile(r"(?im)^\ufeff?[ \t]*@relation\s")
_LONGEST_PREFACE = 200_000
_ATTRIBUTE = re.compile(
    r"""(?im)^[ \t]*@attribute\s+(?:'((?:\\.|[^'\\\n])*)'|"([^"\n]*)"|([^\s{]+))\s*(\{)?"""
)
_DATA = re.compile(r"(?im)^[ \t]*@data\b.*\n?")
_COMMENT = re.compile(r"(?m)^[ \t]*%.*")


def is_arff(opening: str) -> bool:
    return _RELATION.search(opening, 0, _LONGEST_PREFACE) is not None


def read_arff(blocks: Iterator[str], encoding: str) -> RawTable:
    first = next(blocks)
    data = _DATA.search(first)
    attributes = _ATTRIBUTE.findall(first, 0, data.start()) if data else []
    if data is None or not attributes:
        raise InputError("The ARFF file lacks its @attribute or @data lines. Export it again.")
    check_size(0, len(attributes))
    headings = ["".join(spellings).replace("\\'", "'") for *spellings, _ in attributes]
    nominal = frozenset(index for index, (*_, brace) in enumerate(attributes) if brace)

    rows = _COMMENT.sub("", first[data.end() :])
    if rows.lstrip().startswith("{"):
        raise InputError("Sparse ARFF is not read. Convert it with Weka's SparseToNonSparse.")
    opening_quote = re.search(r"""(?m)(?:^|,)[ \t]*(['"])""", rows)
    separator = "\t" if "\t" in rows and "," not in rows else ","
    dialect = Dialect(separator, opening_quote[1] if opening_quote else "'", escape="\\")
    rest = chain([rows], (_COMMENT.sub("", block) for block in blocks))
    batches = split_blocks(rest, dialect, len(headings), first.count("\n", 0, data.end()) + 1)
    form = SourceForm(format="arff", encoding=encoding)
    return RawTable(headings, _without_empty_lines(batches), form, nominal)


def _without_empty_lines(batches: Iterator[Batch]) -> Iterator[Batch]:
    """They are no rows, since a missing cell is written as a question mark."""
    for batch in batches:
        kept = (strip(batch.columns[0]) != "") | (strip(batch.columns[-1]) != "")
        if kept.any():
            rows = batch.rows[kept.fill_null(False).to_numpy()]
            yield Batch([cells.filter(kept) for cells in batch.columns], rows)

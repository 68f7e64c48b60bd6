"""The arrays of a MATLAB or NumPy file, joined into one table along their samples."""

import math
import re
from collections.abc import Collection, Iterator
from typing import Any, Literal

import numpy as np

from layersweep.tables import limits
from layersweep.tables.formats.damage import reporting_damage
from layersweep.tables.formats.frames import to_series
from layersweep.tables.inspection import SourceForm
from layersweep.tables.names import NameIndex
from layersweep.tables.raw import Batch, Expected, RawTable, batch_rows
from layersweep.wording import count, listing, quote
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

Arrays = dict[str, Any]
"""Dense or sparse, by the name of their variable."""

_HELD_OUT = re.compile(r"(?i:test|(?<![a-z])val(id(ation)?)?(?![a-z]))|Val(?![a-z])|^[XYxy]val$")


def check_shapes(shapes: Collection[tuple[int, ...]], options: FileOptions) -> None:
    """Refuse by what a file declares, before anything is loaded."""
    limits.check_limit(sum(map(math.prod, shapes)), limits.MAX_CELLS, "cells")
    for shape in filter(None, shapes):
        sides = [shape[0], math.prod(shape[1:])]
        if len(shapes) > 1 or min(sides) == 1:  # Either side may prove to be the samples.
            sides.sort(reverse=True)
        elif options.samples == "columns":
            sides.reverse()
        limits.check_size(*sides)


def read_matrices(
    arrays: Arrays, format: Literal["matlab", "numpy"], options: FileOptions, expected: Expected
) -> RawTable:
    chosen = _choose(arrays, options.sheet)
    main = max(chosen, key=lambda name: math.prod(chosen[name].shape))
    matrix = chosen.pop(main)
    listed = next((n for n, each in chosen.items() if _are_names(each, matrix.shape)), None)
    names = list(map(str, chosen.pop(listed).ravel())) if listed else []
    axis = _axis_of_samples(matrix, chosen, options, expected)
    rows = matrix.shape[axis]
    parts = {main: matrix.T if axis else matrix}
    if listed and len(names) == rows != parts[main].shape[1]:
        chosen[listed], names, listed = np.array(names)[:, None], [], None
    for name, each in chosen.items():
        if rows in each.shape:
            parts[name] = (
                each.T if (axis, each.shape[axis] == rows) in ((1, True), (0, False)) else each
            )
    limits.check_size(rows, sum(each.shape[1] for each in parts.values()))

    headings = _headings(parts, names, expected)
    notes = []
    if left_out := [name for name in arrays if name not in parts and name != listed]:
        notes.append(
            f"Read {listing(list(parts))} and left out {listing(left_out)}; "
            "--sheet names the variables to read, with commas between them."
        )
    if options.samples is None and not axis and parts[main].shape[1] > rows and not expected.is_new:
        notes.append(
            f"The matrix has only {count(rows, 'row')}. "
            "If each of its columns is a sample, give --samples columns."
        )
    form = SourceForm(format=format, samples="columns" if axis else "rows")
    title = "MATLAB" if format == "matlab" else "NumPy"
    batches = _batches(list(parts.values()), len(headings), title)
    return RawTable(headings, batches, form, notes=notes)


def _choose(arrays: Arrays, typed: str | None) -> Arrays:
    names = [name for name, each in arrays.items() if each.ndim and 0 not in each.shape]
    if not names:
        raise InputError("The file holds no matrix. Save the features and the targets as arrays.")
    if typed is None:
        wanted = [name for name in names if not _HELD_OUT.search(name)] or names
    else:
        index, wanted = NameIndex(names), []
        for name in typed.split(","):
            if (position := index.position(name.strip())) is None:
                raise InputError(
                    f"There is no variable {quote(name)}. Choose from {listing(names)}."
                )
            wanted.append(names[position])
    sides = {side for name in wanted if arrays[name].ndim < 3 for side in arrays[name].shape}
    return {name: _as_matrix(arrays[name], sides) for name in wanted}


def _as_matrix(array: Any, sides: set[int]) -> Any:
    """An image becomes one long row. NumPy's users count images first, and MATLAB's last."""
    if array.ndim > 2 and array.shape[0] not in sides and array.shape[-1] in sides - {1}:
        return array.reshape(-1, array.shape[-1])
    return array.reshape(array.shape[0], -1)


def _are_names(array: Any, shape: tuple[int, ...]) -> bool:
    """Whether an array holds a different text for each row or column of the matrix."""
    if array.dtype.kind not in "UO" or 1 not in array.shape or min(shape) == 1:
        return False
    return array.size in shape and len(set(map(str, array.ravel()))) == array.size


def _axis_of_samples(matrix: Any, others: Arrays, options: FileOptions, expected: Expected) -> int:
    """The side that the other arrays share, as the targets have a value for each sample."""
    if options.samples is not None:
        return int(options.samples == "columns")

    def likelihood(axis: int) -> tuple[bool, int, int]:
        length = matrix.shape[axis]
        shared = sum(length in each.shape for each in others.values())
        return length > 1 or expected.is_new, shared, length if shared else -axis

    is_one_row = matrix.shape[1] == 1 and not others and len(expected.names) > 1
    return 1 if is_one_row else max((0, 1), key=likelihood)


def _headings(parts: Arrays, names: list[str], expected: Expected) -> list[str]:
    """X_1, X_2 and y. A lone matrix has none, so its columns are known by their places."""
    headings = [
        name if each.shape[1] == 1 else f"{name}_{column + 1}"
        for name, each in parts.items()
        for column in range(each.shape[1])
    ]
    width = next(iter(parts.values())).shape[1]
    if len(names) == width:
        return names + headings[width:]
    is_foreign = expected.is_new and width > 1 and headings[width - 1] not in expected.columns
    return [""] * len(headings) if len(parts) == 1 or is_foreign else headings


def _batches(matrices: list[Any], width: int, title: str) -> Iterator[Batch]:
    rows, step = matrices[0].shape[0], batch_rows(width)
    for start in range(0, rows, step):
        pieces = [each[start : start + step] for each in matrices]
        dense = [each if isinstance(each, np.ndarray) else each.toarray() for each in pieces]
        with reporting_damage(title):
            columns = [to_series(column) for each in dense for column in each.T]
        yield Batch(columns, np.arange(start, min(start + step, rows)) + 1)

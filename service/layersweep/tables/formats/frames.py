"""Tables that are already in memory: arrays, pandas and polars frames, rows and dicts."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from layersweep.tables.inspection import SourceForm
from layersweep.tables.raw import Batch, RawTable, Source
from layersweep_engine.errors import InputError


def is_pandas(source: Source) -> bool:
    return hasattr(source, "iloc")


def read_frame(source: Source) -> RawTable:
    headings, values = _split_columns(source)
    columns = [to_series(each) for each in values]
    if not columns:
        raise InputError("The table has no columns. Give at least one row with its values.")
    if len({len(cells) for cells in columns}) > 1:
        raise InputError("The columns differ in length. Give each one a value for every row.")
    categories = frozenset(index for index, each in enumerate(values) if is_categorical(each))
    batch = Batch(columns, np.arange(1, len(columns[0]) + 1))
    form = SourceForm(format="frame" if any(headings) else "array")
    return RawTable(headings, iter([batch]), form, categories)


def is_categorical(values: Any) -> bool:
    dtype = getattr(values, "dtype", None)
    return isinstance(dtype, pl.Categorical | pl.Enum) or getattr(dtype, "name", "") == "category"


def to_series(values: Any) -> pl.Series:
    """One column, as numbers, booleans, dates or text."""
    if isinstance(values, pl.Series):
        return _simplify(values)
    if is_pandas(values):
        return _from_pandas(values)
    if not isinstance(values, np.ndarray) or values.dtype.kind == "O":
        return _from_objects(list(values))
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported. Give real and imaginary parts as columns.")
    if values.dtype.kind in "Mm":
        values = values.astype(f"{values.dtype.kind}8[us]")
    elif values.dtype.kind == "f" and values.dtype != np.float32:
        values = values.astype(np.float64, copy=False)
    return _simplify(pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False)))


def _split_columns(source: Source) -> tuple[list[str], list[Any]]:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return source.columns, source.get_columns()
    if is_pandas(source) and source.ndim == 2:
        return [str(name) for name in source.columns], [cells for _, cells in source.items()]
    if is_pandas(source):
        source = source.to_dict()
    if isinstance(source, Mapping):
        columns = [value if _is_column(value) else [value] for value in source.values()]
        return [str(name) for name in source], columns
    if isinstance(source, Sequence) and source and all(isinstance(r, Mapping) for r in source):
        names = list(dict.fromkeys(name for row in source for name in row))
        return [str(name) for name in names], [[row.get(name) for row in source] for name in names]
    if isinstance(source, np.ma.MaskedArray):
        source = np.where(source.mask, np.nan, source.data)
    array = np.asarray(source, dtype=object if isinstance(source, Sequence) else None)
    if array.dtype.names:
        return list(array.dtype.names), [array[name] for name in array.dtype.names]
    if array.ndim != 2:
        raise InputError(
            f"A table has rows of equal length, but this {type(source).__name__} has the shape "
            f"{array.shape}. Give a path, a data frame, a 2-D array or a list of rows."
        )
    return [""] * array.shape[1], list(array.T)


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _simplify(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if dtype == pl.Decimal:
        return cells.cast(pl.Float64)
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return _from_objects(cells.to_list())
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return cells.cast(pl.String)
    return cells


def _from_pandas(values: Any) -> pl.Series:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return to_series(values.to_numpy())
    # Without pyarrow, polars cannot take pandas' own types. Their distinct values are few.
    try:
        codes, distinct = values.factorize()
    except TypeError:  # Cells such as lists, which have no hash.
        return _from_objects(values.tolist())
    return _from_objects([*distinct.tolist(), None]).gather(codes)


def _from_objects(values: list[Any]) -> pl.Series:
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    values = [None if _is_absent(value) else value for value in values]
    types = {type(value) for value in values if value is not None}
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if types == {int} and all(abs(value or 0) < 2**63 for value in values):
        return pl.Series(values, dtype=pl.Int64)
    if types and all(issubclass(each, numbers.Real) for each in types):
        # Through text, an integer too large for a float becomes infinite and raises nothing.
        text = [None if v is None else str(v if type(v) is int else float(v)) for v in values]
        return pl.Series(text, dtype=pl.String).cast(pl.Float64)
    return pl.Series([_as_text(value) for value in values], dtype=pl.String)


def _is_absent(value: Any) -> bool:
    is_nan = isinstance(value, float) and value != value
    return is_nan or type(value).__name__ in ("NAType", "NaTType")


def _as_text(value: Any) -> str | None:
    if value is None:
        return None
    # Escapes keep apart what a replacement character would merge.
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()

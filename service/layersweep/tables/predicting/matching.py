"""Matching new rows to a schema: finding their levels, and making their features."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from layersweep.tables.cells import MISSING_MARKERS, tidy_cell
from layersweep.tables.columns.dates import parse_dates
from layersweep.tables.columns.features import HUGE, assemble, is_unchanged
from layersweep.tables.columns.kinds import check_doubt, check_strays
from layersweep.tables.columns.numbers import Notation, Values, blank_markers, parse_numbers
from layersweep.tables.columns.spellings import loose_spelling
from layersweep.tables.predicting.locating import Places, locate
from layersweep.tables.raw import Batch
from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.data.schema import Feature, Schema
from layersweep_engine.errors import InputError

UNSEEN = -1.0
_MARGIN = 0.5
"""How far past the training range a value may lie, as a share of that range."""
_CLEAR_OF_ZERO = 5
_FAR_SMALLER = 100
_OTHER_UNIT = 30
"""Values that are mostly this many times smaller or larger than usual may be in another unit."""

_readers: dict[int, "FeatureReader"] = {}


class Levels:
    """Finds a cell among the levels of a category, or the classes of a target."""

    def __init__(self, levels: Sequence[str]) -> None:
        self.exact = {level: float(code) for code, level in enumerate(levels)}
        self._type = pl.Enum(levels)
        self._loose: dict[str, float] = {}
        for level, code in self.exact.items():
            spelling = loose_spelling(level)
            self._loose[spelling] = UNSEEN if spelling in self._loose else code

    def codes(self, cells: pl.Series, missing: Sequence[str]) -> Doubles:
        text = cells.cast(pl.String)
        codes = text.cast(self._type, strict=False).to_physical().cast(pl.Float64)
        if codes.null_count() > text.null_count():
            others = text.filter(codes.is_null()).drop_nulls().unique()
            found = [self._code(cell, missing) for cell in others]
            codes = codes.fill_null(text.replace_strict(others, found, default=None))
        return codes.to_numpy()

    def _code(self, cell: str, missing: Sequence[str]) -> float:
        cell = tidy_cell(cell)
        if cell in self.exact:
            return self.exact[cell]
        if cell in MISSING_MARKERS or cell in missing:
            return np.nan
        return self._loose.get(loose_spelling(cell), UNSEEN)


class FeatureReader:
    """What reading by one schema needs, worked out once, since one row must take microseconds."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.inputs = {feature.column: feature for feature in schema.features}
        self.levels = {
            name: Levels(feature.levels)
            for name, feature in self.inputs.items()
            if feature.kind == "category"
        }
        self.known_values = set(schema.classes).union(
            *(each.exact for each in self.levels.values())
        )
        self._has_dates = any(feature.date_format for feature in schema.features)
        self._is_unchanged = all(map(is_unchanged, schema.features))
        self._origins = np.array([feature.origin for feature in schema.features])
        self._units = np.array([feature.unit for feature in schema.features])
        self._missing_values = Notation(schema.missing).missing_values
        self._fill_values = {
            i: f.fill_values for i, f in enumerate(schema.features) if f.fill_values
        }
        self._last_match: tuple[list[Any], Places] = ([None], Places([], {}))
        self.bounds = tuple(np.array(list(map(_bounds, schema.features)), np.float32).T.copy())
        """The lowest and the highest ordinary value of each feature."""
        small, large = np.array([f.quartiles or (0, np.inf) for f in schema.features], np.float32).T
        self.usual_sizes = small / _OTHER_UNIT, large * _OTHER_UNIT

    @staticmethod
    def of(schema: Schema) -> "FeatureReader":
        # Keyed by identity, since hashing a schema takes longer than reading a row.
        if (reader := _readers.get(id(schema))) is None:
            reader = _readers[id(schema)] = FeatureReader(schema.model_copy())
            weakref.finalize(schema, _readers.pop, id(schema), None)
        return reader

    def places(self, headings: list[Any]) -> Places:
        """Where each input is, among columns with these headings."""
        known, places = self._last_match
        if headings != known:
            places = locate(self.schema, list(self.inputs), list(map(str, headings)))
            self._last_match = headings, places
        return places

    def share_unlike(self, name: str, cells: pl.Series, rows: Indices, notation: Notation) -> float:
        """How many of these cells could not have come from that column of the training table."""
        feature = self.inputs[name]
        try:
            values = self._values(feature, cells, rows, notation, None)
        except InputError:
            return 1.0
        column, (low, high) = assemble([feature], {name: values}, len(rows)), _bounds(feature)
        return float(np.mean((column < low) | (column > high)))

    def read(
        self, batch: Batch, positions: list[int], notation: Notation, date_order: str | None
    ) -> Floats:
        values = {
            name: self._values(feature, batch.columns[position], batch.rows, notation, date_order)
            for (name, feature), position in zip(self.inputs.items(), positions, strict=True)
        }
        return assemble(self.schema.features, values, len(batch.rows))

    def read_numbers(self, array: NDArray[Any], positions: list[int]) -> Floats | None:
        """The short way for an array of numbers. None if the schema has more than numbers."""
        if self.levels or self._has_dates:
            return None
        if positions != list(range(array.shape[1])):
            array = array[:, positions]
        return self._scale(array)

    def read_rows(self, rows: Sequence[Sequence[Any]], positions: list[int]) -> Floats | None:
        """The short way for a few rows of Python values. None if any cell takes a closer look."""
        if self._has_dates:
            return None
        table = np.empty((len(rows), len(positions)))
        for column, (name, position) in enumerate(zip(self.inputs, positions, strict=True)):
            levels = self.levels.get(name)
            for number, row in enumerate(rows):
                cell = row[position]
                if cell is None or (type(cell) is float and cell != cell):
                    table[number, column] = np.nan
                elif levels is None and type(cell) in (int, float) and abs(cell) < 1e300:
                    table[number, column] = np.nan if cell in self._missing_values else cell
                elif levels is not None and type(cell) is str and cell in levels.exact:
                    table[number, column] = levels.exact[cell]
                else:
                    return None
        return self._scale(table, check_markers=False)

    def _scale(self, array: NDArray[Any], check_markers: bool = True) -> Floats:
        if check_markers and self._missing_values:
            array = blank_markers(array, self._missing_values)
        if self._fill_values:
            array = array.astype(np.result_type(array, np.float32))
            for place, values in self._fill_values.items():
                array[:, place] = blank_markers(array[:, place], list(values))
        with np.errstate(over="ignore"):
            if not self._is_unchanged:
                array = (array - self._origins) / self._units
            return np.ascontiguousarray(array, np.float32)

    def _values(
        self,
        feature: Feature,
        cells: pl.Series,
        rows: Indices,
        notation: Notation,
        date_order: str | None,
    ) -> Values:
        name = feature.column
        if feature.kind == "category":
            return self.levels[name].codes(cells, notation.missing)
        if feature.date_format:
            parsed, _ = parse_dates(cells, notation.missing, date_order, feature.date_format)
            check_strays(name, cells, rows, parsed, "date")
            check_doubt(name, parsed, "date")
            return parsed.values
        parsed = parse_numbers(cells, notation, feature.suffix)
        if not feature.lenient:
            check_strays(name, cells, rows, parsed, "number")
        return parsed.values


def _bounds(feature: Feature) -> tuple[float, float]:
    """Past these, a feature is unlike any that the model has seen."""
    if feature.kind == "category":
        return 0, np.inf
    if feature.span is None:
        return -HUGE, HUGE
    low, high = feature.span
    margin = _MARGIN * (high - low)
    # A quantity that has kept clear of zero is far out long before it is zero.
    if feature.quartiles and 0 < feature.quartiles[0] < _CLEAR_OF_ZERO * low:
        return max(low - margin, min(low, feature.quartiles[0] / _FAR_SMALLER)), high + margin
    return low - margin, high + margin

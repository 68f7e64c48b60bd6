"""From one input for each raw column to the table of features."""

import numpy as np
import polars as pl

from layersweep.export.onnx.graph import Graph, Tensor
from layersweep.tables import MISSING_MARKERS
from layersweep.tables.columns.dates import TIME_OF_DAY
from layersweep.tables.columns.features import HUGE, is_unchanged
from layersweep.tables.columns.numbers import Notation
from layersweep.tables.predicting.matching import UNSEEN, Levels
from layersweep_engine.data.schema import Feature, Schema


def read_features(graph: Graph, schema: Schema) -> Tensor:
    """Float32, as (features, rows): that way round, picking features copies whole runs."""
    first_features = {feature.column: feature for feature in schema.features}
    columns = {name: _read_column(graph, schema, each) for name, each in first_features.items()}
    first_axis = graph.indices([0])
    features = [
        graph("Unsqueeze", _transform(graph, feature, columns[feature.column]), first_axis)
        for feature in schema.features
    ]
    table = graph("Concat", *features, axis=0)
    return graph("Where", graph("Greater", graph("Abs", table), HUGE), np.nan, table)


def _read_column(graph: Graph, schema: Schema, feature: Feature) -> Tensor:
    if feature.kind == "category":
        cells = graph.input(feature.column, object, "A category; empty text if missing.")
        codes = _codes_by_spelling(schema, feature)
        return graph(
            "LabelEncoder",
            cells,
            domain="ai.onnx.ml",
            keys_strings=list(codes),
            values_floats=list(codes.values()),
            default_float=UNSEEN,
        )
    cells = graph.input(feature.column, np.float64, f"{_meaning(feature)}; NaN if missing.")
    markers = () if feature.date_format else Notation(schema.missing).missing_values
    for marker in (*markers, *feature.fill_values):
        is_marked = graph("Equal", cells, graph.constant(marker, np.float64))
        cells = graph("Where", is_marked, graph.constant(np.nan, np.float64), cells)
    return cells


def _meaning(feature: Feature) -> str:
    if feature.date_format is None:
        return "A number"
    return f"Seconds since {'midnight' if feature.date_format == TIME_OF_DAY else '1970 (UTC)'}"


def _codes_by_spelling(schema: Schema, feature: Feature) -> dict[str, float]:
    """ONNX matches text exactly, so the usual other spellings are listed beside each level."""
    spellings = {*feature.levels, *MISSING_MARKERS, *schema.missing}
    for level in feature.levels:
        spellings |= {level.lower(), level.upper(), level.title(), f" {level}"}
        spellings |= {f"{level}.0", level.removesuffix(".0"), level.lstrip("0")}
    texts = sorted(spellings)
    found = Levels(feature.levels).codes(pl.Series(texts), schema.missing)
    codes = {text: code for text, code in zip(texts, found.tolist(), strict=True) if code != UNSEEN}
    # onnxruntime turns each object into text, and so a frame's null into this word.
    return {"None": np.nan} | codes


def _transform(graph: Graph, feature: Feature, cells: Tensor) -> Tensor:
    if not is_unchanged(feature):
        cells = graph("Sub", cells, graph.constant(feature.origin, np.float64))
        cells = graph("Div", cells, graph.constant(feature.unit, np.float64))
    if feature.cyclic:
        cells = _rounded_cosine(graph, cells)
    return graph.cast(cells, np.float32)


def _rounded_cosine(graph: Graph, turns: Tensor) -> Tensor:
    """To six decimals. It goes by way of Sin, which more runtimes have for doubles than Cos."""
    quarter, circle, steps = (graph.constant(each, np.float64) for each in (0.25, 2 * np.pi, 1e6))
    phase = graph("Sub", turns, graph("Round", turns))
    cosine = graph("Sin", graph("Mul", graph("Add", phase, quarter), circle))
    return graph("Div", graph("Round", graph("Mul", cosine, steps)), steps)

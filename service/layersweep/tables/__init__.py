"""Between a user's file or frame and the engine's dataset, and back out.

    formats     opens a source as a raw table of cells
    columns     types that table's columns, and gives them roles
    datasets    builds the dataset and the inspection from those columns
    predicting  reads further rows by the schema that was learned, and words the outputs

Names are imported when first used, so that showing a stored inspection does not load polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from layersweep.tables.cells import MISSING_MARKERS as MISSING_MARKERS
    from layersweep.tables.datasets import Table as Table
    from layersweep.tables.datasets import inspect_table as inspect_table
    from layersweep.tables.datasets import read_arrays as read_arrays
    from layersweep.tables.datasets import read_table as read_table
    from layersweep.tables.formats.parquet import to_parquet as to_parquet
    from layersweep.tables.formats.writing import write_csv as write_csv
    from layersweep.tables.inspection import Inspection as Inspection
    from layersweep.tables.predicting.new_rows import read_features as read_features
    from layersweep.tables.predicting.new_rows import read_test as read_test
    from layersweep.tables.predicting.predictions import PredictionBatches as PredictionBatches
    from layersweep.tables.predicting.predictions import class_labels as class_labels
    from layersweep.tables.predicting.predictions import predict_outputs as predict_outputs
    from layersweep.tables.predicting.predictions import predicted_values as predicted_values
    from layersweep.tables.raw import NamedFile as NamedFile
    from layersweep.tables.raw import Source as Source

_EXPORTS = {
    "cells": ("MISSING_MARKERS",),
    "datasets": ("Table", "inspect_table", "read_arrays", "read_table"),
    "formats.parquet": ("to_parquet",),
    "formats.writing": ("write_csv",),
    "inspection": ("Inspection",),
    "predicting.new_rows": ("read_features", "read_test"),
    "predicting.predictions": (
        "class_labels",
        "predict_outputs",
        "predicted_values",
        "PredictionBatches",
    ),
    "raw": ("Source", "NamedFile"),
}


def __getattr__(name: str) -> object:
    for module, names in _EXPORTS.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

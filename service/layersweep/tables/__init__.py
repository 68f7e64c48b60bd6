"""Between a user's file or frame and the engine's dataset, and back out.

    sources      opens a source as a raw table: delimited, arff, workbooks, parquet, frames
    survey       types its columns (columns, numbers, dates) and gives them roles (roles, targets)
    training     builds the dataset (features) and the inspection (summary)
    new_rows     reads further rows by the schema that was learned (encoding)
    predictions  puts a model's outputs in the user's terms, and writing saves them

Names are imported when first used, so that showing a stored inspection does not load polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from layersweep.tables.cells import MISSING_MARKERS as MISSING_MARKERS
    from layersweep.tables.inspection import Inspection as Inspection
    from layersweep.tables.new_rows import read_features as read_features
    from layersweep.tables.new_rows import read_test as read_test
    from layersweep.tables.new_rows import stream_features as stream_features
    from layersweep.tables.parquet import to_parquet as to_parquet
    from layersweep.tables.predictions import class_labels as class_labels
    from layersweep.tables.predictions import predict_batches as predict_batches
    from layersweep.tables.predictions import predicted_values as predicted_values
    from layersweep.tables.predictions import prediction_table as prediction_table
    from layersweep.tables.raw import Source as Source
    from layersweep.tables.raw import Upload as Upload
    from layersweep.tables.training import Table as Table
    from layersweep.tables.training import inspect_table as inspect_table
    from layersweep.tables.training import read_arrays as read_arrays
    from layersweep.tables.training import read_table as read_table
    from layersweep.tables.writing import write_csv as write_csv

_EXPORTS = {
    "cells": ("MISSING_MARKERS",),
    "inspection": ("Inspection",),
    "new_rows": ("read_features", "read_test", "stream_features"),
    "parquet": ("to_parquet",),
    "predictions": ("class_labels", "predict_batches", "predicted_values", "prediction_table"),
    "raw": ("Source", "Upload"),
    "training": ("Table", "inspect_table", "read_arrays", "read_table"),
    "writing": ("write_csv",),
}


def __getattr__(name: str) -> object:
    for module, names in _EXPORTS.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

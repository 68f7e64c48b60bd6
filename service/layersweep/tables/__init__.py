"""Between a user's file or frame and the engine's dataset, and back out.

sources      opens a source as a raw table: delimited, arff, workbooks, frames
survey       types its columns (columns, numbers, dates) and gives them roles (roles, targets)
training     builds the dataset (features) and the inspection (summary)
new_rows     reads further rows by the schema that was learned (encoding)
predictions  puts a model's outputs in the user's terms, and writing saves them
"""

from layersweep.tables.cells import MISSING_MARKERS
from layersweep.tables.inspection import ColumnReport, Form, Inspection
from layersweep.tables.new_rows import read_features, read_test, stream_features
from layersweep.tables.predictions import (
    class_labels,
    predict_batches,
    predicted_values,
    prediction_table,
)
from layersweep.tables.raw import Source, Upload
from layersweep.tables.training import Table, inspect_table, read_arrays, read_table
from layersweep.tables.writing import write_csv

__all__ = [
    "MISSING_MARKERS",
    "ColumnReport",
    "Form",
    "Inspection",
    "Source",
    "Table",
    "Upload",
    "class_labels",
    "inspect_table",
    "predict_batches",
    "predicted_values",
    "prediction_table",
    "read_arrays",
    "read_features",
    "read_table",
    "read_test",
    "stream_features",
    "write_csv",
]

"""Tables from Python."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from layersweep import tables
from layersweep_engine.errors import InputError
from layersweep_engine.spec import ReadingOptions
from tests.service.tables.support import read

COLUMNS = {"x": [1.5, None, 3.0], "city": ["b", "a", None], "y": [7, 2, 7]}
FEATURES = [[1.5, 1], [np.nan, 0], [3, np.nan]]
CLASSES = ReadingOptions(task="classification")

SOURCES = {
    "columns": COLUMNS,
    "rows": pl.DataFrame(COLUMNS).to_dicts(),
    "polars": pl.DataFrame(COLUMNS),
    "lazy": pl.LazyFrame(COLUMNS),
    "pandas": pd.DataFrame(COLUMNS, index=[5, 3, 9]),
    "nullable": pd.DataFrame(COLUMNS).convert_dtypes(),
    "objects": pd.DataFrame(COLUMNS, dtype=object),
    "categorical": pd.DataFrame(COLUMNS).astype({"city": "category", "y": "category"}),
    "array": pd.DataFrame(COLUMNS).to_numpy(),
    "lists": [list(row) for row in pl.DataFrame(COLUMNS).rows()],
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_every_kind_of_table_reads_alike(source):
    dataset = read(source, target="3").dataset
    np.testing.assert_array_equal(dataset.features, FEATURES)
    assert tables.class_labels(dataset.schema)[dataset.labels].tolist() == [7, 2, 7]
    np.testing.assert_array_equal(tables.read_features(source, dataset.schema), FEATURES)

    file = io.BytesIO()
    tables.to_parquet(source, file)
    assert read(file.getvalue(), target="3").dataset.to_bytes() == dataset.to_bytes()


def test_pandas_dates_durations_and_numbered_categories():
    days = pd.to_datetime(["2024-01-01", "2024-01-03", None])
    frame = pd.DataFrame(
        {
            "day": days,
            "zoned": days.tz_localize("Europe/Paris"),
            "wait": pd.to_timedelta([1, 2, 3], unit="min"),
            "ward": pd.Categorical([30, 10, 30]),
            "y": [0.5, 1.5, 2.5],
        }
    )
    dataset = read(frame).dataset
    expected = [[0, 0, 60, 1], [2, 2, 120, 0], [np.nan, np.nan, 180, 1]]
    np.testing.assert_array_equal(dataset.features, expected)
    np.testing.assert_array_equal(tables.read_features(frame, dataset.schema), expected)


@pytest.mark.parametrize(
    "y",
    [
        np.array([10, -1, 2], np.int16),
        np.array([2**60 + 1, 2**60, 5]),
        np.array([1.0, 0.0, 1.0], np.float32),
        np.array([True, False, True]),
        np.array(["10", "NA", "2"]),
        pd.Series(["b", "None", "a"]),
        pl.Series([3, 1, 3]),
        [3, 1, 3],
    ],
    ids=str,
)
def test_labels_come_back_in_their_type_and_in_numpys_order(y):
    dataset = tables.read_arrays(np.eye(3), y, CLASSES).dataset
    labels, expected = tables.class_labels(dataset.schema), np.array(list(y))
    np.testing.assert_array_equal(labels, np.unique(expected), strict=True)
    np.testing.assert_array_equal(labels[dataset.labels], expected)


def test_an_array_keeps_every_column_and_its_values():
    X = np.column_stack([np.arange(30), np.ones(30), np.linspace(-1, 1, 30)])
    y = np.column_stack([X[:, 2] + 1e9, X[:, 0]])
    table = tables.read_arrays(X, y, groups=["a", "b", "c"] * 10, weights=np.arange(30))
    dataset = table.dataset
    np.testing.assert_array_equal(dataset.features, X.astype(np.float32))
    np.testing.assert_array_equal(dataset.targets, y)
    assert dataset.groups.tolist() == [0, 1, 2] * 10
    assert dataset.weights.tolist() == list(range(30))
    np.testing.assert_array_equal(tables.read_features(X, dataset.schema), dataset.features)


def test_a_feature_may_be_called_target():
    dataset = tables.read_arrays(pd.DataFrame({"target": [1.5, 2.5]}), ["a", "b"]).dataset
    assert (dataset.schema.inputs, dataset.schema.classes) == (("target",), ("a", "b"))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.eye(3), [1, 2], "3 rows, but the target has 2"),
        (np.ones(3), [1, 2, 3], "2-D array"),
        ([[1, 2], [3]], [1, 2], "equal length"),
        (np.eye(2) * 1j, [1, 2], "Complex"),
        (np.empty((0, 2)), [], "no rows"),
        (np.eye(2), None, "nothing to predict"),
    ],
)
def test_mistakes_in_arrays(X, y, message):
    with pytest.raises(InputError, match=message):
        tables.read_arrays(X, y)


def test_byte_labels_in_another_encoding_stay_apart():
    y = np.array([word.encode("cp1251") for word in ("да", "он", "да")])
    assert tables.read_arrays(np.eye(3), y).dataset.labels.tolist() == [0, 1, 0]

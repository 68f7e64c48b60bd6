"""New rows are read by what was learned, and predictions go back in the user's terms."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from layersweep import tables
from layersweep_engine.data.schema import Feature, Schema
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions
from tests.service.tables.support import csv_of, read, upload

NAN = np.nan
TRAINING = "id,dose,code,y\n1,1.5,007,yes\n2,-9,A,no\n3,2.5,true,no\n4,3.5,A,yes\n"
SCHEMA = read(TRAINING, missing=-9).dataset.schema


def features(source, schema=SCHEMA, **options):
    source = upload(source) if isinstance(source, str) else source
    return tables.read_features(source, schema, FileOptions(**options))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("dose,code\n2,007\n", [[2, 0]]),
        ("CODE;extra;Dose \nA;x;2,5\n", [[2.5, 1]]),
        ("dose,code\n-,-\n2,A\n", [[2, 1]]),
        ("dose,code\n,new\n-9.0,\ninf,NA\n", [[NAN, -1], [NAN, NAN], [NAN, NAN]]),
        ("dose,code\n1,TRUE\n1,7\n1, a\n", [[1, 2], [1, 0], [1, 1]]),
        ("dose,code,y\n1,A,\n2,A,unheard\n", [[1, 1], [2, 1]]),
        ("9,2,A,yes\n", [[2, 1]]),
        ("9,2,A\n", [[2, 1]]),
        ("2,A,,,,\n3,A,,,,\n", [[2, 1], [3, 1]]),
        ({"code": "A", "dose": 2}, [[2, 1]]),
        ({"code": 7, "dose": "2.5"}, [[2.5, 0]]),
        ([{"code": None, "dose": -9}, {"dose": 1e99, "code": "A"}], [[NAN, NAN], [NAN, 1]]),
        ([{"code": None, "dose": None}], [[NAN, NAN]]),
        (np.array([[2.0, 7.0]]), [[2, 0]]),
        (pd.DataFrame([[2.0, "A"]]), [[2, 1]]),
        (pd.Series({"dose": 2.0, "code": "A"}), [[2, 1]]),
        (pd.DataFrame({"code": ["A", None] * 20, "dose": -9}), [[NAN, 1], [NAN, NAN]] * 20),
        (pl.DataFrame({"code": [True], "dose": [2]}), [[2, 2]]),
        (pl.DataFrame(schema=["dose", "code"]), np.empty((0, 2))),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_new_rows(source, expected):
    np.testing.assert_array_equal(features(source), np.float32(expected), strict=True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("dose,y\n1,no\n", "lack 1 column that the model needs: 'code'"),
        ({"dosis": 1, "code": "A"}, "'dose'. Did you mean 'dosis'"),
        ("dose,code\n1,A\nhigh,A\n", "row 3 has 'high'"),
        ("dose,code\nhigh,A\n1,A\n", "row 2 has 'high'"),
        (np.ones((1, 7)), "7 columns and no names"),
    ],
)
def test_mistakes_in_new_rows(source, message):
    with pytest.raises(InputError, match=message):
        features(source)


def test_what_was_learned_settles_what_one_row_cannot():
    schema = read("day;x;y\n02/01/2024;0,5;a\n31/01/2024;1,5;b\n").dataset.schema
    assert features("day;x\n01/02/2024;1,250\n", schema)[0, [0, -1]].tolist() == [30, 1.25]
    assert features("day,x\n2024-02-01,1.250\n", schema)[0, [0, -1]].tolist() == [30, 1.25]


def test_units_and_leniency_are_learned():
    text = csv_of(mass=[f"{n} kg" for n in range(12)], level=["high", *range(5, 16)])
    schema = read(text, number="level").dataset.schema
    np.testing.assert_array_equal(
        features("mass,level\n3 kg,low\n4,5\n", schema), [[3, NAN], [4, 5]]
    )


def test_one_column_keeps_its_commas_and_its_empty_rows():
    schema = read("x;y\n0,5;a\n1,5;b\n").dataset.schema
    np.testing.assert_array_equal(features("x\n1,5\n\n2,5\n\n", schema), [[1.5], [NAN], [2.5]])


def test_a_first_row_of_known_categories_is_not_a_header():
    schema = read("low,big,a\nlow,small,b\nhigh,big,a\n", target="3").dataset.schema
    assert features("high,small\nlow,big\n", schema).tolist() == [[0, 1], [1, 0]]


def test_without_a_header_an_empty_column_keeps_its_place():
    text = "1,,5,a,?,\n2,,6,b,?,\n"
    assert features(text, read(text, target="4").dataset.schema).tolist() == [[1, 5], [2, 6]]


def test_an_array_is_scaled_and_cleaned_but_never_changed():
    schema = Schema(
        task="regression",
        features=(Feature(column="a", origin=1e9, unit=2), Feature(column="b")),
        targets=("y",),
        missing=("-9",),
    )
    array = np.array([[1e9 + 1, np.inf], [-9, 2]])
    np.testing.assert_array_equal(features(array, schema), [[0.5, NAN], [NAN, 2]])
    assert array.tolist() == [[1e9 + 1, np.inf], [-9, 2]]


def test_a_test_file_shares_the_schema():
    dataset = tables.read_test(upload("y,code,dose\nno,new,1\n,A,2\nYES,A,3\n"), SCHEMA)
    assert (dataset.features.tolist(), dataset.labels.tolist()) == ([[1, -1], [3, 1]], [0, 1])
    with pytest.raises(InputError, match="Row 2 of the test table has the class 'maybe'"):
        tables.read_test(upload("y,code,dose\nmaybe,A,1\n"), SCHEMA)
    with pytest.raises(InputError, match="needs: 'y'"):
        tables.read_test(upload("code,dose\nA,1\n"), SCHEMA)


class Echo:
    """A model whose outputs are its features."""

    def __init__(self, **fields):
        self.schema = Schema(features=(Feature(column="a"), Feature(column="b")), **fields)

    def predict(self, features, threads):
        return features.astype(float)

    def choose(self, probabilities):
        return probabilities.argmax(axis=1)


def written(frames):
    file = io.BytesIO()
    tables.write_csv(frames, file)
    return file.getvalue().decode()


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"task": "classification", "targets": ("y",), "classes": ("007", "<=50K")},
            "prediction,p_007,p_<=50K,row,warning\n<=50K,0.25,0.75,2,\n007,1.0,0.0,3,\n",
        ),
        (
            {"task": "regression", "targets": ("u", "v")},
            "prediction_u,prediction_v,row,warning\n0.25,0.75,2,\n1.0,0.0,3,\n",
        ),
    ],
)
def test_the_prediction_table(fields, expected):
    assert (
        written(tables.PredictionBatches(Echo(**fields), upload("a,b\n.25,.75\n1,0\n"))) == expected
    )


def test_predicted_values_have_the_labels_type():
    model = Echo(task="classification", targets=("y",), classes=("-1", "5"), label_type="int16")
    values = tables.predicted_values(model, np.array([[0.2, 0.8], [0.9, 0.1]]))
    np.testing.assert_array_equal(values, np.int16([5, -1]), strict=True)


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    plain = ["-1", "+2.5", "-1e-05", "<=50K", "-", "a=b", 'say "a", b']
    frame = pl.DataFrame({"=label": formulas + plain, "score": -0.5})
    header, *rows = csv.reader(io.StringIO(written([frame, frame.clear()]), newline=""))
    assert header == ["'=label", "score"]
    assert rows == [[text, "-0.5"] for text in ["'" + each for each in formulas] + plain]


def test_a_name_is_found_however_its_words_are_joined_but_digits_stay_apart():
    schema = read("ChestPain,x1.1,y\n5,2.5,a\n7,3.5,b\n").dataset.schema

    assert features("X1_1,chest pain\n1,2\n", schema).tolist() == [[2, 1]]
    with pytest.raises(InputError, match="lack 1 column"):
        features("x11,chest pain\n1,2\n", schema)

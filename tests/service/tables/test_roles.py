"""Targets and their task, and which other columns are features."""

import numpy as np
import pytest

from layersweep_engine.errors import InputError
from tests.service.tables.support import csv_of, inspect, measurements, read, report

ROWS = 60
X = measurements(ROWS)
SCATTERED = [row * 7919 % 10_007 + 100_000 for row in range(ROWS)]


def cycle(values):
    return [values[row % len(values)] for row in range(ROWS)]


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["a", "b", "c"], "classification"),
        ([0.5, 1.5], "classification"),
        (range(10), "classification"),
        ([f"{n:03}" for n in range(20)], "classification"),
        (range(11), None),
        (range(50), None),
        (range(51), "regression"),
        ([0.5, 1, 2], "regression"),
    ],
)
def test_the_task_follows_the_target(values, task):
    assert inspect(csv_of(x=X, y=cycle(values)), target="y").task == task


def test_a_doubtful_task_is_asked_for():
    text = csv_of(x=X, y=cycle(range(20)))
    with pytest.raises(InputError, match="--task classification or --task regression"):
        read(text)
    assert read(text, task="classification").dataset.schema.classes == tuple(map(str, range(20)))
    assert read(text, task="regression").dataset.targets[19, 0] == 19


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["yes", "no"], ("no", "yes")),
        (["TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["007", "010", "7"], ("007", "7", "010")),
        (["None", "Mild", "NA", "?"], ("Mild", "None")),
        (["None", "1", "2"], ("1", "2", "None")),
        (["10", "-1", "+2", "."], ("-1", "+2", "10")),
        (["1", "1.0", "2.0"], ("1", "2.0")),
        (["+", "-"], ("+", "-")),
    ],
)
def test_labels_stay_as_typed(labels, classes):
    assert read(csv_of(x=X, y=cycle(labels))).dataset.schema.classes == classes


def test_a_class_called_na_can_be_had():
    assert read(csv_of(x=X, y=cycle(["NA", "EU"])), category="y").dataset.rows == ROWS


def test_rows_without_a_target_are_counted_and_dropped():
    table = read(csv_of(x=[1, "junk", 3, 4, 5], y=[0.5, "", "inf", 1.5, 2.5]))
    assert table.dataset.features.ravel().tolist() == [1, 4, 5]
    assert (table.inspection.rows, table.inspection.dropped_rows) == (3, 2)


def test_several_targets_are_regression():
    dataset = read(csv_of(x=[1, 2], z=[0, 1], y=[3, 4]), target=["y", "2"]).dataset
    assert (dataset.schema.task, dataset.targets.tolist()) == ("regression", [[3, 0], [4, 1]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "weigth"}, "Did you mean 'weight'"),
        ({"target": "9"}, "from 1 to 3"),
        ({"target": ()}, "--target. The columns are 'weight', 'day', 'y'"),
        ({"target": "day"}, "holds dates"),
        ({"task": "regression"}, "Regression needs numbers"),
        ({"ignore": "y"}, "both --target and --ignore"),
        ({"ignore": ["weight", "day"]}, "No column is left"),
        ({"weight": "weight"}, "negative in row 3"),
        ({"weight": "day"}, "--weight needs numbers"),
        ({"order": "day"}, "'day' has none in row 4"),
    ],
)
def test_mistakes_in_the_options(options, message):
    with pytest.raises(InputError, match=message):
        read(csv_of(weight=[1, -2, 3], day=["2024-01-05", "2024-01-09", ""]), **options)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("", range(ROWS), "row number"),
        ("X", range(1, ROWS + 1), "row number"),
        ("Unnamed: 0", SCATTERED, "identifier"),
        ("", SCATTERED, "identifier"),
        ("PassengerId", SCATTERED, "identifier"),
        ("Sample code number", SCATTERED, "identifier"),
        ("patient_id", [*SCATTERED[1:], "A7"], "identifier"),
        ("code", [f"S{n}" for n in SCATTERED], "identifier"),
        ("remark", [f"the patient said that {n} hurt" for n in SCATTERED], "free text"),
        ("site", ["A"] * ROWS, "constant"),
        ("spare", ["NA"] * ROWS, "empty"),
    ],
)
def test_columns_that_are_left_out(name, cells, reason):
    text = csv_of(**{name: cells}, x=X)
    first = inspect(text, target="y").columns[0]
    assert (first.role, first.reason) == ("ignored", reason)
    kept = inspect(text, target="y", keep="1").columns[0]
    assert (kept.role == "feature") == (reason not in ("constant", "empty"))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("income", SCATTERED),
        ("income", sorted(SCATTERED)),
        ("year", range(1950, 1950 + ROWS)),
        ("dose", range(1, ROWS + 1)),
        ("lipid", SCATTERED),
        ("body mass index", SCATTERED),
        ("index", [n / 7 for n in SCATTERED]),
        ("store_id", cycle([3, 5, 8])),
        ("patient_age", cycle(range(30, 50))),
        ("patient", cycle([0, 1])),
        ("ticked", cycle(["x", ""])),
    ],
)
def test_real_features_are_kept(name, cells):
    assert report(inspect(csv_of(**{name: cells}, x=X), target="y"), name).role == "feature"


def test_a_count_that_is_the_only_column_is_a_feature():
    assert read(csv_of(n=range(ROWS))).dataset.schema.inputs == ("n",)


def test_without_a_header_only_long_serial_numbers_are_identifiers():
    def first_role(**columns):
        return inspect(csv_of(**columns).split("\n", 1)[1], target="3").columns[0].role

    assert first_role(a=SCATTERED, b=X) == "ignored"
    assert first_role(a=SCATTERED, b=SCATTERED[::-1]) == "feature"


@pytest.mark.parametrize("name", ["subject#", "Patient ID", "participantId", "USUBJID"])
def test_a_repeating_subject_is_the_group(name):
    text = csv_of(**{name: cycle([f"P{n}" for n in range(6)])}, x=X)
    table = read(text)
    assert table.dataset.groups.tolist() == cycle(range(6))
    assert table.dataset.schema.inputs == ("x",)
    assert any("--group none" in note for note in table.inspection.notes)
    assert read(text, group="none").dataset.groups is None


def test_group_order_and_weight_are_not_features():
    days = ["2024-01-05", "2024-01-03", "2024-01-09", "2024-01-09"]
    text = csv_of(ward=["a", "", "a", ""], day=days, w=[1, 0, 2.5, 1], x=measurements(4))
    dataset = read(text, group="ward", order="day", weight="w").dataset
    assert dataset.schema.inputs == ("x",)
    assert dataset.groups.tolist() == [0, 1, 0, 2]
    assert (np.diff(dataset.order) / 86400).tolist() == [-2, 6, 0]
    assert dataset.weights.tolist() == [1, 0, 2.5, 1]
    assert read(text, order="day", keep="day").dataset.schema.inputs == ("ward", "day", "w", "x")


def test_an_inspection_needs_no_target():
    inspection = inspect("x;city\n1,5;Bern\n;Genf\n2,5;Bern\n")
    assert (inspection.rows, inspection.task) == (3, None)
    assert (inspection.form.separator, inspection.form.decimal) == (";", ",")
    assert inspection.model_dump(mode="json")["columns"][0] == {
        "name": "x",
        "kind": "number",
        "role": "feature",
        "missing": 1,
        "distinct": 2,
        "reason": "",
        "examples": ["1.5", "2.5"],
    }

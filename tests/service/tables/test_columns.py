"""Numbers, dates and categories, from the text of their cells."""

import numpy as np
import pytest

from layersweep import tables
from layersweep_engine.errors import InputError
from tests.service.tables.support import column, csv_of, inspect, measurements, read, report, upload


def tabbed(cells):
    return "x\ty\n" + "".join(f"{cell}\t{row % 2}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "1.500", "0,25"], [1234.5, 1500, 0.25]),
        (["1\xa0234,5", "7", "0,5"], [1234.5, 7, 0.5]),
        (["1'234.5", "7", "0.5"], [1234.5, 7, 0.5]),
        (["1.250", "2.500", "7"], [1.25, 2.5, 7]),
        (["$1,200.50", "-$3", "($4.00)"], [1200.5, -3, -4]),
        (["12%", "7.5 %", "5.0-"], [12, 7.5, -5]),
        ([f"{n}.5 kg" for n in range(12)], [n + 0.5 for n in range(12)]),
        (["1", "None", "-", "inf", "2"], [1, np.nan, np.nan, np.nan, 2]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    np.testing.assert_array_equal(column(read(tabbed(cells)), "x"), values)


def test_a_comma_that_has_two_readings_needs_a_clue():
    text = tabbed(["1,250", "2,500", "3,750"])
    with pytest.raises(InputError, match=r"'1,250'.*--decimal"):
        read(text)
    assert column(read(text, decimal=","), "x") == [1.25, 2.5, 3.75]
    assert column(read(text, decimal="."), "x") == [1250, 2500, 3750]
    assert column(read("x;z;y\n1,250;0,5;a\n2,500;1,5;b\n"), "x") == [1.25, 2.5]
    in_commas = read('x,y\n"1,250",a\n900,b\n')
    assert column(in_commas, "x") == [1250, 900]
    assert any("thousands" in note for note in in_commas.inspection.notes)


@pytest.mark.parametrize("cells", [measurements(30), [0, 1] * 15, [1.5, 2.5, 3.5, 4.5]])
@pytest.mark.parametrize("position", [0, 2])
def test_one_stray_cell_is_named_and_each_remedy_works(cells, position):
    text = csv_of(x=[*cells[:position], "oops", *cells[position:]], z=measurements(len(cells) + 1))
    with pytest.raises(InputError, match=f"'x' holds numbers, but row {position + 2} has 'oops'"):
        read(text)
    assert np.isnan(column(read(text, missing="oops"), "x")[position])
    assert np.isnan(column(read(text, number="x"), "x")[position])
    assert "oops" in read(text, category="x").dataset.schema.features[0].levels
    assert read(text, ignore="x").dataset.schema.inputs == ("z",)


def test_values_below_a_detection_limit_are_not_taken_for_categories():
    with pytest.raises(InputError, match=r"'<0\.1'"):
        read(csv_of(x=[*measurements(30), *(f"<0.{n}" for n in range(1, 9))]))


def test_codes_that_mix_digits_and_words_are_categories_and_it_is_said():
    table = read(csv_of(children=["0", "1", "2", "3+"] * 10))
    assert table.dataset.schema.features[0].levels == ("0", "1", "2", "3+")
    assert any("'3+' in row 5" in note for note in table.inspection.notes)


def test_spellings_of_one_word_are_one_category_and_it_is_said():
    text = csv_of(sex=["Male", "female", "Male", "male.", "MALE", "female"])
    table = read(text)
    assert table.dataset.schema.features[0].levels == ("Male", "female")
    assert column(table, "sex") == [0, 1, 0, 0, 0, 1]
    assert any("count as one category" in note for note in table.inspection.notes)
    assert tables.read_features(upload(text), table.dataset.schema)[3, 0] == 0
    assert len(read(text, category="sex").dataset.schema.features[0].levels) == 4


def test_codes_that_differ_in_case_are_kept_apart_and_it_is_said():
    table = read(csv_of(gene=["AA", "Aa", "b"] * 2))
    assert table.dataset.schema.features[0].levels == ("AA", "Aa", "b")
    assert any("'Aa', 'AA' differ only in case" in note for note in table.inspection.notes)


@pytest.mark.parametrize("codes", [[], ["A", "a"]])
def test_width_and_a_numbers_spelling_never_part_a_category(codes):
    table = read(csv_of(x=["up", "up", "\uff55\uff50", "up.", "1", "1", "1.0", *codes] * 2))
    assert set(table.dataset.schema.features[0].levels) == {"up", "1", *codes}
    assert any("only in case" in note for note in table.inspection.notes) == bool(codes)


def test_a_marker_of_the_users_matches_by_value():
    text = "x;y\n1,5;1,5\n-200,0;2,5\n2,5;-200\n3,5;4,5\n"
    table = read(text, missing=-200)
    np.testing.assert_array_equal(column(table, "x"), [1.5, np.nan, 3.5])
    assert table.inspection.dropped_rows == 1
    assert any("--missing -200" in note for note in read(text).inspection.notes)


def test_infinite_values_are_counted():
    notes = read(csv_of(x=[1, "-Inf", "1e999", 2])).inspection.notes
    assert "'x' has 2 infinite values, read as missing." in notes


@pytest.mark.parametrize(("origin", "step"), [(1.7e12, 1), (0, 1e200), (0, 1e-60), (5, 1e-9)])
def test_float32_keeps_the_differences_of_any_numbers(origin, step):
    values = column(read(csv_of(x=[origin + step * n for n in (1, 3, 2, 5)])), "x")
    steps = np.diff(values)
    np.testing.assert_allclose(steps / steps[0], [1, -0.5, 1.5], rtol=1e-4)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-02", "2024-01-31", "2024-03-01"],
        ["2024/1/2", "2024/1/31", "2024/3/1"],
        ["02/01/2024", "31/01/2024", "01/03/2024"],
        ["1/2/24", "1/31/24", "3/1/24"],
        ["02.01.2024", "31.01.2024", "01.03.2024"],
        ["2 Jan 2024", "31 January 2024", "1 Mar 2024"],
        ["Jan 2 2024", "Jan 31 2024", "March 1 2024"],
        ["02JAN2024", "31JAN2024", "01MAR2024"],
        ["2024-01-02T01:00:00+01:00", "2024-01-30T19:00:00.000-0500", "2024-03-01T00:00:00Z"],
        ["1/2/2024 12:00 AM", "1/31/2024 0:00", "3/1/2024"],
    ],
)
def test_dates_in_any_usual_form(cells):
    table = read(csv_of(day=cells))
    assert column(table, "day") == [0, 29, 59]
    assert report(table.inspection, "day").examples[0] == "2024-01-02"


@pytest.mark.parametrize(
    "cells", [["06:00", "18:00"], ["6.00.00", "18.00.00"], ["6:00 AM", "6:00 PM"]]
)
def test_a_time_of_day_goes_round_the_clock(cells):
    features = read(csv_of(time=cells)).dataset.features
    np.testing.assert_allclose(features, [[0, 0, 1], [0.5, 0, -1]], atol=1e-6)


def test_dates_gain_the_cycles_that_they_cover():
    days = np.datetime64("2023-01-01") + np.arange(0, 800, 3)
    dataset = read(csv_of(day=days)).dataset
    assert [round(each.unit / 86400) for each in dataset.schema.features] == [1, 7, 7, 365, 365]
    np.testing.assert_allclose(dataset.features[0, 1:3], dataset.features[7, 1:3], atol=1e-6)


def test_a_date_that_has_two_readings_needs_the_order():
    text = csv_of(day=["01/02/2024", "01/03/2024"])
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-order"):
        read(text)
    assert column(read(text, date_order="day-first"), "day") == [0, 29]
    assert column(read(text, date_order="month-first"), "day") == [0, 1]


@pytest.mark.parametrize("cells", [[20240102, 20240131, 20240301], [45293, 45322, 45352]])
def test_numbers_are_dates_in_a_column_that_is_named_so(cells):
    text = csv_of(visit_date=cells, update=cells)
    table = read(text)
    assert report(table.inspection, "visit_date").examples[0] == "2024-01-02"
    assert report(table.inspection, "update").kind == "number"
    assert tables.read_features(upload(text), table.dataset.schema)[:, 0].tolist() == [0, 29, 59]
    assert report(inspect(text, number="visit_date"), "visit_date").kind == "number"


def test_an_impossible_date_is_named():
    with pytest.raises(InputError, match="row 4 has '2024-02-31'"):
        read(csv_of(day=["2024-01-05", "2024-01-06", "2024-02-31", "2024-01-09"]))


@pytest.mark.parametrize(
    "cells", [["10-19", "20-29"], ["may", "oct"], ["A11", "A12"], ["1:2", "1:4"]]
)
def test_what_resembles_a_date_or_a_number_stays_a_category(cells):
    assert report(inspect(csv_of(x=cells * 3)), "x").kind == "category"


def test_full_width_digits_are_digits():
    table = read(
        csv_of(x=["１２", "－３．５", "7"], day=["２０２４/０１/０２", "2024/1/3", "2024/1/5"])
    )
    assert (column(table, "x"), column(table, "day")) == ([12, -3.5, 7], [0, 1, 3])


def test_equal_numbers_are_one_label():
    labels = ["1.0000000e+00", "-1.0000000e+00", "+1", "１", "0.50", ".5", "-0", "0"]
    dataset = read(csv_of(x=measurements(8), y=labels), task="classification").dataset
    assert dataset.labels.tolist() == [3, 0, 3, 3, 2, 2, 1, 1]
    test = tables.read_test(upload("x,y\n1,-1\n2,1.00\n3,5e-1\n"), dataset.schema)
    assert test.labels.tolist() == [0, 3, 2]
    mixed = read(csv_of(x=["1", "1.0", "2", "3+", "3+", "many"] * 3)).dataset.schema
    assert len(mixed.features[0].levels) == 4


def test_times_past_a_day_are_durations():
    cells = [f"{hours}:30" for hours in range(0, 48, 2)]
    table = read(csv_of(elapsed=cells, y=cells[::-1]), task="regression", order="none")
    assert column(table, "elapsed") == [3600 * hours + 1800 for hours in range(0, 48, 2)]
    test = tables.read_test(upload("elapsed,y\n01:00:30,0:01\n"), table.dataset.schema)
    assert (test.features.tolist(), test.targets.tolist()) == ([[3630]], [[60]])


def test_a_label_called_na_is_never_dropped_in_silence():
    text = csv_of(x=measurements(9), y=["EU", "NA", "AS"] * 3)
    with pytest.raises(InputError, match=r"'NA' in 3 rows.*--category y.*--missing NA"):
        read(text)
    assert read(text, missing="NA").dataset.schema.classes == ("AS", "EU")
    notes = read(text.replace("EU", "Europe")).inspection.notes
    assert any("'NA' in 3 rows of 'y' is read as missing" in note for note in notes)


@pytest.mark.parametrize("marker", [-999, -9900, -9999.9])
def test_a_run_of_nines_far_below_the_rest_is_missing_however_common(marker):
    text = csv_of(x=measurements(30), y=[marker] * 10 + measurements(20))
    assert read(text).dataset.targets.ravel().tolist() == measurements(20)
    assert read(text, keep_extremes=True).dataset.rows == 30


def test_one_hot_targets_are_classes():
    text = csv_of(x=measurements(6), cat=[1, 0, 0] * 2, dog=[0, 1, 0] * 2, y=[0, 0, 1] * 2)
    targets = ["cat", "dog", "y"]
    dataset = read(text, target=targets).dataset
    assert (list(dataset.schema.classes), dataset.labels.tolist()) == (targets, [0, 1, 2] * 2)
    assert read(text, target=targets, task="regression").dataset.targets.shape == (6, 3)
    assert read(text, target=targets[:2]).dataset.schema.task == "regression"
    with pytest.raises(InputError, match="must be 1 and the others 0"):
        tables.read_test(upload("x,cat,dog,y\n1,1,1,0\n"), dataset.schema)

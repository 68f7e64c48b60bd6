"""Rows that do not fit their columns are not trained on, and no row of data is taken for one."""

import numpy as np
import pytest

from layersweep.tables.formats import delimited
from layersweep_engine.errors import InputError
from tests.service.tables.support import inspect, read
from tests.service.tables.writers import workbook

X = np.random.default_rng(0).uniform(0.1, 1, (40, 3)).round(2)
KINDS = ["up", "down"] * 20
LINES = [f"{a},{b},{c},{kind}\n" for (a, b, c), kind in zip(X, KINDS, strict=True)]
HEADER, ROWS, FIRST, SECOND = "a,b,c,y\n", "".join(LINES), "".join(LINES[:20]), "".join(LINES[20:])
LABEL_FIRST = "".join(f"{kind},{a},{b},{c}\n" for (a, b, c), kind in zip(X, KINDS, strict=True))
NAMED = "".join(f"s{number},{line}" for number, line in enumerate(LINES))


def totals(rows, label=""):
    return ",".join(f"{each:.2f}" for each in rows.sum(axis=0)) + f",{label}\n"


FILES = {
    "types and roles": HEADER + "c,c,c,d\n,,,class\n" + ROWS,
    "long types": HEADER + "continuous,continuous,continuous,discrete\n" + ROWS,
    "descriptions and units": HEADER + "Length,Width,Depth,Kind\nmm,mm,mm,\n" + ROWS,
    "numbered headings": "y,1,2,3\n" + LABEL_FIRST,
    "wavelengths": "y,400,450,520\n" + LABEL_FIRST,
    "a second axis": "id,25000,22222,19230,y\nnm,400,450,520,\n" + NAMED,
    "unlabelled totals": HEADER + ROWS + totals(X),
    "totals set apart": HEADER + ROWS + f",,,\n,,{X[:, 2].sum():.2f},\n",
    "totals in another language": HEADER + ROWS + totals(X, "Итого"),
    "a total below a subtotal": f"{HEADER}{ROWS}Subtotal,1,1,\n\nTotal,1,1,\n",
    "statistics": "id," + HEADER + NAMED + "Mean,0.5,0.5,0.5,\nSD,0.2,0.2,0.2,\n",
    "a legend": HEADER + ROWS + "\na: length (0 = none, 1 = all)\nb: width\n\nThe Lab, 2020-2024\n",
    "a remark below names": "id," + HEADER + NAMED + "# end of the export\n",
    "a long legend": HEADER + ROWS + "\ny: one of up, down, left, right, or flat\n",
    "a legend among spaces": (HEADER + ROWS).replace(",", " ")
    + "\nAs measured\nby the lab in early May\n",
    "two blocks": f"North,,,\n{HEADER}{FIRST},,,\nSouth,,,\n{HEADER}{SECOND}",
    "a title alone between blocks": f"{HEADER}{FIRST}Run 2,,,\n{SECOND}",
    "two blocks with units": f"{HEADER}mm,mm,mm,\n{FIRST}Run 2\n{HEADER}mm,mm,mm,\n{SECOND}",
    "two blocks with totals": f"{HEADER}{FIRST}{totals(X[:20])}\n{SECOND}{totals(X[20:])}",
}


@pytest.mark.parametrize("form", ["text", "blocks", "excel"])
@pytest.mark.parametrize("name", FILES)
def test_only_the_data_are_read(name, form, monkeypatch):
    content = FILES[name]
    if form == "blocks":
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    elif form == "excel" and "spaces" not in name and "long legend" not in name:
        content = workbook(data=[line.split(",") for line in content.splitlines()])
    table = read(content)
    np.testing.assert_array_equal(table.dataset.features, np.float32(X))
    assert (table.dataset.schema.classes, table.inspection.dropped_rows) == (("down", "up"), 0)


@pytest.mark.parametrize(("rows", "target"), [(LABEL_FIRST, "1"), (ROWS, "4")])
def test_a_label_column_without_a_heading(rows, target):
    dataset = read("a,b,c\n" + rows, target=target).dataset
    assert dataset.schema.inputs == ("a", "b", "c")
    np.testing.assert_array_equal(dataset.features, np.float32(X))


def test_headings_that_are_numbers_in_no_order_between_words():
    text = "gene,39,call,17,call\n" + "".join(f"g{n},{n * 7},A,{50 - n},P\n" for n in range(30))
    assert [each.name for each in inspect(text).columns] == ["gene", "39", "call", "17", "call_2"]


@pytest.mark.parametrize(
    "row", ["0,0,0,up", "1,2,3,up", "900,800,700,down", "0.5,,,", ",,,up", "0.5,0.5,0.5,rare"]
)
@pytest.mark.parametrize("header", [HEADER, ""])
def test_an_unusual_row_of_data_is_kept_at_either_end(row, header):
    for text in f"{header}{row}\n{ROWS}", f"{header}{ROWS}{row}\n", f"{header}{ROWS}\n{row}\n":
        assert inspect(text).rows == 41


def test_a_first_row_that_happens_to_count_is_data():
    assert inspect(f"id,{HEADER}Ann,1,2,3,\n{NAMED}").rows == 41


@pytest.mark.parametrize("name", ["Max", "SD", "Min"])
def test_a_name_like_a_statistics_is_data(name):
    assert inspect(f"id,{HEADER}{NAMED}{name},0.5,,0.5,up\n").rows == 41


def test_a_row_of_data_with_a_stray_separator_is_no_remark():
    with pytest.raises(InputError, match="Row 42 has 6 cells"):
        read(f"id,{HEADER}{NAMED}Smith, John,0.5,0.5,0.5,new\n")


PEOPLE = "Ann,0.5,up\nBo Ek,0.25,down\nCy,0.75,up\nDi Fox,1.5,down\n"


@pytest.mark.parametrize("row", ["Eva Lee,,", "Eva,,", ",,flat", '"Lee, E. (2)",,'])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_row_with_one_word_in_a_column_of_text_is_data(row, place):
    lines = PEOPLE.splitlines()
    lines.insert(place, row)
    assert inspect("name,a,y\n" + "\n".join(lines)).rows == 5


def test_a_block_of_two_equal_rows_has_no_total():
    block = "".join(f"{a},{b}\n" for a, b, _ in X)
    total = "{:.2f},{:.2f}\n".format(*X.sum(axis=0))
    assert inspect(f"a,b\n{block}{total}\n0.5,0.25\n0.5,0.25\n").rows == 42


def test_one_word_among_numbers_in_the_midst_of_the_data_is_refused():
    with pytest.raises(InputError, match="row 22 has 'pending'"):
        inspect(f"{HEADER}{FIRST}pending,,,\n{SECOND}")

"""ARFF, Excel and Parquet, and the limits on every format."""

import datetime
import gzip
import io

import numpy as np
import polars as pl
import pytest

from layersweep import tables
from layersweep.tables import limits
from layersweep_engine.errors import InputError
from tests.service.tables.support import column, csv_of, measurements, read, report, upload
from tests.service.tables.writers import workbook

ARFF = """% A comment, with commas
$ and a comment that lost its sign
@RELATION trial
@attribute 'blood pressure' real
@attribute ward {1, 2, 3}
@attribute "home" {'St. John\\'s', 'a, b'}
@attribute y {0,1}
@data
1.5, 1, 'St. John\\'s', 0
% It's another comment
?,3,'a, b',1
2.5,?,'a, b',0
"""


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def test_arff_declares_its_names_and_categories():
    table = read(ARFF)
    features = table.dataset.schema.features
    assert [each.column for each in features] == ["blood pressure", "ward", "home"]
    assert [each.levels for each in features] == [(), ("1", "3"), ("St. John's", "a, b")]
    expected = [[1.5, 0, 0], [np.nan, 1, 1], [2.5, np.nan, 1]]
    np.testing.assert_array_equal(table.dataset.features, expected)


def test_sparse_arff_is_refused():
    with pytest.raises(InputError, match="Sparse"):
        read("@relation a\n@attribute x real\n@attribute y real\n@data\n{0 1, 1 2}\n")


def test_a_workbook_keeps_digits_labels_and_dates():
    start = datetime.datetime(2024, 1, 1, 12)
    rows = [
        [1.234567e-11 * (n % 5), start + datetime.timedelta(n), ["007", "1"][n % 2]]
        for n in range(25)
    ]
    table = read(workbook(cover=[["About"]], data=[[], ["Trial"], [], ["x", "day", "y"], *rows]))
    assert (table.inspection.form.sheet, table.inspection.form.header) == ("data", 4)
    assert table.dataset.schema.classes == ("1", "007")
    assert column(table, "x")[1] == np.float32(1.234567e-11)
    assert column(table, "day") == list(range(25))


def test_a_sheet_is_picked_by_name_or_position():
    content = workbook(a=[["x", "y"], [1, 2], [3, 4]], b=[["x", "y"], [5, 6], [7, 8]])
    assert column(read(content), "x") == [1, 3]
    assert column(read(content, sheet="B"), "x") == column(read(content, sheet=2), "x") == [5, 7]
    with pytest.raises(InputError, match=r"no sheet 'c'. Choose from 'a', 'b'"):
        read(content, sheet="c")


def test_a_stray_cell_in_a_workbook_has_the_sheets_row_number():
    with pytest.raises(InputError, match="row 5 has 'x'"):
        read(workbook(a=[[], ["a", "y"], [1, 2], [3, 4], ["x", 2], [5, 4], [6, 2]]))


def test_parquet_keeps_its_types():
    frame = pl.DataFrame(
        {
            "price": pl.Series(["1.5", "2.5", None]).cast(pl.Decimal(5, 2)),
            "ward": pl.Series(["1", "2", "1"], dtype=pl.Categorical),
            "day": [datetime.date(2024, 1, day) for day in (1, 2, 4)],
            "y": [True, False, True],
        }
    )
    table = read(parquet(frame))
    np.testing.assert_array_equal(
        table.dataset.features, [[1.5, 0, 0], [2.5, 1, 1], [np.nan, 0, 3]]
    )
    assert report(table.inspection, "ward").kind == "category"
    assert tables.class_labels(table.dataset.schema).tolist() == [False, True]


@pytest.mark.parametrize(
    "content",
    [workbook(a=[["x", "y"], [1, 2]]), parquet(pl.DataFrame({"y": [1]})), b"\xd0\xcf\x11\xe0" * 99],
    ids=["xlsx", "parquet", "xls"],
)
def test_a_file_that_is_cut_short_says_so(content):
    with pytest.raises(InputError, match="damaged"):
        read(content[:-40])


@pytest.mark.parametrize(
    ("limit", "words"),
    [("MAX_ROWS", "rows"), ("MAX_CELLS", "cells"), ("MAX_COLUMNS", "columns")],
)
@pytest.mark.parametrize("form", ["text", "gzip", "parquet", "frame"])
def test_limits_hold_for_every_source(monkeypatch, limit, words, form):
    frame = pl.DataFrame({name: measurements(20) for name in "abcdefghijky"})
    text = frame.write_csv().encode()
    sources = {"text": text, "gzip": gzip.compress(text), "parquet": parquet(frame), "frame": frame}
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(InputError, match=f"more than 10 {words}"):
        read(sources[form])


def test_a_huge_gzip_is_refused_from_its_beginning():
    file = io.BytesIO(gzip.compress(b"1,2\n" * 1_000_000) * 1000)
    with pytest.raises(InputError, match="20,000,000 rows"):
        read(tables.NamedFile("huge.gz", file), target="2")
    assert file.tell() < len(file.getvalue()) / 10


def test_an_endless_line_is_refused():
    with pytest.raises(InputError, match="characters in one line"):
        read(gzip.compress(b"1," * 500_000) * 20)


def test_one_far_off_cell_in_a_workbook_is_refused():
    with pytest.raises(InputError, match="cells in a sheet"):
        read(workbook(a={0: ["x", "y"], 1_000_000: [None] * 16_000 + [1]}))


def test_a_workbook_is_refused_by_its_unpacked_size(monkeypatch):
    content = workbook(a=[[1, 2]] * 500)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", len(content))
    with pytest.raises(InputError, match="unpacked workbook"):
        read(content)


def test_a_local_file_to_predict_may_pass_the_limits(monkeypatch, tmp_path):
    text = csv_of(x=measurements(20))
    schema = read(text).dataset.schema
    (tmp_path / "new.csv").write_text(text)
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    assert len(tables.read_features(tmp_path / "new.csv", schema)) == 20
    with pytest.raises(InputError, match="limit"):
        tables.read_features(upload(text), schema)


def test_the_sheet_that_has_the_target_is_read():
    codebook = [["name", "meaning"], *([name, "text"] for name in [*"abcdefghijklmnopqrstuvwxy"])]
    content = workbook(codebook=codebook, data=[["x", "y"], [5, 6], [7, 8]])
    assert read(content).inspection.form.sheet == "data"

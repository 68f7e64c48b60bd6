"""A file as people save it gives the same table as a clean one."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest

from layersweep import tables
from layersweep.tables.formats import delimited
from layersweep.tables.predicting.new_rows import stream_rows
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions
from tests.service.tables.support import column, csv_of, inspect, measurements, read, upload

HEADER = "size,city,dose,y\n"
ROWS = "1.5,Zürich,10,yes\n-2.25,Köln,,no\n3.5,Zürich,30,no\n4.75,Köln,10,yes\n0.5,Köln,20,no\n"
CLEAN = HEADER + ROWS
FEATURES = [[1.5, 1, 10], [-2.25, 0, np.nan], [3.5, 1, 30], [4.75, 0, 10], [0.5, 0, 20]]


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "aligned with spaces": each_line(
        lambda line: " " + line.replace(",,", ",?,").replace(",", "   ")
    ),
    "doubled tabs": CLEAN.replace(",,", ",NA,").replace(",", "\t").replace("3.5\t", "3.5\t\t"),
    "all quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces before quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separator": each_line(lambda line: line + ","),
    "trailing separator in the header": HEADER.replace("\n", ",\n") + ROWS,
    "trailing separator in the rows": HEADER + each_line(lambda line: line + ",", ROWS),
    "empty first column": each_line(lambda line: "," + line),
    "empty rows": "\n" + CLEAN.replace("no\n", "no\n\n,,,\n  \n"),
    "title": "Trial of 2024, first wave\n\n" + CLEAN,
    "padded title": "Trial,,,\n,,,\n" + CLEAN,
    "details": "Instrument,A7,serial\nRuns,5,12\n" + CLEAN,
    "comments": "# made by a, b, c, d\n# on Monday\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "two-row header": "Place,Where,Treatment,\n" + CLEAN,
    "units row of dashes": HEADER + "-,,–,\n" + ROWS,
    "units row": HEADER + "mm,,mg/m3,\n" + ROWS,
    "rule below the header": HEADER + "---,---,---,---\n" + ROWS,
    "joined files": CLEAN.replace("3.5", HEADER + "3.5"),
    "names in single quotes": "'size','city','dose','y'\n" + ROWS,
    "totals": CLEAN + "Total,,70,\n",
    "remark below": CLEAN + "\nSource: the clinic\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "other letter case": HEADER.upper() + ROWS,
    "minus sign": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("1.5", "1.5e+000"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 5),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(table=CLEAN),
    **{
        f"{gap} for missing": CLEAN.replace(",,", f",{gap},") for gap in ("?", "NA", ".", "#DIV/0!")
    },
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_table(content):
    dataset = read(content).dataset
    np.testing.assert_array_equal(dataset.features, FEATURES)
    assert dataset.schema.features[1].levels == ("Köln", "Zürich")
    assert [dataset.schema.classes[i] for i in dataset.labels] == ["yes", "no", "no", "yes", "no"]
    new_rows = tables.read_features(upload(content), read(CLEAN).dataset.schema)
    np.testing.assert_array_equal(new_rows, FEATURES)


@pytest.mark.parametrize("text", [ROWS, ROWS.replace(",", ";").replace(".", ","), "Trial\n" + ROWS])
def test_a_file_without_a_header_keeps_its_first_row(text):
    table = read(text, target="4")
    np.testing.assert_array_equal(table.dataset.features, FEATURES)
    assert table.inspection.form.header == 0
    assert not table.dataset.schema.named


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("low,big,a\nlow,small,b\nhigh,big,a\n", ["column_1", "column_2", "column_3"]),
        ("price,size,y\nlow,small,b\nhigh,big,a\n", ["price", "size", "y"]),
        ("0,1,2\n0.5,0.25,7\n1.5,0.75,3\n", ["0", "1", "2"]),
        ("land,2019,2020\nPeru,5,7\nChad,1,9\nPeru,3,3\n", ["land", "2019", "2020"]),
        ("400,410,y\n0.5,0.25,7\n1.5,0.75,3\n", ["400", "410", "y"]),
        ('"a" "y"\n"r1" 0.5 7\n"r2" 1.5 3\n', ["column_1", "a", "y"]),
        ("# a y\n0.5 7\n1.5 3\n", ["a", "y"]),
        ("# of rooms,y\n3,7\n4,3\n", ["# of rooms", "y"]),
        ("a,a,a_2\n1,5,3\n4,2,6\n", ["a", "a_3", "a_2"]),
        ('"Weight\n(kg)",y\n1,5\n4,2\n', ["Weight (kg)", "y"]),
    ],
)
def test_names(text, names):
    assert [each.name for each in inspect(text).columns] == names


def test_options_overrule_what_is_found():
    table = read("x\n1:2\n7:5\n4:9\n", target="2", header=2, separator=":", task="regression")
    assert table.dataset.targets.ravel().tolist() == [5, 9]
    russian = read("город,y\nОмск,1\nУфа,2\n".encode("cp1251"), encoding="cp1251")
    assert russian.dataset.schema.features[0].levels == ("Омск", "Уфа")


@pytest.mark.parametrize(("header", "message"), [(1, "that row is empty"), (99, "the file has")])
def test_a_header_that_is_not_there(header, message):
    with pytest.raises(InputError, match=message):
        read("\n" + CLEAN, header=header)


def test_quotes_inside_text_are_kept():
    text = 'part,y\n5" pipe,a\n"x, ""y""\nz",b\n6" pipe,a\n5" pipe,b\n'
    assert read(text).dataset.schema.features[0].levels == ('5" pipe', '6" pipe', 'x, "y"\nz')


def test_a_last_row_that_is_graded_average_is_data():
    assert read("grade,x,y\nGood,1,2.5\nPoor,2,3.5\nAverage,3,1.5\n").dataset.rows == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (CLEAN + "1,Bern,5,no,extra\n" + ROWS, "Row 7 has 5 cells"),
        (CLEAN + '1,"Bern,5,no\n' + ROWS, "Row 7 has a quote that is never closed"),
        ("a b y\n1 2 3\n4 5\n6 7 8\n2 2 2\n", "Row 3 has 2 cells"),
        ("a,b,y\n1,9,3,4,2\n5,2,7,8,1\n", "header names 3 columns"),
        ("<html><table></table></html>", "not a table"),
        (bytes(range(256)) * 4, "not a table"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged"),
        (zipped(a=CLEAN, b=CLEAN), "zip archive of 'a', 'b'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_says_why(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_wrong_encoding_or_path_says_why(tmp_path):
    with pytest.raises(InputError, match="--encoding"):
        read(CLEAN.encode("cp1252"), encoding="utf-8")
    with pytest.raises(InputError, match="is not known"):
        read(CLEAN, encoding="rot13")
    with pytest.raises(InputError, match=r"nothing\.csv.*no such file"):
        read(tmp_path / "nothing.csv")


def test_an_uploaded_file_is_left_open():
    file = io.BytesIO(CLEAN.encode())
    read(tables.NamedFile("table.csv", file))
    assert not file.closed


class TestSeveralBlocks:
    @pytest.fixture(autouse=True)
    def small_blocks(self, monkeypatch):
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 400)

    def test_the_table_is_the_same(self, monkeypatch):
        text = csv_of(
            x=measurements(200),
            late=[""] * 150 + measurements(50),
            growing=[0.25, 1.5] * 75 + [1e200, 3e200] * 25,
            stamp=[1.7e9 + row % 9 for row in range(200)],
            note=['"a\nb"', "007", "c", "d"] * 50,
            y=[0.1 * row + 1e9 for row in range(200)],
        )
        in_blocks = read(text + "Total,,,,,1\n").dataset
        monkeypatch.undo()
        assert in_blocks.to_bytes() == read(text).dataset.to_bytes()
        assert in_blocks.targets[3, 0] == 0.1 * 3 + 1e9

    def test_a_late_stray_cell_is_named(self):
        with pytest.raises(InputError, match="row 202 has 'oops'"):
            read(csv_of(x=[*measurements(200), "oops"]))

    def test_new_rows_stream_in_order(self):
        text = csv_of(x=measurements(200))
        table = read(text)
        stream = stream_rows(upload(text), table.dataset.schema, FileOptions(), [])
        batches = [each.features for each in stream]
        assert len(batches) > 2
        assert np.concatenate(batches).ravel().tolist() == column(table, "x") == measurements(200)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Size (µm)", "crème", "château"]),
        ("cp1251", ["место", "север", "восток"]),
        ("koi8-r", ["место", "север", "восток"]),
        ("cp1250", ["płeć", "Łódź", "Kraków"]),
        ("cp1253", ["πόλη", "Αθήνα", "Πάτρα"]),
        ("cp932", ["場所", "東京", "大阪"]),
        ("gbk", ["城市", "北京", "上海"]),
        ("cp949", ["도시", "서울", "부산"]),
    ],
)
def test_the_encoding_is_found(encoding, words):
    name, *levels = words
    text = csv_of(x=measurements(300), **{name: levels * 150})
    feature = read(text.encode(encoding)).dataset.schema.features[1]
    assert (feature.column, set(feature.levels)) == (name, set(levels))

"""MATLAB, NumPy, SPSS, Stata, SAS, JSON and libsvm, and samples that lie in columns."""

import gzip
import json
import os
import pickle
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse

from layersweep import tables
from layersweep.errors import MissingExtraError
from layersweep.tables.formats import delimited
from layersweep.tables.formats import statistical as statistical_reader
from layersweep.tables.formats.apart import call_apart
from layersweep.tables.formats.damage import reporting_damage
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions
from tests.service.tables.support import column, inspect, read, report, upload
from tests.service.tables.writers import (
    WRITERS,
    as_file,
    matlab,
    matlab_hdf5,
    saved,
    sideways,
    statistical,
    workbook,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 4)).round(2)
CODES = np.arange(30) % 3
FRAME = pl.DataFrame(
    {
        "dose": [None, *X[1:, 0]],
        "site": ["north", "south"] * 15,
        "mass": X[:, 1],
        "y": np.array(["up", "down", "flat"])[CODES],
    }
)


def features(content, schema, **options):
    return tables.read_features(upload(content), schema, FileOptions(**options))


def labels(dataset):
    return tables.class_labels(dataset.schema)[dataset.labels].tolist()


def assert_is_the_frame(dataset):
    expected = read(FRAME).dataset
    order = [dataset.schema.inputs.index(name) for name in expected.schema.inputs]
    np.testing.assert_array_equal(dataset.features[:, order], expected.features)
    assert labels(dataset) == FRAME["y"].to_list()


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_the_same_table(form):
    assert_is_the_frame(read(as_file(form, FRAME)).dataset)


@pytest.mark.parametrize("form", ["parquet", "stata", "mat", "npy", "json lines"])
def test_a_packed_file_is_read_too(form):
    assert_is_the_frame(read(gzip.compress(as_file(form, FRAME))).dataset)


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_each_layout_of_json(orient):
    frame = pd.DataFrame(FRAME.to_dict(as_series=False))
    assert_is_the_frame(read(frame.to_json(orient=orient)).dataset)


def test_json_that_is_nested_or_gains_a_key_late(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    rows = [{"size": {"w": a}, "v": [b, c], "y": a > 0} for a, b, c, _ in X.tolist()]
    rows[-1]["late"] = 5
    for text in "\n".join(map(json.dumps, rows)), json.dumps({"count": 30, "results": rows}):
        dataset = read(text).dataset
        assert dataset.schema.inputs == ("size.w", "v_1", "v_2", "late")
        np.testing.assert_array_equal(dataset.features[:, :3], np.float32(X[:, :3]))
        assert dataset.schema.classes == ("false", "true")


@pytest.mark.parametrize(
    ("content", "target"),
    [
        (saved(np.save, np.column_stack([X, CODES])), "5"),
        (saved(np.save, np.asfortranarray(np.column_stack([X, CODES])).astype(">f8")), "5"),
        (saved(np.savez, y=CODES, X=X, X_test=X * 2, y_test=CODES, seed=np.array(1)), "y"),
        (saved(np.savez, images=X.reshape(30, 2, 2), y=CODES), "y"),
        (matlab(X=X, y=CODES, rate=0.1), "y"),
        (matlab(inputs=X.T, y=CODES), "y"),
        (matlab(images=X.T.reshape(2, 2, 30), y=CODES), "y"),
        (matlab(study={"X": scipy.sparse.csc_array(X), "y": CODES[:, None]}), "y"),
        (matlab_hdf5(X=X.T, y=CODES), "y"),
    ],
    ids=range(9),
)
def test_features_and_targets_are_joined_along_the_samples(content, target):
    dataset = read(content, target=target).dataset
    np.testing.assert_array_equal(dataset.features, np.float32(X))
    assert labels(dataset) == CODES.tolist()
    for new in content, saved(np.save, X), matlab(fresh=X):
        np.testing.assert_array_equal(features(new, dataset.schema), np.float32(X))


def test_matlabs_columns_of_samples_with_one_hot_targets():
    content = matlab(x=X.T, t=np.eye(3)[CODES].T)
    schema = (dataset := read(content, target="t").dataset).schema
    assert (schema.classes, dataset.labels.tolist()) == (("t_1", "t_2", "t_3"), CODES.tolist())
    assert tables.read_test(upload(content), schema).labels.tolist() == CODES.tolist()
    for rows in 1, 2, 9:
        np.testing.assert_array_equal(features(matlab(x=X[:rows].T), schema), np.float32(X[:rows]))
    with pytest.raises(InputError, match="could be the rows or the columns"):
        features(matlab(x=X[:4].T), schema)
    square = features(matlab(x=X[:4].T), schema, samples="columns")
    np.testing.assert_array_equal(square, np.float32(X[:4]))


def test_variables_are_chosen_and_named():
    content = saved(np.savez, X=X, names=np.array(list("abcd")), y=CODES, other=CODES * 2.5)
    assert read(content).dataset.schema.inputs == ("a", "b", "c", "d", "other")
    chosen = read(content, sheet="X, y")
    assert chosen.dataset.schema.inputs == ("X_1", "X_2", "X_3", "X_4")
    assert any("left out 'names', 'other'" in note for note in chosen.inspection.notes)
    with pytest.raises(InputError, match="no variable 'Z'"):
        read(content, sheet="Z")


def test_a_wider_matrix_is_not_cut_to_fit():
    schema = read(matlab(X=X, y=CODES)).dataset.schema
    with pytest.raises(InputError, match="9 columns"):
        features(matlab(X=np.hstack([X, X]), y=CODES), schema)


NAMED = FRAME.select(pl.format("s{}", pl.int_range(30)).alias("sample"), pl.all())


@pytest.mark.parametrize(
    "content",
    [
        sideways(NAMED),
        "!Series\n" + sideways(NAMED).replace(",", "\t"),
        sideways(NAMED).removeprefix("sample,").replace(",,", ",NA,").replace(",", " "),
        workbook(about=[["y"], ["is the class"]], data=[[c.name, *c] for c in NAMED]),
        saved(pl.read_csv(sideways(NAMED).encode()).write_parquet),
    ],
    ids=["csv", "titled", "as R writes it", "excel", "parquet"],
)
def test_samples_in_columns(content):
    dataset = read(content, samples="columns").dataset
    assert_is_the_frame(dataset)
    for new in content, FRAME.write_csv():
        np.testing.assert_array_equal(features(new, dataset.schema), dataset.features)


def test_an_array_with_samples_in_columns():
    dataset = read(np.vstack([X.T, CODES]), target="5", samples="columns").dataset
    np.testing.assert_array_equal(dataset.features, np.float32(X))
    np.testing.assert_array_equal(tables.read_features(X.T, dataset.schema), np.float32(X))


SURVEY = pl.DataFrame(
    {"sex": [1.0, 2.0] * 15, "mood": np.arange(30.0) % 7 + 1, "pay": X[:, 0], "y": CODES * 1.0}
)
VALUE_LABELS = {
    "sex": {1: "male", 2: "female"},
    "mood": {1: "low", 7: "high"},
    "y": {0: "no", 1: "maybe", 2: "yes"},
}


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_value_labels_name_categories_but_not_the_ends_of_a_scale(kind, monkeypatch):
    monkeypatch.setattr(statistical_reader, "_CHUNK_CELLS", 1)
    content = statistical(kind, pl.concat([SURVEY] * 8), variable_value_labels=VALUE_LABELS)
    table = read(content)
    schema = table.dataset.schema
    assert [each.levels for each in schema.features] == [("female", "male"), (), ()]
    assert labels(table.dataset) == ["no", "maybe", "yes"] * 80
    one_row = statistical(kind, SURVEY[0], variable_value_labels=VALUE_LABELS)
    assert features(one_row, schema)[0, :2].tolist() == [1, 1]
    assert read(content, task="regression").dataset.targets[:3, 0].tolist() == [0, 1, 2]
    assert column(read(content, number="sex"), "sex")[:2] == [1, 2]


def test_declared_missing_codes_are_missing():
    spss = SURVEY.with_columns(pay=pl.Series([97.0, 99.0, *X[2:, 0]]))
    stata = pd.DataFrame(SURVEY.to_dict(as_series=False) | {"pay": ["a", "b", *X[2:, 0].tolist()]})
    for content in (
        statistical("sav", spss, missing_ranges={"pay": [{"lo": 97, "hi": 99}]}),
        statistical("dta", stata, missing_user_values={"pay": ["a", "b"]}),
    ):
        assert report(inspect(content), "pay").missing == 2


def test_libsvm_leaves_out_its_zeros():
    table = read("+1 1:52 3:10 # first\n-1 2:55\n\n+1 1:45 2:22 3:43\n", target="label")
    assert table.dataset.features.tolist() == [[52, 0, 10], [0, 55, 0], [45, 22, 43]]
    assert labels(table.dataset) == ["+1", "-1", "+1"]
    assert features("0 1:7\n0\n", table.dataset.schema).tolist() == [[7, 0, 0], [0, 0, 0]]


def test_columns_of_times_are_not_libsvm():
    kinds = [each.kind for each in inspect("1 8:15 17:30\n2 9:05 18:10\n3 8:45 16:20\n").columns]
    assert kinds == ["number", "date", "date"]


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.datasets", None)
    with pytest.raises(MissingExtraError, match="sklearn extra"):
        inspect("1 1:0.5\n0 1:1.5\n")


def test_a_library_that_crashes_takes_only_its_own_process_with_it():
    with pytest.raises(InputError, match="SPSS file is damaged"), reporting_damage("SPSS"):
        call_apart(os._exit, 139)
    assert inspect(as_file("spss", FRAME)).rows == 30


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled(tmp_path):
    array = np.array([[Trap(tmp_path / "sprung"), 1]] * 3)
    for content in saved(np.save, array), saved(np.savez, X=X, y=array), pickle.dumps(array):
        with pytest.raises(InputError, match="pickled"):
            inspect(content)
    assert not (tmp_path / "sprung").exists()


def test_a_matlab_file_cannot_read_another_file(tmp_path):
    (tmp_path / "other").write_bytes(X.tobytes())
    outside = [(str(tmp_path / "other"), 0, X.nbytes)]
    content = matlab_hdf5(lambda file: file.create_dataset("X", X.shape, "f8", external=outside))
    with pytest.raises(InputError, match="only MATLAB can open"):
        inspect(content)


def npy_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def zipped(name, content):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(name, content)

    return saved(write)


def grown(content, before, after):
    """The file, with a larger size in its header."""
    assert before in content
    return content.replace(before, after, 1)


def oversized_files():
    mat = saved(scipy.io.savemat, {"X": X})
    huge = grown(mat, struct.pack("<ii", 30, 4), struct.pack("<ii", 10**6, 10**4))
    nested = zlib.compress(
        struct.pack("<II", 14, 3 * 10**9) + saved(scipy.io.savemat, {"s": {"X": X}})[136:]
    )
    return {
        "npy": npy_header((10**6, 10**4)),
        "wide npy": npy_header((10**3, 2 * 10**5)),
        "npz": zipped("X.npy", npy_header((10**9,))),
        "mat": huge,
        "struct": mat[:128] + struct.pack("<II", 15, len(nested)) + nested,
        "sparse": matlab(X=scipy.sparse.csc_array((10**6, 10**4))),
        "mat 7.3": matlab_hdf5(lambda file: file.create_dataset("X", (10**4, 10**6), "f8")),
        "spss": grown(as_file("spss", FRAME), struct.pack("<i", 30), struct.pack("<i", 10**9)),
        "stata": grown(as_file("stata", FRAME), b"<N>\x1e\0\0\0", b"<N>\0\0\0\x40"),
        "sas": gzip.compress(as_file("sas", FRAME)) + gzip.compress(bytes(10**7)) * 5000,
        "json": gzip.compress(b"[") + gzip.compress(b'{"a":1},' * 10**6) * 100,
        "json lines": gzip.compress(b'{"a":1,"y":2}\n' * 10**5) * 10**4,
        "libsvm": gzip.compress(b"1 1:2 2:3\n" * 10**5) * 10**4,
        "wide libsvm": b"1 1:2 2000000000:3\n0 1:1\n",
    }


def truncated_files():
    new = ["json", "json lines", "npz", "npy", "mat", "mat 7.3", "spss", "stata", "sas", "xpt"]
    whole = {form: as_file(form, FRAME) for form in new}
    whole["libsvm"] = "".join(f"1 1:{a} 2:{b} 3:{c}\n" for a, b, c, _ in X).encode()[:-1]
    files = {f"{form}, cut": content[: len(content) * 5 // 7] for form, content in whole.items()}
    return files | {"npy, no data": npy_header((10**7, 50))}


UNDER_A_CAP = """if True:
    import pathlib, resource, sys
    import sklearn.datasets
    from layersweep import InputError, tables
    tables.inspect_table(tables.NamedFile("", b"a,b\\n1,2\\n"))
    used = int(pathlib.Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (used + 400 * 2**20,) * 2)
    for path in pathlib.Path(sys.argv[1]).iterdir():
        try:
            print(path.name, tables.inspect_table(path).rows, sep="|")
        except InputError as error:
            print(path.name, error, sep="|")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory is Linux's.")
def test_truncated_and_oversized_files_are_refused_under_a_memory_cap(tmp_path):
    oversized, truncated = oversized_files(), truncated_files()
    for name, content in (oversized | truncated).items():
        (tmp_path / name).write_bytes(content)

    command = [sys.executable, "-c", UNDER_A_CAP, tmp_path]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout

    said = dict(line.split("|") for line in printed.splitlines())
    assert {name: said[name] for name in oversized if "limit" not in said[name]} == {}
    assert {name: said[name] for name in truncated if "cut short" not in said[name]} == {}

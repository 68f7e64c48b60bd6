"""One frame as a file of each format. A null is a missing cell."""

import gzip
import io
import json
import tempfile
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pyreadstat
import scipy.io
import xlsxwriter


def saved(write, *arguments, **settings):
    buffer = io.BytesIO()
    write(buffer, *arguments, **settings)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def statistical(kind, frame, **details):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        getattr(pyreadstat, f"write_{kind}")(frame, str(path), **details)
        return path.read_bytes()


def matlab(**variables):
    return saved(scipy.io.savemat, variables, do_compression=True)


def matlab_hdf5(prepare=None, **variables):
    """Version 7.3: transposed arrays, with text as a cell array that points into `#refs#`."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=512) as file:

        def put(name, values, kind):
            file[name] = values
            file[name].attrs["MATLAB_class"] = np.bytes_(kind)
            return file[name].ref

        for name, values in variables.items():
            if values.dtype.kind in "UO":
                codes = [np.uint16([[ord(letter)] for letter in text]) for text in values]
                cells = [put(f"#refs#/{name}{i}", each, "char") for i, each in enumerate(codes)]
                put(name, np.array([cells], h5py.ref_dtype), "cell")
            else:
                put(name, np.atleast_2d(values.T), "double")
        if prepare:
            prepare(file)
    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + buffer.getvalue()[128:]


def vectors(frame, text=str):
    return {
        cells.name: cells.fill_null("").to_numpy().astype(text)
        if cells.dtype == pl.String
        else cells.to_numpy()
        for cells in frame
    }


def arff(frame):
    kinds = {name: "string" if kind == pl.String else "real" for name, kind in frame.schema.items()}
    lines = ["@relation table", *(f"@attribute {name} {kind}" for name, kind in kinds.items())]
    return "\n".join([*lines, "@data", frame.write_csv(include_header=False, null_value="?")])


def sideways(frame):
    return frame.cast(pl.String).transpose(include_header=True).write_csv(include_header=False)


WRITERS = {
    "csv": lambda frame: frame.write_csv(),
    "semicolons": lambda frame: frame.write_csv(separator=";", decimal_comma=True),
    "gzip": lambda frame: gzip.compress(frame.write_csv(separator="\t").encode()),
    "arff": arff,
    "excel": lambda frame: workbook(data=[frame.columns, *frame.rows()]),
    "parquet": lambda frame: saved(frame.write_parquet),
    "json": lambda frame: json.dumps(frame.to_dicts(), indent=1),
    "json lines": lambda frame: frame.write_ndjson(),
    "npz": lambda frame: saved(np.savez_compressed, **vectors(frame)),
    "npy": lambda frame: saved(
        np.save, np.rec.fromarrays(list(vectors(frame).values()), names=frame.columns)
    ),
    "mat": lambda frame: matlab(**vectors(frame, object)),
    "mat 7.3": lambda frame: matlab_hdf5(
        **vectors(frame.with_columns(pl.col(pl.String).fill_null(" ")))
    ),
    "spss": lambda frame: statistical("sav", frame),
    "stata": lambda frame: statistical("dta", frame),
    "sas": lambda frame: statistical("sas7bdat", frame),
    "xpt": lambda frame: statistical("xport", frame),
}


def as_file(form, frame):
    content = WRITERS[form](frame)
    return content.encode() if isinstance(content, str) else content

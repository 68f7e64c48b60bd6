"""NumPy's `.npy` and `.npz`. Nothing in them is unpickled."""

import math
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from layersweep.tables import limits
from layersweep.tables.formats.damage import reporting_damage
from layersweep.tables.formats.matrices import Arrays, check_shapes, read_matrices
from layersweep.tables.raw import Expected, RawTable
from layersweep.wording import quote
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

Member = tuple[str, IO[bytes], int]
"""An array's name, its content and the bytes in that."""


def read_npy(file: IO[bytes], size: int, options: FileOptions, expected: Expected) -> RawTable:
    return _read([("array", file, size)], options, expected)


def read_npz(archive: zipfile.ZipFile, options: FileOptions, expected: Expected) -> RawTable:
    if {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist()):
        raise InputError("This is a SciPy sparse matrix. Save it dense, or in the libsvm format.")
    limits.check_size(0, len(archive.infolist()))
    with reporting_damage("NumPy"), ExitStack() as stack:
        members = [
            (each.filename[:-4], stack.enter_context(archive.open(each)), each.file_size)
            for each in archive.infolist()
        ]
        return _read(members, options, expected)


def _read(members: Sequence[Member], options: FileOptions, expected: Expected) -> RawTable:
    arrays: Arrays = {}
    with reporting_damage("NumPy"):
        declared = [_read_header(name, file) for name, file, _ in members]
        fields = [(*shape, len(dtype.names)) if dtype.names else shape for shape, dtype in declared]
        check_shapes(fields, options)
        needed = [math.prod(shape) * dtype.itemsize for shape, dtype in declared]
        limits.check_size(0, 0, sum(needed))
        for (name, file, size), length in zip(members, needed, strict=True):
            if file.tell() + length > size:
                raise EOFError(name)
            file.seek(0)
            array = np.lib.format.read_array(file, allow_pickle=False)
            arrays |= {field: array[field] for field in array.dtype.names or ()} or {name: array}
        for array in arrays.values():
            if (
                array.dtype.kind == "U"
            ):  # NumPy takes any number for a letter, and polars trusts it.
                array.astype(array.dtype.newbyteorder("<")).tobytes().decode("utf-32-le")
    return read_matrices(arrays, "numpy", options, expected)


def _read_header(name: str, file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read = (
        np.lib.format.read_array_header_1_0
        if is_first_version
        else np.lib.format.read_array_header_2_0
    )
    shape, _, dtype = read(file)
    if dtype.hasobject:
        raise InputError(
            f"The NumPy file's {quote(name)} holds pickled objects, which could run code and are "
            "never opened. Save it with .astype(float) or .astype(str)."
        )
    return shape, dtype

"""MATLAB's `.mat`: up to version 7 through SciPy, and version 7.3, which is HDF5, through h5py."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from layersweep.errors import needs_extra
from layersweep.tables import limits
from layersweep.tables.formats.apart import call_apart
from layersweep.tables.formats.damage import reporting_damage
from layersweep.tables.formats.matrices import Arrays, check_shapes, read_matrices
from layersweep.tables.raw import Expected, RawTable
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

_HEADER_BYTES = 128
_COMPRESSED = 15
_OBJECTS = (
    "The MATLAB file holds a table, strings or other objects, which only MATLAB can open. "
    "Save a table with writetable, or save only matrices and cell arrays."
)


def read_matlab(path: Path, options: FileOptions, expected: Expected) -> RawTable:
    with reporting_damage("MATLAB"):
        arrays = call_apart(_read_arrays, path, FileOptions(samples=options.samples))
    return read_matrices(arrays, "matlab", options, expected)


def _read_arrays(path: Path, options: FileOptions) -> Arrays:
    with path.open("rb") as file:
        if file.read(_HEADER_BYTES)[-4:] in (b"\0\2IM", b"\2\0MI"):
            return _read_hdf5(file, options)
        return _read_classic(file, path.stat().st_size, options)


def _read_classic(file: IO[bytes], size: int, options: FileOptions) -> Arrays:
    with needs_extra("matlab"):
        import scipy.io

    unpacked = _unpacked_bytes(file, size)
    try:
        listed = scipy.io.whosmat(file)
    except TypeError:  # SciPy finds no shape in an object.
        raise InputError(_OBJECTS) from None
    check_shapes([shape for _, shape, _ in listed], options)
    limits.check_size(0, 0, unpacked)
    if any(kind in ("cell", "struct") for *_, kind in listed):  # They hide their arrays' shapes.
        limits.check_limit(unpacked, limits.MAX_NESTED_BYTES, "bytes beside structs or cells")
    variables = scipy.io.loadmat(file, variable_names=[name for name, *_ in listed])
    named = ((name, each) for name, each in variables.items() if not name.startswith("__"))
    return dict(found for name, each in named for found in _unnest(name, each))


def _unpacked_bytes(file: IO[bytes], size: int) -> int:
    """Each variable begins with its length, which SciPy neither tells nor checks."""
    file.seek(_HEADER_BYTES - 2)
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    total, place = 0, _HEADER_BYTES
    while place != size:
        file.seek(place)
        kind, length = tag.unpack(file.read(tag.size))
        place += tag.size + length
        if kind == _COMPRESSED:
            _, length = tag.unpack(zlib.decompressobj().decompress(file.read(1000), tag.size))
        if not length:
            raise EOFError
        total += length
    return total


def _unnest(name: str, array: Any) -> Iterator[tuple[str, Any]]:
    """A struct's fields as variables, and a cell array of single values as a plain one."""
    if hasattr(array, "tocsr"):
        array.check_format(full_check=True)  # Its indices are trusted when it is made dense.
        yield name, array.tocsr()
    elif type(array) is not np.ndarray:  # An object or a function.
        yield name, np.empty(0)
    elif array.dtype.names:
        for field in array.dtype.names:
            yield from _unnest(field, array[field].item() if array.size == 1 else array[field])
    elif array.dtype != object:
        yield name, np.strings.rstrip(array) if array.dtype.kind == "U" else array
    elif all(type(cell) is np.ndarray and cell.size <= 1 for cell in array.flat):
        cells = [cell.item() if cell.size else None for cell in array.flat]
        yield name, np.array(cells, object).reshape(array.shape)
    else:
        yield name, np.empty(0)


def _read_hdf5(file: IO[bytes], options: FileOptions) -> Arrays:
    with needs_extra("matlab"):
        import h5py

    def load(dataset: Any, is_in_cell: bool = False) -> Any:
        kind = dataset.attrs.get("MATLAB_class")
        # HDF5 lets a dataset take its values from other files, which are not ours to open.
        if dataset.external or dataset.is_virtual or "MATLAB_object_decode" in dataset.attrs:
            raise InputError(_OBJECTS)
        if is_in_cell and (dataset.size > 10_000 or kind == b"cell"):
            raise InputError("The MATLAB file has arrays inside cells. Join them with cell2mat.")
        if "MATLAB_empty" in dataset.attrs:
            return np.empty((0, 0))
        array = dataset[()].T  # MATLAB lays its arrays out by columns.
        if kind == b"char":
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in array])
        if kind == b"cell":
            return np.frompyfunc(lambda cell: load(content[cell], True), 1, 1)(array)
        return array

    datasets = {}

    def collect(path: str, node: Any) -> None:
        if "MATLAB_sparse" in node.attrs:
            raise InputError("Sparse matrices of version 7.3 are not read. Save with '-v7'.")
        if isinstance(node, h5py.Dataset) and not path.startswith("#"):
            datasets[path.rpartition("/")[2]] = node

    with h5py.File(file, "r") as content:
        content.visititems(collect)
        check_shapes([each.shape[::-1] for each in datasets.values()], options)
        limits.check_size(0, 0, sum(each.nbytes for each in datasets.values()))
        return dict(found for name, each in datasets.items() for found in _unnest(name, load(each)))

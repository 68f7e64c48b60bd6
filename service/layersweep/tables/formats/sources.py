"""Opening a source: unpacking a file, telling its format from its bytes, holding it to limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from layersweep.files import open_input
from layersweep.tables import limits
from layersweep.tables.formats import statistical
from layersweep.tables.formats.arff import is_arff, read_arff
from layersweep.tables.formats.delimited import read_blocks, read_delimited
from layersweep.tables.formats.encodings import SAMPLE_BYTES, check_encoding, find_encoding
from layersweep.tables.formats.frames import read_frame
from layersweep.tables.formats.grids import transposed
from layersweep.tables.formats.json_files import is_json, read_json
from layersweep.tables.formats.libsvm import is_libsvm, read_libsvm
from layersweep.tables.formats.matlab import read_matlab
from layersweep.tables.formats.numpy_files import read_npy, read_npz
from layersweep.tables.formats.parquet import read_parquet
from layersweep.tables.raw import UNKNOWN, Expected, NamedFile, RawTable, Source
from layersweep.wording import listing, quote
from layersweep_engine.errors import InputError
from layersweep_engine.spec.reading import FileOptions

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_NUMPY, _MATLAB = b"\x93NUMPY", rb"MATLAB \d\.\d MAT-file"
_PICKLE = rb"\x80[\x02-\x05]"
_BINARY = b"|".join([_OLD_EXCEL, _PARQUET, _NUMPY, _MATLAB, *statistical.KINDS])
_OPENING_BYTES, _OPENING_CHARACTERS = 32, 200_000
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_FORMATS = "CSV, Excel, Parquet, JSON, MATLAB, NumPy, SPSS, Stata, SAS, ARFF or libsvm"
_NOT_A_TABLE = f"This is not a table that layersweep reads. Save it as {_FORMATS}."
_MARKUP = re.compile(r"\s*(<\?xml|<!doctype|<html)", re.IGNORECASE)


def is_file(source: Source) -> bool:
    return isinstance(source, str | os.PathLike | NamedFile)


@contextmanager
def open_table(
    source: Source, options: FileOptions, expected: Expected = UNKNOWN, limited: bool = True
) -> Iterator[RawTable]:
    """Unless `limited`, a file of any length is read."""
    if not is_file(source):
        yield _upright(lambda way: _read_in_memory(source, way), options, expected)
        return
    name = source.name if isinstance(source, NamedFile) else os.fspath(source)
    with ExitStack() as stack:
        file = _open(source, stack)
        try:
            yield _upright(
                lambda way: _FileReader(file, stack, way, expected, limited).read(),
                options,
                expected,
            )
        except UnicodeError as error:
            raise InputError(
                f"{quote(name)} is not {getattr(error, 'encoding', 'valid')} text throughout. "
                "Save it as UTF-8, or give its --encoding, such as cp1252."
            ) from error
        except _DAMAGE as error:
            raise InputError(
                f"{quote(name)} is damaged or cut short. Copy or export it again."
            ) from error


def _upright(
    read: Callable[[FileOptions], RawTable], options: FileOptions, expected: Expected
) -> RawTable:
    """A table with a row for each sample. A model of samples in columns takes them either way."""
    if options.samples is None and expected.samples == "columns":
        ways = [options.model_copy(update={"samples": each}) for each in ("columns", "rows")]
        fitting = []
        for way in ways:
            with suppress(InputError):
                fitting += [way] * expected.suits(_upright(read, way, expected).headings)
        if len(fitting) > 1:
            raise InputError(
                "The samples could be the rows or the columns. "
                "Give --samples rows or --samples columns."
            )
        options = (fitting or ways)[0]
    table = read(options)
    if options.samples == "columns" and table.form.samples is None:
        return transposed(table, options, expected)
    return table


def _read_in_memory(source: Source, options: FileOptions) -> RawTable:
    if options.samples != "columns" or not isinstance(source, np.ndarray):
        return read_frame(source)
    table = read_frame(source.T)
    table.form = table.form.model_copy(update={"samples": "columns"})
    return table


def _open(source: Source, stack: ExitStack) -> IO[bytes]:
    if isinstance(source, NamedFile):
        return io.BytesIO(source.content) if isinstance(source.content, bytes) else source.content
    file = stack.enter_context(open_input(source))
    if file.seekable():
        return file
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return copy


class _FileReader:
    def __init__(
        self,
        file: IO[bytes],
        stack: ExitStack,
        options: FileOptions,
        expected: Expected,
        limited: bool,
    ) -> None:
        self.file, self.stack = file, stack
        self.options, self.expected, self.limited = options, expected, limited
        self.size = file.seek(0, os.SEEK_END)

    def read(self, catalogue: IO[bytes] | None = None) -> RawTable:
        file, options, expected = self.file, self.options, self.expected
        opening = _peek(file, _OPENING_BYTES)
        if opening.startswith(_PARQUET):
            return read_parquet(file, self.limited)
        if opening.startswith(_OLD_EXCEL):
            return self._read_workbook(None)
        if opening.startswith(_ZIP):
            return self._read_zip()
        if opening.startswith(_NUMPY):
            return read_npy(file, self.size, options, expected)
        if re.match(_PICKLE, opening):
            raise InputError(f"A pickled file could run code, and is never opened. Use {_FORMATS}.")
        if re.match(_MATLAB, opening):
            return read_matlab(self._path_of(file), options, expected)
        for magic, kind in statistical.KINDS.items():
            if re.match(magic, opening):
                path, labels = self._path_of(file), self._path_of(catalogue) if catalogue else None
                return statistical.read_statistical(path, kind, options, expected, labels)
        for magic, unpack in _UNPACKERS.items():
            if re.match(magic, opening):
                return self._read_packed(self.stack.enter_context(unpack(file)))
        return self._read_text(file)

    def _read_zip(self) -> RawTable:
        try:
            archive = self.stack.enter_context(zipfile.ZipFile(self.file))
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
            names = [name for name in names if not name.endswith("/")]
            if "xl/workbook.xml" in names:
                return self._read_workbook(archive)
            if all(name.endswith(".npy") for name in names):
                return read_npz(archive, self.options, self.expected)
            labels = [name for name in names if name.lower().endswith(".sas7bcat")][:1]
            if len(tables := [name for name in names if name not in labels]) == 1:
                members = (self.stack.enter_context(archive.open(each)) for each in tables + labels)
                return self._read_packed(*members)
        except RuntimeError as error:  # A password, or a method that zipfile lacks.
            raise InputError("This zip archive cannot be opened. Unpack it first.") from error
        raise InputError(f"This is a zip archive of {listing(names)}. Give one table: {_FORMATS}.")

    def _read_packed(self, stream: IO[bytes], catalogue: IO[bytes] | None = None) -> RawTable:
        if not re.match(_BINARY, _peek(stream, _OPENING_BYTES)):
            return self._read_text(stream)
        # These formats are read out of order, which a packed stream does slowly.
        copy = self.stack.enter_context(self._path_of(stream).open("rb"))
        reader = _FileReader(copy, self.stack, self.options, self.expected, self.limited)
        return reader.read(catalogue)

    def _path_of(self, stream: IO[bytes]) -> Path:
        """Where another process can open this content."""
        if isinstance(stream, io.BufferedReader) and isinstance(stream.name, str | Path):
            return Path(stream.name).resolve()
        path = Path(self.stack.enter_context(tempfile.TemporaryDirectory())) / "table"
        stream.seek(0)
        with path.open("wb") as copy:
            while piece := stream.read(2**24):
                copy.write(piece)
                limits.check_size(0, 0, copy.tell() * self._ahead())
        return path

    def _read_workbook(self, archive: zipfile.ZipFile | None) -> RawTable:
        from layersweep.tables.formats.workbooks import check_workbook, read_workbook

        limits.check_limit(self.size, limits.MAX_WORKBOOK_BYTES, "bytes in a workbook")
        if archive is not None:
            check_workbook(archive)
        return read_workbook(_peek(self.file, self.size), self.options, self.expected)

    def _read_text(self, stream: IO[bytes]) -> RawTable:
        found = self.options.encoding or find_encoding(_peek(stream, SAMPLE_BYTES), self.expected)
        if found is None:
            raise InputError(_NOT_A_TABLE)
        encoding = check_encoding(found)
        text = io.TextIOWrapper(stream, encoding)
        self.stack.callback(text.detach)  # An upload's file is its owner's to close.
        opening = text.read(_OPENING_CHARACTERS).lstrip("\ufeff")
        if opening.count("\0", 0, 10_000) > 100 or _MARKUP.match(opening):
            raise InputError(_NOT_A_TABLE)
        width = 1

        def blocks() -> Iterator[str]:
            text.seek(0)
            lines, characters = 0, 0
            for block in read_blocks(text):
                lines, characters = lines + block.count("\n"), characters + len(block)
                if self.limited:
                    limits.check_size(self._ahead() * lines, width, self._ahead() * characters)
                yield block.lstrip("\ufeff")

        is_delimited = self.options.separator is not None
        if not is_delimited and is_json(opening):
            return read_json(text, blocks, encoding, self._ahead if self.limited else None)
        if not is_delimited and is_libsvm(opening):
            return read_libsvm(blocks(), encoding, self.expected, self._ahead)
        if is_arff(opening):
            table = read_arff(blocks(), encoding)
        else:
            table = read_delimited(blocks(), encoding, self.options, self.expected)
        width = len(table.headings)
        return table

    def _ahead(self) -> float:
        """Half of what the file promises, over what has been read: sure enough to refuse early."""
        return max(1, self.size / max(self.file.tell(), 1) / 2)


def _peek(stream: IO[bytes], size: int) -> bytes:
    stream.seek(0)
    content = stream.read(size)
    stream.seek(0)
    return content

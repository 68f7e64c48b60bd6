"""Opening a source: unpacking a file, telling its format from its bytes, holding it to limits."""

import bz2
import codecs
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
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO, Any

from layersweep.files import open_input
from layersweep.tables import limits
from layersweep.tables.formats.arff import is_arff, read_arff
from layersweep.tables.formats.delimited import read_blocks, read_delimited
from layersweep.tables.formats.frames import read_frame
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
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_ENCODING_SAMPLE_BYTES = 16_000_000
_FORMATS = "CSV or other delimited text, Excel, Parquet or ARFF"
_NOT_A_TABLE = f"This is not a table that layersweep reads. Save it as {_FORMATS}."
_OTHER_TEXT = re.compile(r'\s*(\[\s*\{|\{\s*"|<\?xml|<!doctype|<html)', re.IGNORECASE)


def is_file(source: Source) -> bool:
    return isinstance(source, str | os.PathLike | NamedFile)


@contextmanager
def open_table(
    source: Source, options: FileOptions, expected: Expected = UNKNOWN, limited: bool = True
) -> Iterator[RawTable]:
    """Unless `limited`, a file of any length is read."""
    if not is_file(source):
        yield read_frame(source)
        return
    name = source.name if isinstance(source, NamedFile) else os.fspath(source)
    with ExitStack() as stack:
        file = _open(source, stack)
        try:
            yield _FileReader(file, stack, options, expected, limited).read()
        except UnicodeError as error:
            raise InputError(
                f"{quote(name)} is not {getattr(error, 'encoding', 'valid')} text throughout. "
                "Save it as UTF-8, or give its --encoding, such as cp1252."
            ) from error
        except _DAMAGE as error:
            raise InputError(
                f"{quote(name)} is damaged or cut short. Copy or export it again."
            ) from error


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

    def read(self) -> RawTable:
        opening = _peek(self.file, 8)
        if opening.startswith(_PARQUET):
            return read_parquet(self.file, self.limited)
        if opening.startswith(_OLD_EXCEL):
            return self._read_workbook(None)
        if opening.startswith(_ZIP):
            return self._read_zip()
        for magic, unpack in _UNPACKERS.items():
            if re.match(magic, opening):
                return self._read_text(self.stack.enter_context(unpack(self.file)))
        return self._read_text(self.file)

    def _read_zip(self) -> RawTable:
        try:
            archive = self.stack.enter_context(zipfile.ZipFile(self.file))
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
            names = [name for name in names if not name.endswith("/")]
            if "xl/workbook.xml" in names:
                return self._read_workbook(archive)
            if len(names) == 1:
                return self._read_text(self.stack.enter_context(archive.open(names[0])))
        except RuntimeError as error:  # A password, or a method that zipfile lacks.
            raise InputError("This zip archive cannot be opened. Unpack it first.") from error
        raise InputError(f"This is a zip archive of {listing(names)}. Give one table: {_FORMATS}.")

    def _read_workbook(self, archive: zipfile.ZipFile | None) -> RawTable:
        from layersweep.tables.formats.workbooks import check_workbook, read_workbook

        limits.check_limit(self.size, limits.MAX_WORKBOOK_BYTES, "bytes in a workbook")
        if archive is not None:
            check_workbook(archive)
        return read_workbook(_peek(self.file, self.size), self.options, self.expected)

    def _read_text(self, stream: IO[bytes]) -> RawTable:
        encoding = _check_encoding(self.options.encoding or _find_encoding(stream))
        text = io.TextIOWrapper(stream, encoding)
        self.stack.callback(text.detach)  # An upload's file is its owner's to close.
        width = 1

        def measured() -> Iterator[str]:
            lines, characters = 0, 0
            for block in read_blocks(text):
                lines, characters = lines + block.count("\n"), characters + len(block)
                if self.limited:
                    # Half of what the file promises at this rate: sure enough to refuse early.
                    scale = max(1, self.size / max(self.file.tell(), 1) / 2)
                    limits.check_size(scale * lines, width, scale * characters)
                yield block

        blocks = measured()
        first = next(blocks, "")
        if first.count("\0", 0, 10_000) > 100 or _OTHER_TEXT.match(first):
            raise InputError(_NOT_A_TABLE)
        blocks_again = chain([first], blocks)
        if is_arff(first):
            table = read_arff(blocks_again, encoding)
        else:
            table = read_delimited(blocks_again, encoding, self.options, self.expected)
        width = len(table.headings)
        return table


def _peek(stream: IO[bytes], size: int) -> bytes:
    stream.seek(0)
    content = stream.read(size)
    stream.seek(0)
    return content


def _find_encoding(stream: IO[bytes]) -> str:
    import chardet

    sample = _peek(stream, _ENCODING_SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InputError(_NOT_A_TABLE)
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]


def _check_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding {quote(name)} is not known. Give one such as utf-8 or cp1252."
        ) from error

"""A table of any kind as a file, to store it or to send it."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

from layersweep.files import open_input
from layersweep.limits import MAX_UPLOAD_BYTES
from layersweep_engine.errors import InputError

if TYPE_CHECKING:
    from layersweep.tables import Source


@contextmanager
def open_as_file(table: "Source") -> Iterator[tuple[str, IO[bytes]]]:
    """Its name, which is empty for a table in memory, and its content from the start."""
    with ExitStack() as stack:
        name, file = _open(table, stack)
        if file.seek(0, os.SEEK_END) > MAX_UPLOAD_BYTES:
            raise InputError(
                f"An upload holds at most {MAX_UPLOAD_BYTES // 2**30} GiB. "
                "Compress the table with gzip, or save it as Parquet."
            )
        file.seek(0)
        yield name, file


def _open(table: "Source", stack: ExitStack) -> tuple[str, IO[bytes]]:
    if isinstance(table, str | Path):  # Sending a file needs no table reader.
        file = stack.enter_context(open_input(table))
        return Path(table).name, file if file.seekable() else io.BytesIO(file.read())
    from layersweep import tables

    if isinstance(table, tables.NamedFile):
        content = table.content
        return table.name, io.BytesIO(content) if isinstance(content, bytes) else content
    parquet = stack.enter_context(TemporaryFile())  # noqa: SIM115
    tables.to_parquet(table, parquet)
    return "", parquet

"""Opening the files that users name. One that we write ends up whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from layersweep_engine.errors import InputError


def at_home(path: str | Path) -> Path:
    """With ~ expanded. `Path.expanduser` would raise on a name like ~$book.xlsx."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def open_input(path: str | Path) -> BinaryIO:
    try:
        return at_home(path).open("rb")
    except (OSError, ValueError) as error:
        reason = str(getattr(error, "strerror", None) or "not a path").lower()
        raise InputError(f"Cannot open {str(path)!r}: {reason}. Check the path.") from None


@contextmanager
def write_whole(path: Path, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds. It may not be an input."""
    path = at_home(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open("wb") as file:
            yield file
        return
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, so it will not be overwritten. Give another name.")
    destination = path.resolve()  # A link keeps pointing at the result.
    draft = destination.with_name(f".layersweep-{secrets.token_hex(4)}.part")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    try:
        if destination.exists():
            shutil.copymode(destination, draft)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)

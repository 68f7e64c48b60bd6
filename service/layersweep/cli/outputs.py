"""Where commands write files, and what they must never write over."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

import click

from layersweep.cli.flags import Function
from layersweep.cli.printing import say_json
from layersweep.files import at_home, write_whole
from layersweep.presenting.text.terminal import note
from layersweep_workers.environment import database_url


def output_flag(text: str, required: bool = True) -> Callable[[Function], Function]:
    return click.option("-o", "--output", type=Path, metavar="FILE", required=required, help=text)


def open_output(path: Path, *inputs: Path | str | None) -> AbstractContextManager[BinaryIO]:
    """The SQLite file counts as an input too."""
    database = database_url().partition("sqlite:///")[2]
    return write_whole(path, [at_home(each) for each in (*inputs, database) if each])


def confirm_written(path: Path, what: str, as_json: bool, **facts: object) -> None:
    if as_json:
        say_json({"path": str(path), **facts})
    else:
        note(f"Wrote {path}: {what}")

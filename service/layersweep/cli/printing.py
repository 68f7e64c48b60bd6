"""Results go to standard output, and a failure to standard error with its exit status."""

import os
import sys
from typing import Any, NoReturn

import click

from layersweep.presenting.text.terminal import note

TROUBLE = 1
MISTAKE = 2


def say(text: str) -> None:
    """Write a result. Any text from users in it has been through `plain`."""
    click.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def fail(message: str, status: int) -> NoReturn:
    note(message)
    sys.exit(status)


def say_json(value: Any, indent: int | None = 2) -> None:
    from pydantic_core import to_json

    click.echo(to_json(value, indent=indent, ensure_ascii=True).decode())

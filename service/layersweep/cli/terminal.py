"""Writing for people. Results go to standard output, and notes to standard error."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import click

TROUBLE = 1
MISTAKE = 2

# Control characters, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Users' text, made unable to steer a terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str) -> None:
    """Write a result. Any text from users in it has been through `plain`."""
    click.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def note(text: str) -> None:
    click.echo(plain(text), err=True)


def fail(message: str, status: int) -> NoReturn:
    note(message)
    sys.exit(status)


def say_json(value: Any, indent: int | None = 2) -> None:
    from pydantic_core import to_json

    click.echo(to_json(value, indent=indent, ensure_ascii=True).decode())


def format_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Aligned lines, headings first. A heading that starts with `>` aligns to the right.

    No cell is cut or wrapped, so the lines suit grep, and 100,000 of them take a moment.
    """
    from rich.cells import cell_len

    to_right = [heading.startswith(">") for heading in headings]
    cells = [[heading.removeprefix(">") for heading in headings]]
    cells += [[plain(str(cell)) for cell in row] for row in rows]
    columns = []
    for column, right in zip(zip(*cells, strict=True), to_right, strict=True):
        lengths = [len(cell) if cell.isascii() else cell_len(cell) for cell in column]
        width = max(lengths)
        gaps = [" " * (width - length) for length in lengths]
        columns.append([g + c if right else c + g for c, g in zip(column, gaps, strict=True)])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return [click.style(lines[0], dim=True), *lines[1:]]

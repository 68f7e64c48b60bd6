"""Text that is safe and tidy on a terminal."""

import re
from collections.abc import Iterable, Sequence

import click

# Control characters, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Users' text, made unable to steer a terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def note(text: str) -> None:
    click.echo(plain(text), err=True)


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

"""Commands about tables."""

import shlex
from pathlib import Path
from typing import Any

import click

from layersweep.backend import connect
from layersweep.cli import flags
from layersweep.cli.listings import format_inspection
from layersweep.cli.outputs import confirm_written, open_output
from layersweep.cli.printing import say, say_json
from layersweep.example import CREDIT, TARGET, example_path
from layersweep.presenting.text.terminal import note, plain
from layersweep_engine.errors import InputError


@flags.command("example", "example", "example tumours.csv")
@click.argument("path", type=Path, default=example_path().name)
@flags.json_flag
def example_command(path: Path, as_json: bool) -> None:
    """Write the bundled example to PATH, or to breast-cancer.csv.

    It holds 30 measurements of each of 569 breast tumours, and the diagnosis.
    """
    content = example_path().read_bytes()
    path = path / example_path().name if path.is_dir() else path
    if path.is_file() and path.read_bytes() != content:
        raise InputError(f"{path} exists and holds something else. Give another name.")
    with open_output(path) as file:
        file.write(content)
    confirm_written(path, CREDIT, as_json, target=TARGET, credit=CREDIT)
    note(f"Next: layersweep run {shlex.quote(str(path))} --target {TARGET}")


@flags.command("inspect", "inspect data.csv", "inspect data.xlsx --sheet 2 --target outcome")
@flags.data_argument
@flags.json_flag
@flags.spec_flags(flags.READING_FIELDS)
def inspect_command(data: Path, as_json: bool, **options: Any) -> None:
    """Show how DATA is read, column by column. Nothing is trained."""
    options = flags.given_options(options)
    with connect() as backend:
        inspection = backend.inspect(data, **options)
    if as_json:
        say_json(inspection)
    else:
        say("\n".join([*format_inspection(inspection), "", *map(plain, inspection.notes)]))

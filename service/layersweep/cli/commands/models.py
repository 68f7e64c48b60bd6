"""Commands that use a model. Predicting happens in this process, so new rows stay here."""

import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from layersweep.backend import connect
from layersweep.cli import flags
from layersweep.cli.outputs import confirm_written, open_output, output_flag
from layersweep.cli.printing import say
from layersweep.export.catalogue import EXPORT_FORMATS, NATIVE, format_of
from layersweep.presenting.text.terminal import note, plain
from layersweep.wording import COMPILING
from layersweep_engine import kernels
from layersweep_engine.errors import InputError

if TYPE_CHECKING:
    from polars import DataFrame

    from layersweep.model import Model

_OTHER_FORMATS = (
    ".xlsx",
    ".xls",
    ".parquet",
    ".tsv",
    ".gz",
    ".zip",
    ".mat",
    ".npy",
    ".npz",
    ".sav",
    ".dta",
    ".jsonl",
)
_SUFFIXES = ", ".join(
    f"{each.suffix} for {each.label}" for name, each in EXPORT_FORMATS.items() if name != NATIVE
)


@flags.command(
    "predict",
    "predict last new.csv -o predictions.csv",
    "predict 12 new.xlsx --pick simplest",
    "predict best.model new.csv --json",
)
@click.argument("source", metavar="ID|MODEL_FILE")
@flags.data_argument
@output_flag("The file to write, in place of standard output.", required=False)
@flags.pick_flag
@flags.threads_flag
@click.option("--json", "as_json", is_flag=True, help="Write a JSON object for each row, not CSV.")
@flags.spec_flags(flags.FILE_FIELDS)
def predict_command(
    source: str,
    data: Path,
    output: Path | None,
    pick: str | None,
    threads: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict the rows of DATA, with a sweep's model or a model file.

    Writes a CSV row for each row, in order: `prediction`, `p_<label>` for each class, the `row`
    of DATA and its identifiers, and a `warning` where the model is guessing. The columns of DATA
    may come in any order, and the file may be larger than memory.
    """
    from layersweep.model import load

    options = flags.given_options(options)
    if output and output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(
            f"Predictions are CSV, not {output.suffix}. Give a name that ends in .csv."
        )
    as_json = as_json or bool(output and output.suffix.lower() == ".json")
    if re.fullmatch("[0-9]+|last", source):
        model, origin = _load_from_sweep(source, pick, threads)
    elif pick:
        raise InputError("A model file holds one model. Leave out --pick, or give a sweep's id.")
    else:
        model, origin = load(source, threads), source
    kernels.warm_up(lambda: note(COMPILING))
    batches = model.predict_batches(data, **options)
    if output and output != Path("-"):
        with open_output(output, data, origin) as file:
            _write_predictions(batches, file, as_json)
        note(f"Wrote {output}.")
    elif sys.stdout.isatty():
        screen = io.BytesIO()
        _write_predictions(batches, screen, as_json)
        say("\n".join(map(plain, screen.getvalue().decode("utf-8-sig").splitlines())))
    else:
        _write_predictions(batches, sys.stdout.buffer, as_json)
    for sentence in batches.notes:
        note(sentence)


@flags.command("export", "export last -o best.model", "export 12 --pick simplest -o simplest.onnx")
@flags.sweep_argument
@output_flag(f"The file to write. Its suffix chooses the format: {_SUFFIXES}, or else native.")
@flags.pick_flag
@flags.json_flag
def export_command(sweep: str, output: Path, pick: str | None, as_json: bool) -> None:
    """Write a model with its preprocessing as one file.

    `layersweep predict` and `layersweep.load` open the native file, and need no database.
    """
    model, origin = _load_from_sweep(sweep, pick)
    with open_output(output, origin) as file:
        file.write(model.to_bytes(format_of(output)))
    confirm_written(output, model.description, as_json, description=model.description)


def _load_from_sweep(
    sweep: str, pick: str | None, threads: int | None = None
) -> tuple["Model", str | None]:
    """The model, and the name of the file that it was trained on."""
    from layersweep.model import Model

    with connect(threads) as backend:
        summary = backend.get_summary(sweep)
        return Model(backend.load_model(summary.id, pick or "best"), threads), summary.source


def _write_predictions(batches: Iterable["DataFrame"], file: BinaryIO, as_json: bool) -> None:
    from layersweep import tables

    (_write_json if as_json else tables.write_csv)(batches, file)
    file.flush()


def _write_json(batches: Iterable["DataFrame"], file: BinaryIO) -> None:
    """One array, written a batch at a time."""
    opening = b"["
    for batch in filter(len, batches):
        file.write(opening + batch.write_json()[1:-1].encode())
        opening = b",\n"
    file.write(b"[]\n" if opening == b"[" else b"]\n")

"""Commands that start, follow and steer sweeps."""

from pathlib import Path
from typing import Any

import click

from layersweep.backend import Backend, connect
from layersweep.cli import flags
from layersweep.cli.commands.results import print_sweep
from layersweep.cli.printing import TROUBLE, fail, say, say_json
from layersweep.presenting.text.progress import ProgressDisplay
from layersweep.presenting.text.terminal import note
from layersweep_workers.reports import ACTIVE, SweepReport


def _describes_a_sweep(function: flags.Function) -> flags.Function:
    spec_file = click.option(
        "--spec",
        "spec_file",
        type=Path,
        metavar="FILE.toml",
        help='Read options from a file of lines like layers = "1-3". A flag wins over it.',
    )
    test_file = click.option(
        "--test", type=Path, metavar="FILE", help="Rows to score once, after the choice is made."
    )
    function = flags.spec_flags(flags.SWEEP_FIELDS)(test_file(function))
    return flags.data_argument(flags.json_flag(spec_file(function)))


@flags.command(
    "run",
    "run data.csv --target outcome",
    "run data.csv --target outcome --layers 1-3 --sizes 8,16,32 --search grid",
    "run data.csv --target price --arch 64x32 --activation relu,tanh --learning-rate 0.01,0.1",
    "run visits.xlsx --target relapse --group patient --metric auc --time 5m",
)
@flags.threads_flag
@_describes_a_sweep
def run_command(
    data: Path,
    test: Path | None,
    spec_file: Path | None,
    threads: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the architecture that suits DATA, here and now.

    Only --target is needed. DATA is delimited text, Excel, Parquet, JSON, MATLAB, NumPy, SPSS,
    Stata, SAS, ARFF or libsvm, and may be gzipped.
    A LIST is written with commas, and any training setting given as one becomes an axis
    of the search. Ctrl-C stops the sweep, and `resume` goes on with it.
    """
    options = flags.given_options(options, spec_file)
    with connect(threads) as backend:
        with ProgressDisplay() as display:
            sweep = backend.run(data, test=test, watcher=display, **options)
        _conclude(backend, sweep, as_json)


@flags.command(
    "submit",
    "submit data.csv --target outcome",
    "submit data.csv --spec sweep.toml --key nightly-2025-03-01 --wait",
)
@click.option("--wait", is_flag=True, help="Follow the sweep to its end.")
@click.option("--key", help="A second submit with this key returns the first one's sweep.")
@_describes_a_sweep
def submit_command(
    data: Path,
    test: Path | None,
    spec_file: Path | None,
    wait: bool,
    key: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Queue a sweep of DATA, and return.

    It takes the options of `run`. The service at LAYERSWEEP_SERVER trains it, or else the
    workers on LAYERSWEEP_BROKER_URL.
    """
    options = flags.given_options(options, spec_file)
    with connect(announce=True) as backend:
        sweep = backend.submit(data, test=test, key=key, **options)
        for text in sweep.notes:
            note(text)
        _warn_if_unattended(backend, sweep)
        if wait:
            _follow(backend, sweep.id, as_json)
        else:
            _print_state(sweep, as_json)


@flags.command("wait", "wait last", "wait 12 --timeout 600 --json")
@flags.sweep_argument
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Give up after this long, with exit status 1. The sweep goes on.",
)
@flags.json_flag
def wait_command(sweep: str, timeout: float | None, as_json: bool) -> None:
    """Follow a sweep to its end, and show its answer. Ctrl-C leaves it running."""
    with connect() as backend:
        _follow(backend, sweep, as_json, timeout)


@flags.command("resume", "resume last", "resume 12 --arch 64x32 --arch 256", "resume 12 --queue")
@flags.sweep_argument
@click.option(
    "--arch", multiple=True, metavar="ARCH", help="An architecture to add, like 64x32. May repeat."
)
@click.option("--queue", is_flag=True, help="Leave it to the workers and return, as submit does.")
@flags.threads_flag
@flags.json_flag
def resume_command(
    sweep: str, arch: tuple[str, ...], queue: bool, threads: int | None, as_json: bool
) -> None:
    """Go on with a sweep that was stopped, or extend a finished one with --arch.

    No finished fit is repeated, and the scores are those of a sweep that was never stopped. One
    that an earlier method began only finishes its leading trials.
    """
    if queue:
        with connect(announce=True) as backend:
            queued = backend.requeue(sweep, arch)
            _warn_if_unattended(backend, queued)
        _print_state(queued, as_json)
        return
    with connect(threads) as backend:
        with ProgressDisplay() as display:
            resumed = backend.resume(sweep, arch, display)
        _conclude(backend, resumed, as_json)


@flags.command("cancel", "cancel last")
@flags.sweep_argument
@flags.json_flag
def cancel_command(sweep: str, as_json: bool) -> None:
    """Stop a sweep, wherever it runs. Its finished fits are kept, and `resume` goes on with it."""
    with connect() as backend:
        _print_state(backend.cancel(sweep), as_json)


@flags.command("delete", "delete 12")
@flags.sweep_argument
@flags.json_flag
def delete_command(sweep: str, as_json: bool) -> None:
    """Remove a sweep with its trials and models, and its data unless another sweep shares that."""
    with connect() as backend:
        sweep_id = backend.get_summary(sweep).id
        backend.delete(sweep_id)
    if as_json:
        say_json({"id": sweep_id, "deleted": True})
    else:
        say(f"Sweep {sweep_id} is deleted.")


def _warn_if_unattended(backend: Backend, sweep: SweepReport) -> None:
    if sweep.state == "queued" and not backend.list_workers():
        note(
            "No worker is running, so the sweep waits for `layersweep worker` or "
            f"`layersweep serve`. To train it here: layersweep resume {sweep.id}"
        )


def _print_state(sweep: SweepReport, as_json: bool) -> None:
    if as_json:
        say_json(sweep)
    else:
        follow = f" To follow it: layersweep wait {sweep.id}" if sweep.state in ACTIVE else ""
        say(f"Sweep {sweep.id} is {sweep.state}.{follow}")


def _follow(
    backend: Backend, sweep: int | str, as_json: bool, timeout: float | None = None
) -> None:
    with ProgressDisplay() as display:
        followed = backend.wait(sweep, timeout, display)
    _conclude(backend, followed, as_json)


def _conclude(backend: Backend, sweep: SweepReport, as_json: bool) -> None:
    if not as_json:
        note("")  # Sets the answer apart from the notes above it.
    print_sweep(backend, sweep, as_json)
    if sweep.state != "done":
        fail(f"Sweep {sweep.id} has no answer: {sweep.reason or sweep.state}", TROUBLE)

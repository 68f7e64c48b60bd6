"""Commands that show what sweeps found."""

import sys
from pathlib import Path
from typing import Any, get_args

import click

from layersweep.backend import Backend, connect
from layersweep.cli import flags
from layersweep.cli.listings import format_sweeps
from layersweep.cli.outputs import confirm_written, open_output, output_flag
from layersweep.cli.printing import say, say_json
from layersweep.presenting.formatting import differing_settings
from layersweep.presenting.text.sweep import next_steps, render_sweep
from layersweep.presenting.text.terminal import note
from layersweep.presenting.text.trials import format_trials
from layersweep_engine.trials.records import TrialState
from layersweep_workers.reports import MAX_ID, SweepReport, SweepState, TrialOrder, TrialQuery

_LISTED_SWEEPS = 50

_limit_flag = click.option(
    "--limit", type=click.IntRange(1, MAX_ID), metavar="N", help="List at most this many."
)
_offset_flag = click.option(
    "--offset", type=click.IntRange(0, MAX_ID), default=0, metavar="N", help="Skip this many first."
)


@flags.command("list", "list", "list --state running --json")
@click.option("--state", type=click.Choice(get_args(SweepState)), help="Only those in this state.")
@_limit_flag
@_offset_flag
@flags.json_flag
def list_command(state: SweepState | None, limit: int | None, offset: int, as_json: bool) -> None:
    """List the sweeps, newest first: the latest 50, or all of them as JSON."""
    with connect() as backend:
        page = backend.list_sweeps(state, offset, limit or (None if as_json else _LISTED_SWEEPS))
    if as_json:
        say_json(page.sweeps)
    elif not page.sweeps:
        note("No sweeps to list. To start one: layersweep run DATA --target COL")
    else:
        say("\n".join(format_sweeps(page.sweeps)))
        if (seen := offset + len(page.sweeps)) < page.total:
            note(f"There are {page.total - seen:,} more. To see the next, add --offset {seen}.")


@flags.command("show", "show last", "show 12 --json")
@flags.sweep_argument
@flags.json_flag
def show_command(sweep: str, as_json: bool) -> None:
    """Show a sweep's leaderboard and answer, or how far it has come. ID may be `last`."""
    with connect() as backend:
        print_sweep(backend, backend.get_sweep(sweep), as_json)


@flags.command(
    "trials",
    "trials last",
    "trials 12 --layers 2 --max-parameters 5000 --sort parameters",
    "trials 12 --csv > trials.csv",
)
@flags.sweep_argument
@click.option("--state", type=click.Choice(get_args(TrialState)), help="Only those in this state.")
@click.option("--arch", "architecture", metavar="ARCH", help="Only those of this architecture.")
@click.option("--layers", type=click.IntRange(0, MAX_ID), metavar="N", help="Only this depth.")
@click.option("--max-parameters", type=click.IntRange(0, MAX_ID), metavar="N", help="None larger.")
@click.option("--sort", type=click.Choice(get_args(TrialOrder)), default="rank", help="The order.")
@click.option("--descending", is_flag=True, help="Reverse the order.")
@_limit_flag
@_offset_flag
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with every setting.")
@flags.json_flag
def trials_command(sweep: str, as_csv: bool, as_json: bool, **query: Any) -> None:
    """List a sweep's trials, best first. Only those that finished every fold have a rank."""
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    with connect() as backend:
        summary = backend.get_summary(sweep)
        trials = backend.list_trials(summary.id, TrialQuery(**query)).trials
    if as_json:
        say_json(trials)
    elif as_csv:
        from layersweep import tables
        from layersweep.presenting import trial_table

        tables.write_csv(trial_table.trial_table(trials), sys.stdout.buffer)
    else:
        say("\n".join(format_trials(summary, trials, differing_settings(trials))))


@flags.command("report", "report last -o report.html")
@flags.sweep_argument
@output_flag("The HTML file to write.")
@flags.json_flag
def report_command(sweep: str, output: Path, as_json: bool) -> None:
    """Write a sweep's findings, charts and methods as one HTML file that opens offline."""
    from layersweep.presenting.html.report import render_report

    with connect() as backend:
        summary = backend.get_summary(sweep)
        with open_output(output, summary.source) as file:
            file.write(render_report(backend, summary.id).encode())
    confirm_written(output, f"the report of sweep {summary.id}.", as_json, id=summary.id)


def print_sweep(backend: Backend, sweep: SweepReport, as_json: bool) -> None:
    if as_json:
        say_json(sweep)
    else:
        say(f"{render_sweep(backend, sweep)}\n\n{next_steps(sweep)}")

"""Trials as a table of text."""

from collections.abc import Sequence

import click

from layersweep.presenting.formatting import format_score, format_setting
from layersweep.presenting.text.terminal import format_table
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.reports import SweepSummary, TrialReport


def format_trials(
    sweep: SweepSummary, trials: Sequence[TrialReport], settings: Sequence[str]
) -> list[str]:
    headings = [">rank", ">trial", "architecture", ">parameters", f">{METRICS[sweep.metric].label}"]
    headings += [">± s.e.", ">fits", *(name.replace("_", " ") for name in settings), ""]
    marks = [_mark(sweep, trial) for trial in trials]
    rows = [
        [
            trial.rank or "-",
            trial.id,
            trial.architecture,
            f"{trial.parameters:,}",
            format_score(trial.score, sweep.metric),
            format_score(trial.standard_error, sweep.metric),
            trial.fits,
            *(format_setting(trial, name) for name in settings),
            mark,
        ]
        for trial, mark in zip(trials, marks, strict=True)
    ]
    heading, *lines = format_table(headings, rows)
    return [heading] + [
        click.style(line, fg="green", bold=True) if mark and trial.state == "done" else line
        for line, trial, mark in zip(lines, trials, marks, strict=True)
    ]


def _mark(sweep: SweepSummary, trial: TrialReport) -> str:
    if trial.state != "done":
        return trial.state
    picks = {"best": sweep.best, "simplest": sweep.simplest}
    return ", ".join(name for name, pick in picks.items() if pick and pick.id == trial.id)

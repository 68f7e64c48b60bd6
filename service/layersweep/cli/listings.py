"""Tables of sweeps, workers and columns."""

from collections.abc import Sequence

import click

from layersweep.presenting.formatting import format_duration, format_score
from layersweep.presenting.text.terminal import format_table
from layersweep.tables.inspection import Inspection
from layersweep.wording import count
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.reports import SweepSummary, WorkerReport

_LONGEST_CELL = 40


def format_sweeps(sweeps: Sequence[SweepSummary]) -> list[str]:
    headings = [
        ">id",
        "state",
        "sweep",
        "target",
        ">trials",
        "best",
        "estimate",
        "created",
        ">time",
    ]
    rows = [
        [
            sweep.id,
            f"running {sweep.progress:.0%}" if sweep.state == "running" else sweep.state,
            _shorten(sweep.name or sweep.source or "-"),
            _shorten(", ".join(sweep.targets)),
            f"{sweep.trials:,}",
            sweep.best.architecture if sweep.best else "-",
            f"{METRICS[sweep.metric].label} {format_score(sweep.estimate.value, sweep.metric)}"
            if sweep.estimate
            else "-",
            f"{sweep.created_at.astimezone():%Y-%m-%d %H:%M}",
            format_duration(sweep.seconds),
        ]
        for sweep in sweeps
    ]
    return format_table(headings, rows)


def format_workers(workers: Sequence[WorkerReport]) -> list[str]:
    rows = [
        [
            worker.host,
            worker.pid,
            worker.threads,
            f"{worker.started_at.astimezone():%Y-%m-%d %H:%M}",
            "; ".join(
                f"sweep {pack.sweep}: {_shorten(', '.join(pack.architectures)) or 'choosing'} "
                f"for {format_duration(pack.seconds)}"
                for pack in worker.packs
            )
            or "nothing",
        ]
        for worker in workers
    ]
    return format_table(["host", ">pid", ">threads", "started", "running"], rows)


def format_inspection(inspection: Inspection) -> list[str]:
    rows = [
        [
            position,
            column.name,
            column.kind,
            column.role + (f": {column.reason}" if column.reason else ""),
            f"{column.missing:,}",
            "" if column.distinct is None else f"{column.distinct:,}",
            _shorten(", ".join(column.examples)),
        ]
        for position, column in enumerate(inspection.columns, 1)
    ]
    task = f", {inspection.task}" if inspection.task else ""
    size = f"{count(inspection.rows, 'row')}, {count(len(rows), 'column')}{task}"
    headings = [">", "column", "kind", "role", ">missing", ">distinct", "examples"]
    return [click.style(size, bold=True), "", *format_table(headings, rows)]


def _shorten(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."

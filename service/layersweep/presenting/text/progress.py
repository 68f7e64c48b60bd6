"""Notes and progress on standard error: a bar on a terminal, or else a line now and then."""

import sys
from time import monotonic
from typing import TYPE_CHECKING, Self

from layersweep.backend import Watcher
from layersweep.presenting.formatting import format_duration
from layersweep.presenting.text.terminal import note, plain
from layersweep.wording import count
from layersweep_workers.reports import SweepSummary

if TYPE_CHECKING:
    from rich.progress import Progress

_LINE_SECONDS = 10.0
_FITS_DONE = 0.99


class ProgressDisplay(Watcher):
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._last_line = monotonic()
        # The time and share at which it was first seen running: a resumed sweep starts part-way.
        self._start: tuple[float, float] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def note(self, text: str) -> None:
        note(text)

    def progress(self, sweep: SweepSummary) -> None:
        status = self._status(sweep)
        if sys.stderr.isatty():
            if self._bar is None:
                self._bar = _start_bar(f"Sweep {sweep.id}")
            task = self._bar.task_ids[0]
            self._bar.update(task, completed=sweep.progress, status=status, refresh=True)
        elif monotonic() - self._last_line >= _LINE_SECONDS:
            self._last_line = monotonic()
            note(f"Sweep {sweep.id}: {status}")

    def _status(self, sweep: SweepSummary) -> str:
        if sweep.state == "queued":
            return "waiting for a worker" + (f". {plain(sweep.reason)}" if sweep.reason else "")
        now = monotonic()
        self._start = started, share = self._start or (now, sweep.progress)
        status = f"{sweep.progress:.0%}, {count(sweep.fits, 'fit')} done"
        if sweep.progress >= _FITS_DONE:
            return f"{status}, finishing"
        if sweep.progress <= share:
            return status
        left = (now - started) * (1 - sweep.progress) / (sweep.progress - share)
        return f"{status}, about {format_duration(left)} left"


def _start_bar(title: str) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    columns = "{task.description}", BarColumn(), "{task.fields[status]}"
    bar = Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True)
    bar.add_task(title, total=1, status="")
    bar.start()
    return bar

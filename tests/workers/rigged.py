"""The real command line, with fits that a test can watch, hold back or make deadly.

Files in the folder that is the first argument steer it, so that a fault strikes at a known point.
"""

import os
import signal
import sys
import time
from pathlib import Path

from layersweep_engine.sweep.fitting import run_fit
from layersweep_engine.trials.records import Fit
from layersweep_workers import job, packing
from layersweep_workers.broker import Broker
from layersweep_workers.heartbeat import Heartbeat

MOST_FITS = 3
"""Packs this small spread even a quick sweep over several workers."""


class Rig:
    def __init__(self, folder):
        self.folder = Path(folder)

    def switch(self, name, on=True):
        """The switches are hold (fits of fold 1 wait), poison (one fit kills its process),
        deaf (only messages wake a worker) and double (every message is sent twice).
        """
        if on:
            (self.folder / name).touch()
        else:
            (self.folder / name).unlink()

    def is_on(self, name):
        return (self.folder / name).exists()

    def starts(self):
        """The process and fit of every start so far."""
        path = self.folder / "starts"
        rows = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        return [(int(pid), Fit(*map(int, fit))) for pid, *fit in rows]

    def holders(self):
        """The processes that have come to a fit which is held back."""
        return {pid for pid, fit in self.starts() if fit.fold == 1}

    def run_fit(self, problem, trial, fit, control, teach):
        with (self.folder / "starts").open("a") as starts:
            print(os.getpid(), *fit, file=starts)
        if self.is_on("poison") and fit == Fit(1, 1):
            os.kill(os.getpid(), signal.SIGKILL)
        while self.is_on("hold") and fit.fold == 1:
            control.checkpoint(0.0)
            time.sleep(0.01)
        return run_fit(problem, trial, fit, control, teach)


if __name__ == "__main__":
    from layersweep.cli import main

    rig = Rig(sys.argv.pop(1))
    packing.MOST_FITS = MOST_FITS
    job.run_fit = rig.run_fit
    if rig.is_on("deaf"):
        Heartbeat.pause = 3600
    if rig.is_on("double"):
        announce = Broker.announce
        Broker.announce = lambda *given: announce(*given) and announce(*given)
    main()

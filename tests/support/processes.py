"""Child processes that are sure to be ended."""

import os
import subprocess
import sys
from pathlib import Path

from layersweep_workers.store import monitoring
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]


class Processes:
    """Runs `python COMMAND... ARGUMENTS...`, each with its output in a file in `folder`."""

    def __init__(self, folder, command=("-m", "layersweep"), **settings):
        self.folder = Path(folder)
        self.command = [sys.executable, *command]
        self.settings = settings
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.kill()
            process.wait()

    def start(self, *arguments, **options):
        settings = {f"LAYERSWEEP_{key.upper()}": str(value) for key, value in self.settings.items()}
        log = self.folder / f"process-{len(self.started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*self.command, *map(str, arguments)],
                env=os.environ | settings,
                cwd=ROOT,
                stdout=output,
                stderr=output,
                **options,
            )
        process.log = log
        self.started.append(process)
        return process

    def start_workers(self, store, count=1, threads=1):
        """Return once they are all on the roll."""
        workers = [self.start("worker", "--threads", threads) for _ in range(count)]

        def listed():
            for worker in workers:
                assert worker.poll() is None, worker.log.read_text()
            return {each.pid for each in workers} <= {w.pid for w in monitoring.list_workers(store)}

        wait_until(listed)
        return workers

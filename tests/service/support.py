"""Running commands and services for tests: in this process, or as processes of their own."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
from click.testing import CliRunner

from layersweep import Client, example_path
from layersweep.cli import program
from layersweep.server.running import address_of, listen, open_server
from tests.support.waiting import wait_until

EXAMPLE = str(example_path())
QUICK = {"target": "diagnosis", "arch": "linear,4,8", "search": "grid", "folds": 3, "epochs": 8}
LONG = {"target": "diagnosis", "sizes": "8-47", "layers": 2, "search": "grid", "recipe": "classic"}
LONG |= {"epochs": 100, "patience": 100}
"""200 short fits: long enough to be caught part-way."""
ENDLESS = {"target": "diagnosis", "arch": "64", "epochs": 1_000_000}


def as_flags(options):
    return [word for name, value in options.items() for word in (f"--{name}", str(value))]


def invoke(*arguments, status=0):
    """Run a command in this process. An exception that escapes it would be a traceback."""
    result = CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def invoke_json(*arguments, status=0):
    return json.loads(invoke(*arguments, "--json", status=status).stdout)


def scores(trials):
    """What must not depend on where or how often a sweep was run. `trials` are JSON objects."""
    return [(each["id"], each["architecture"], each["score"], each["fits"]) for each in trials]


@dataclass
class Service:
    url: str
    token: str
    client: Client
    http: httpx.Client
    """Sends the token."""


@contextmanager
def running_service():
    """`layersweep serve` in a thread, on the database and broker of the environment."""
    token = secrets.token_hex(16)
    with listen("127.0.0.1", 0) as listener, open_server(token) as server:
        url = address_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        headers = {"Authorization": f"Bearer {token}"}
        try:
            wait_until(lambda: server.started, what="the service")
            with (
                Client(url, token) as client,
                httpx.Client(base_url=url, headers=headers, timeout=60) as http,
            ):
                yield Service(url, token, client, http)
        finally:
            server.should_exit = True
            thread.join()


class Command(subprocess.Popen):
    """A command as a real process. Leaving the block kills it, if it still runs."""

    def __init__(self, *arguments, **environment):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        super().__init__(
            [sys.executable, "-m", "layersweep", *map(str, arguments)],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )

    def __exit__(self, *details):
        self.kill()
        super().__exit__(*details)
        self._log.close()

    @property
    def log(self):
        """Its standard error so far."""
        self._log.seek(0)
        return self._log.read()

    def finish(self, status=0):
        """Wait for its end, and return its standard output."""
        output = self.communicate(timeout=120)[0]
        assert self.returncode == status, self.log
        return output

    def first_line(self):
        line = self.stdout.readline()
        assert line, self.log
        return line

"""Real Redis and PostgreSQL servers on free loopback ports, which can be stopped and restarted."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.support.waiting import wait_until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_program(name):
    """Look on PATH, then where Debian keeps PostgreSQL's programs."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian)]))
    if path is None:
        raise RuntimeError(f"The tests need {name}. Install it, or run them with `make test`.")
    return path


class Server:
    """A process with a folder of its own. As a context manager it starts, then cleans up."""

    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="layersweep-test-"))
        self.port = free_port()
        self.password = secrets.token_hex(8)
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"

        def serving():
            if self.process.poll() is not None:
                raise RuntimeError(f"{type(self).__name__} ended:\n{log.read_text()}")
            return self.answers()

        with log.open("a") as output:
            self.process = self.launch(stdout=output, stderr=output, cwd=self.folder)
        wait_until(serving)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()


class RedisServer(Server):
    """It saves nothing, so it restarts empty."""

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def launch(self, **options):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        command = [find_program("redis-server"), *address, "--requirepass", self.password]
        return subprocess.Popen([*command, "--save", ""], **options)

    def answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class PostgresServer(Server):
    stop_signal = signal.SIGINT  # A fast shutdown, which cuts off every client.

    def __init__(self, durable=False):
        super().__init__()
        self.durable = durable
        self.account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)
        options = ["--username=layersweep", "--pwfile=password", "--auth=scram-sha-256"]
        subprocess.run(
            [find_program("initdb"), *options, "--encoding=UTF8", "--locale=C", "-N", "data"],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.account,
        )

    def url(self, database="postgres"):
        return f"postgresql://layersweep:{self.password}@127.0.0.1:{self.port}/{database}"

    def create_database(self):
        """Return the URL of a new, empty database."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def launch(self, **options):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command = [find_program("postgres"), "-D", "data", *address, "-c", f"fsync={self.durable}"]
        return subprocess.Popen(command, **self.account, **options)

    def answers(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

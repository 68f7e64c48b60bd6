"""Commands for whoever operates the service, its workers and its database."""

import os
import secrets
import signal
import socket
import sys
from contextlib import suppress
from urllib.parse import urlencode

import click

from layersweep.backend import connect
from layersweep.cli import flags
from layersweep.cli.listings import format_workers
from layersweep.cli.logs import start_logging
from layersweep.cli.printing import TROUBLE, fail, say, say_json
from layersweep.presenting.text.terminal import plain
from layersweep_engine.errors import InputError
from layersweep_workers.environment import broker_url

_log_level_flag = click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning"]),
    default="info",
    help="How much to log. Each line on standard error is a JSON object.",
)


@flags.command("serve", "serve", "serve --host 0.0.0.0 --port 8080")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="The port: 8000 unless set. 0 takes any free one.",
)
@flags.threads_flag
@_log_level_flag
@flags.json_flag
def serve_command(host: str, port: int, threads: int | None, log_level: str, as_json: bool) -> None:
    """Serve the HTTP API and the web page, and print the link to open.

    With no LAYERSWEEP_BROKER_URL, this process trains the sweeps too. Every request needs
    LAYERSWEEP_TOKEN. If that is unset, a token is made, and the link carries it.
    """
    from layersweep.server.running import address_of, listen, open_server

    start_logging(log_level)
    chosen = os.environ.get("LAYERSWEEP_TOKEN", "").strip()
    token = chosen or secrets.token_hex(20)
    with listen(host, port) as listener, open_server(token, threads) as server:
        url = address_of(listener)
        # A lasting token is shown to a person, but is kept out of log files.
        shown = not chosen or sys.stdout.isatty()
        link = f"{url}/?{urlencode({'token': token})}" if shown else f"{url}/"
        if as_json:
            # One line, as whoever reads it cannot wait for the end of the output.
            say_json({"url": url, "link": link, "token": token if shown else None}, indent=None)
        else:
            say(f"Open {link}")
        # Uvicorn raises the signal again once it has stopped. Unwinding hands back our packs.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            server.run([listener])


@flags.command("worker", "worker", "worker --threads 4")
@flags.threads_flag
@_log_level_flag
def worker_command(threads: int | None, log_level: str) -> None:
    """Train queued sweeps until stopped.

    It needs only LAYERSWEEP_DATABASE_URL and LAYERSWEEP_BROKER_URL. Ctrl-C or SIGTERM hands its
    work back to the other workers.
    """
    if not (broker := broker_url()):
        raise InputError(
            "A worker needs Redis. Set LAYERSWEEP_BROKER_URL, like redis://127.0.0.1:6379/0."
        )
    from layersweep_workers.celery_worker import run_worker
    from layersweep_workers.store import open_store

    start_logging(log_level)
    with open_store() as store:
        run_worker(store, broker, threads)


@flags.command("workers", "workers", "workers --here")
@click.option("--here", is_flag=True, help="Only those on this host; exit status 1 if none is.")
@flags.json_flag
def workers_command(here: bool, as_json: bool) -> None:
    """List the live workers, and what each is running."""
    with connect() as backend:
        workers = backend.list_workers()
    workers = [worker for worker in workers if not here or worker.host == socket.gethostname()]
    if as_json:
        say_json(workers)
    elif workers:
        say("\n".join(format_workers(workers)))
    if not workers:
        fail("No worker is running here." if here else "No worker is running.", TROUBLE * here)


@flags.command("migrate", "migrate")
@flags.json_flag
def migrate_command(as_json: bool) -> None:
    """Create or upgrade the database at LAYERSWEEP_DATABASE_URL.

    Every command does this when it has to. A deployment runs it first, to fail early.
    """
    from layersweep_workers.store import open_store

    with open_store() as store:
        if as_json:
            say_json({"database": store.url})
        else:
            say(f"{plain(store.url)} is up to date.")

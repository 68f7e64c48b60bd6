"""Running the application: its socket, its token, and whoever trains its sweeps."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from layersweep.backend.local import LocalBackend
from layersweep.server.app import create_app
from layersweep_engine.errors import InputError
from layersweep_workers.broker import Broker
from layersweep_workers.embedded import EmbeddedWorker
from layersweep_workers.environment import broker_url
from layersweep_workers.store import open_store

# Within the ten seconds that Docker allows before it kills.
_SHUTDOWN_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    """Bound before anything else starts, so that a taken port is one quick message."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, UnicodeError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another --host or --port."
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def address_of(listener: socket.socket) -> str:
    """The URL at which a browser on this machine finds it."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def open_server(token: str, threads: int | None = None) -> Iterator[uvicorn.Server]:
    """A server that is ready to `run` on a socket."""
    url = broker_url()
    with (
        open_store() as store,
        Broker(store, url) if url else EmbeddedWorker(store, threads) as dispatcher,
    ):

        async def check_worker() -> None:
            """A service that takes sweeps and trains none is worse than one that has ended."""
            if isinstance(dispatcher, EmbeddedWorker) and dispatcher.failure:
                raise dispatcher.failure

        yield uvicorn.Server(
            uvicorn.Config(
                create_app(LocalBackend(store, dispatcher, threads), token),
                log_config=None,
                access_log=False,  # It would print the token in a link's query string.
                server_header=False,
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
                callback_notify=check_worker,
                timeout_notify=1,
            )
        )

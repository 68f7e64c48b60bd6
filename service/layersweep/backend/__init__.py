"""Where sweeps are kept and run: in this process, or by a service. Callers need not know which."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from layersweep.backend.base import Backend, Preview, Watcher
from layersweep_workers.environment import broker_url

__all__ = ["Backend", "Preview", "Watcher", "connect"]


@contextmanager
def connect(threads: int | None = None, announce: bool = False) -> Iterator[Backend]:
    """The service that LAYERSWEEP_SERVER names, or else the database and this process's cores.

    Only with `announce` is the broker told of queued sweeps, as Celery is slow to import.
    """
    if os.environ.get("LAYERSWEEP_SERVER"):
        from layersweep.backend.remote import RemoteBackend

        with RemoteBackend() as remote:
            yield remote
        return
    from layersweep.backend.local import LocalBackend
    from layersweep_workers.store import open_store

    with ExitStack() as stack:
        backend = stack.enter_context(LocalBackend(open_store(), threads=threads))
        if announce and (url := broker_url()):
            from layersweep_workers.broker import Broker

            backend.dispatcher = stack.enter_context(Broker(backend.store, url))
        yield backend

"""Celery on Redis, which tells idle workers at once that a sweep has packs to claim.

A message holds a sweep's id and grants nothing, so one that is lost, late or doubled is harmless.
"""

import logging
import time
from typing import Self
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from layersweep_engine.errors import InputError
from layersweep_workers.environment import hide_password
from layersweep_workers.errors import StoreError
from layersweep_workers.store import Store, monitoring

logger = logging.getLogger(__name__)

QUEUE = "layersweep"
TASK = "layersweep.work"

_SOCKET_SECONDS = 2.0
_REST_SECONDS = 2.0
_FAILURES = (KombuError, RedisError, OSError, StoreError)


class Broker:
    def __init__(self, store: Store, url: str) -> None:
        self.url = hide_password(url)
        self.app = _create_app(url)
        self._store = store
        self._resting_until = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.app.close()

    def announce(self, sweep_id: int) -> bool:
        """Send one message for each worker. If that fails, they find the sweep by themselves."""
        if time.monotonic() < self._resting_until:
            return False
        try:
            for _ in range(max(monitoring.count_workers(self._store), 1)):
                self.app.send_task(TASK, (sweep_id,), queue=QUEUE)
        except _FAILURES as error:
            # A broker that hangs must not cost its timeout at every round.
            self._resting_until = time.monotonic() + _REST_SECONDS
            logger.warning("Cannot reach the broker %s: %s", self.url, error)
            return False
        return True

    def ping(self) -> bool:
        try:
            with self.app.connection_for_write() as connection:
                return bool(connection.default_channel.client.ping())
        except _FAILURES:
            return False


def _create_app(url: str) -> Celery:
    _check(url)
    app = Celery("layersweep", set_as_current=False, fixups=[])
    app.conf.update(
        # Unlike broker_url, these two are not overridden by another project's CELERY_BROKER_URL.
        broker_read_url=url,
        broker_write_url=url,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "socket_timeout": _SOCKET_SECONDS,
            "socket_connect_timeout": _SOCKET_SECONDS,
            "socket_keepalive": True,
            "max_retries": 0,
        },
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        accept_content=["json"],
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    return app


def _check(url: str) -> None:
    try:
        parts = urlsplit(url)
        rest = parts.path + parts.query + parts.fragment
        valid = parts.scheme in ("redis", "rediss") and parts.port != 0 and "@" not in rest
        valid = valid and int(parts.path.strip("/") or 0) >= 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(
            f"{hide_password(url)} is not a broker URL. Write redis://:password@host:6379/0, "
            "with any / # ? or @ in the password percent-encoded."
        )

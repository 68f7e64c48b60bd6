"""A log line and a measurement for every request, and the store's counts for Prometheus."""

import logging
import time
from collections.abc import Iterator
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from layersweep_workers.errors import StoreError
from layersweep_workers.store import Store, monitoring

logger = logging.getLogger("layersweep.http")

# These are polled, so a line for each answer would bury the rest.
_POLLED = ("/health", "/ready", "/metrics", "/api/sweeps/{sweep}/summary")
_GAUGES = {
    "trials": "Trials stored.",
    "fits": "Finished fits stored.",
    "queued_packs": "Packs waiting for a worker.",
    "running_packs": "Packs being trained.",
    "workers": "Live workers.",
    "worker_threads": "Threads of the live workers.",
}


class StoreCollector(Collector):
    def __init__(self, store: Store) -> None:
        self.store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            counts = monitoring.count(self.store)
        except StoreError:
            counts = None
        yield GaugeMetricFamily("layersweep_database_up", "1 if it answers.", counts is not None)
        if counts is None:
            return
        sweeps = GaugeMetricFamily("layersweep_sweeps", "Sweeps, by state.", labels=["state"])
        for state, number in counts.sweeps.items():
            sweeps.add_metric([state], number)
        yield sweeps
        for name, meaning in _GAUGES.items():
            yield GaugeMetricFamily(f"layersweep_{name}", meaning, getattr(counts, name))


class RequestObserver:
    """Never records a query string or a header, as either may hold the token."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self.app = app
        self.durations = Histogram(
            "layersweep_http_request_seconds",
            "The time taken to answer.",
            ["method", "route", "status"],
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_and_note)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Labels come from closed sets, or clients could make series without end.
        route = getattr(scope.get("route"), "path", "unknown")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "unknown"
        self.durations.labels(method, route, status).observe(seconds)
        facts = {"method": method, "path": scope["path"], "status": status}
        level = logging.DEBUG if route in _POLLED and status < 400 else logging.INFO
        logger.log(level, "request", extra={"facts": facts | {"seconds": round(seconds, 4)}})

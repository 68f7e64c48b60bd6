"""A worker that Celery wakes, through Redis."""

import logging
import signal
import threading

from layersweep_workers.broker import TASK, Broker
from layersweep_workers.store import Store
from layersweep_workers.worker import Worker

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.1


def run_worker(store: Store, broker_url: str, threads: int | None = None) -> None:
    """Work until SIGTERM or SIGINT, then hand back whatever is unfinished."""
    signalled: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signalled.append(received))

    broker = Broker(store, broker_url)
    with Worker(store, threads, on_round=broker.announce) as worker:
        logger.info(
            "Worker %s has %d threads, the database %s and the broker %s.",
            *(worker.name, worker.threads, store.url, broker.url),
        )
        # Celery cannot be stopped while it waits to reconnect, so it gets a thread to itself.
        consumer = threading.Thread(target=_consume, args=(broker, worker), daemon=True)
        consumer.start()
        while consumer.is_alive() and not signalled and worker.failure is None:
            consumer.join(_WATCH_SECONDS)
    if worker.failure is not None:
        raise worker.failure
    if not signalled:
        raise RuntimeError("Celery stopped by itself. The log above says why.")
    logger.info("Worker %s has stopped.", worker.name)


def _consume(broker: Broker, worker: Worker) -> None:
    def work(sweep_id: int) -> None:
        """The database, not the message, decides which packs come first."""
        logger.debug("Woken for sweep %s.", sweep_id)
        worker.drain()

    broker.app.set_current()  # For this thread. Celery looks its tasks up there.
    broker.app.task(work, name=TASK, shared=False)
    # The solo pool takes no message while a task runs, which leaves it to an idle worker.
    broker.app.WorkController(
        hostname=worker.name,
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()

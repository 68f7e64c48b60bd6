"""Training queued sweeps inside the service's own process, when there is no broker."""

from layersweep_workers.store import Store
from layersweep_workers.worker import Worker


class EmbeddedWorker(Worker):
    """A worker that stands in for the broker too, with the same two methods."""

    def __init__(self, store: Store, threads: int | None = None) -> None:
        super().__init__(store, threads)

    def announce(self, sweep_id: int) -> bool:
        self.wake()
        return self.ping()

    def ping(self) -> bool:
        return self.failure is None

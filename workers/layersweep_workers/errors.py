"""What can go wrong in keeping and running sweeps. Every message is fit to show a user."""

from layersweep_engine.errors import InputError, NewerVersionError
from layersweep_engine.versions import METHOD


class NotFoundError(InputError):
    """No sweep, trial or upload has that id."""


class ConflictError(InputError):
    """The sweep's state does not allow what was asked."""


class LaterMethodError(NewerVersionError):
    def __init__(self, sweep_id: int, method: int) -> None:
        super().__init__("sweep", f"its method is {method}, not {METHOD}")
        self.sweep_id = sweep_id


class StoreError(Exception):
    """The database cannot be reached or written. The message holds no password."""


class StoreUnreachableError(StoreError):
    """The database is down or busy, so the same call may succeed later."""


class StoreFullError(StoreError):
    """The database's disk is full."""


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped a local sweep, which is now cancelled and can be resumed."""

    def __init__(self, sweep_id: int) -> None:
        super().__init__(sweep_id)
        self.sweep_id = sweep_id


def no_such_sweep(reference: object) -> NotFoundError:
    return NotFoundError(f"There is no sweep {reference!r:.40}. `layersweep list` shows them all.")


def check_method(sweep_id: int, method: int) -> None:
    if method > METHOD:
        raise LaterMethodError(sweep_id, method)

"""What can go wrong between a user and a sweep. Every message is fit to show as it is."""

from collections.abc import Iterator
from contextlib import contextmanager


class ServiceError(Exception):
    """The service cannot be reached, or could not do what it was asked."""


class SweepError(Exception):
    """The sweep failed or was cancelled, so it has no answer."""


class MissingExtraError(ImportError):
    """The feature needs a package that a plain install leaves out."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put around an import that works only with that extra installed."""
    try:
        yield
    except ModuleNotFoundError as missing:
        raise MissingExtraError(
            f"This needs the package {missing.name}. Install layersweep with its {extra} extra: "
            f'run pip install ".[{extra}]" in its source folder.'
        ) from None

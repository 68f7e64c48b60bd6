"""One message for whatever a format's library raises on a broken file."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from layersweep.errors import MissingExtraError
from layersweep_engine.errors import InputError


@contextmanager
def reporting_damage(format: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MissingExtraError):
        raise
    except MemoryError as error:
        raise InputError(
            f"The {format} file is damaged, or needs more memory than there is. "
            "Export it again, or a part of it."
        ) from error
    except (Exception, pl.exceptions.PanicException) as error:  # Damage surfaces as any error.
        raise InputError(f"The {format} file is damaged or cut short. Export it again.") from error

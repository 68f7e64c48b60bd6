"""Opening the store, and running a function as a read or as one transaction."""

import copy
import sqlite3
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import Connection, inspect, select
from sqlalchemy import exc as sql_errors

from layersweep_workers.environment import database_url, hide_password
from layersweep_workers.errors import StoreError, StoreFullError, StoreUnreachableError
from layersweep_workers.store.backends import choose_backend
from layersweep_workers.store.schema import REVISION, VERSION_TABLE, sweeps

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_TRIES = 3
_FAILURES = (sql_errors.DBAPIError, sql_errors.TimeoutError, sqlite3.Error, OSError)


class Store:
    """A database at the current schema. Threads may share one; forked processes may not."""

    def __init__(self, url: str) -> None:
        self.url = hide_password(url)
        self._backend = choose_backend(url)
        self._on_error: Callable[[StoreError], None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._backend.engine.dispose()

    def persistent(self, on_error: Callable[[StoreError], None]) -> Self:
        """A view of this store that tries a failed call again whenever `on_error` returns."""
        view = copy.copy(self)
        view._on_error = on_error
        return view

    def ping(self) -> None:
        self.read(lambda connection: connection.execute(select(sweeps.c.id).limit(1)).all())

    def read(self, query: Callable[[Connection], _Result]) -> _Result:
        def attempt() -> _Result:
            with self._backend.engine.connect() as connection:
                return query(connection)

        return self._retry(attempt)

    def write(self, change: Callable[[Connection], _Result]) -> _Result:
        """A commit that raised may have landed, so `change` must be harmless to repeat."""

        def attempt() -> _Result:
            with self._backend.write() as connection:
                return change(connection)

        return self._retry(attempt)

    def reclaim_space(self) -> None:
        self._retry(self._backend.reclaim_space)

    def migrate(self) -> None:
        self._retry(self._backend.prepare)
        if self.read(_revision) != REVISION:
            # Alembic is slow to import, and only needed when the schema is behind.
            from layersweep_workers.store.migrations import upgrade

            def locked_upgrade(connection: Connection) -> None:
                self._backend.lock_schema(connection)
                upgrade(connection)

            self.write(locked_upgrade)

    def _retry(self, attempt: Callable[[], _Result]) -> _Result:
        tries = 0
        while True:
            try:
                return attempt()
            except _FAILURES as error:
                tries += 1
                if tries < _TRIES and _lost_a_race(error):
                    continue
                if self._on_error is None:
                    raise self._explain(error) from error
                self._on_error(self._explain(error))

    def _explain(self, error: Exception) -> StoreError:
        if self._backend.is_full(error):
            return StoreFullError(
                f"The disk of the database {self.url} is full, or refuses writes. "
                "Free some space, then resume: all that was recorded is safe."
            )
        cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
        timed_out = isinstance(error, TimeoutError | sql_errors.TimeoutError)
        if timed_out or self._backend.is_unreachable(error):
            return StoreUnreachableError(f"Cannot reach the database {self.url}: {cause}.")
        return StoreError(f"Cannot use the database {self.url}: {cause}.")


def open_store(url: str | None = None) -> Store:
    """Open the database at `url`, or the configured one, and bring its schema up to date."""
    store = Store(url or database_url())
    try:
        store.migrate()
    except BaseException:
        store.close()
        raise
    return store


def reads(
    query: Callable[Concatenate[Connection, _Arguments], _Result],
) -> Callable[Concatenate[Store, _Arguments], _Result]:
    """Callers pass a store, and the function gets a connection to it."""

    @wraps(query)
    def run(store: Store, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return store.read(lambda connection: query(connection, *args, **kwargs))

    return run


def writes(
    change: Callable[Concatenate[Connection, _Arguments], _Result],
) -> Callable[Concatenate[Store, _Arguments], _Result]:
    """Callers pass a store, and the function runs as one transaction in it."""

    @wraps(change)
    def run(store: Store, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return store.write(lambda connection: change(connection, *args, **kwargs))

    return run


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def _lost_a_race(error: Exception) -> bool:
    """A stale connection, a deadlock or a key that another just took: try again at once."""
    return isinstance(error, sql_errors.DBAPIError) and (
        error.connection_invalidated
        or isinstance(error, sql_errors.IntegrityError)
        or getattr(error.orig, "sqlstate", None) == "40P01"
    )

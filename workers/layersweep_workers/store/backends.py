"""Where SQLite and PostgreSQL differ: connecting, locking, errors and giving space back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from layersweep_engine.errors import InputError
from layersweep_workers.environment import hide_password

if TYPE_CHECKING:
    from filelock import BaseFileLock

_LOCK_SECONDS = 120
_MIGRATION_LOCK = int.from_bytes(b"lyrsweep")


class SQLite:
    def __init__(self, url: URL) -> None:
        if url.database in (None, "", ":memory:"):
            raise InputError("A SQLite database needs a file, like sqlite:///sweeps.db.")
        self._path = Path(url.database).expanduser().resolve()
        self._turn = threading.Lock()
        self.engine = create_engine(
            url.set(database=str(self._path)),
            connect_args={"timeout": _LOCK_SECONDS, "isolation_level": None},
            hide_parameters=True,
            pool_use_lifo=True,
        )
        event.listen(self.engine, "connect", self._configure)

    def prepare(self) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.engine.connect() as connection:
            if connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal":
                return
        # A fit's row is a few kilobytes, which would leave small pages half empty.
        self._run_alone(
            "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
        )

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._turn, self._file_lock, self.engine.begin() as connection:
            # A transaction that reads first cannot become a write once another has written.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def lock_schema(self, connection: Connection) -> None:
        """Every write already has the whole file to itself."""

    def reclaim_space(self) -> None:
        # A reader may keep the log from shrinking, and is not worth holding up writers for.
        self._run_alone(
            "PRAGMA incremental_vacuum; PRAGMA busy_timeout = 1000; "
            f"PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = {_LOCK_SECONDS * 1000}"
        )

    def is_unreachable(self, error: BaseException) -> bool:
        return _sqlite_code(error).startswith("SQLITE_BUSY")

    def is_full(self, error: BaseException) -> bool:
        return _sqlite_code(error) in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")

    @cached_property
    def _file_lock(self) -> "BaseFileLock":
        """Before 3.51.3, a commit that meets another process's checkpoint can corrupt the file.

        Checkpoints happen inside commits, so with writers taking turns the two never meet.
        """
        from filelock import FileLock

        return FileLock(f"{self._path}.lock", timeout=_LOCK_SECONDS, poll_interval=0.002)

    def _run_alone(self, script: str) -> None:
        with self._turn, self._file_lock, self.engine.connect() as connection:
            connection.connection.executescript(script)

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; "
            "PRAGMA journal_size_limit = 33554432"
        )


class PostgreSQL:
    def __init__(self, url: URL) -> None:
        # Without these, a machine that vanishes leaves its connections waiting for hours.
        timeouts = {"connect_timeout": "5", "keepalives_idle": "5", "tcp_user_timeout": "15000"}
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=timeouts | dict(url.query)),
            hide_parameters=True,
            pool_use_lifo=True,
        )
        event.listen(self.engine, "connect", self._configure)

    def prepare(self) -> None:
        """The database itself is its administrator's to create."""

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            yield connection

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")

    def reclaim_space(self) -> None:
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM (SKIP_LOCKED) chunks")

    def is_unreachable(self, error: BaseException) -> bool:
        if isinstance(error, DBAPIError) and error.connection_invalidated:
            return True
        # Class 54 is a statement past one of PostgreSQL's limits, which no wait will mend.
        return isinstance(error, OperationalError) and not _sqlstate(error).startswith("54")

    def is_full(self, error: BaseException) -> bool:
        return _sqlstate(error) == "53100"

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        # A worker that freezes inside a transaction must not keep a sweep's row locked.
        connection.execute("SET idle_in_transaction_session_timeout = '10s'")
        connection.commit()


def choose_backend(address: str) -> SQLite | PostgreSQL:
    try:
        url = make_url(address)
        if url.get_backend_name() == "sqlite":
            return SQLite(url)
        # An unescaped @ would put part of the password into messages about the host.
        escaped = "@" not in f"{url.host}{url.database}"
        if url.get_backend_name() in ("postgresql", "postgres") and escaped:
            return PostgreSQL(url)
    except InputError:
        raise
    except (ArgumentError, ValueError):
        pass
    raise InputError(
        f"{hide_password(address)} is not a database URL. Write sqlite:///sweeps.db or "
        "postgresql://user:password@host/database, with any @ in the password as %40."
    )


def _sqlstate(error: BaseException) -> str:
    return getattr(getattr(error, "orig", None), "sqlstate", None) or ""


def _sqlite_code(error: BaseException) -> str:
    return getattr(getattr(error, "orig", error), "sqlite_errorname", "")

import secrets
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from layersweep_engine.errors import InputError
from layersweep_workers import environment
from layersweep_workers.errors import StoreError, StoreUnreachableError
from layersweep_workers.store import open_store, queries, schema
from tests.support.servers import free_port
from tests.workers.by_hand import change, create, sql


def python(script, *arguments):
    return subprocess.Popen([sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE)


def test_the_migrations_build_the_schema(store):
    def differences(connection):
        options = {"version_table": schema.VERSION_TABLE}
        context = MigrationContext.configure(connection, opts=options)
        return context.get_current_revision(), compare_metadata(context, schema.metadata)

    assert store.read(differences) == (schema.REVISION, [])


def test_processes_that_start_together_all_open_a_new_database(database_url, tmp_path):
    script = """
import os, sys, time
import layersweep_workers.store.migrations
from layersweep_workers.store import open_store
print(flush=True)
while not os.path.exists(sys.argv[2]):
    time.sleep(0.001)
open_store(sys.argv[1]).ping()
"""
    processes = [python(script, database_url, tmp_path / "go") for _ in range(4)]
    for process in processes:
        process.stdout.readline()
    (tmp_path / "go").touch()
    assert [process.wait() for process in processes] == [0] * 4


def test_threads_may_migrate_several_databases_at_once(tmp_path):
    def count_sweeps(index):
        with open_store(f"sqlite:///{tmp_path}/{index % 3}.db") as store:
            return queries.list_sweeps(store).total

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(count_sweeps, range(6))) == [0] * 6


def test_reading_imports_nothing_heavy(sqlite_store):
    create(sqlite_store)
    script = """
import sys
from layersweep_workers.store import leaderboard, open_store, queries
store = open_store()
queries.list_sweeps(store), queries.get_sweep(store, 1), leaderboard.list_trials(store, 1)
print(sorted({"alembic", "celery", "numba", "numpy"} & set(sys.modules)))
"""
    assert python(script).communicate()[0] == b"[]\n"


def test_a_database_from_a_newer_version_is_refused(store, database_url):
    change(store, f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer layersweep"):
        open_store(database_url)


def test_the_default_database_is_a_private_file_in_the_data_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("LAYERSWEEP_DATABASE_URL")
    monkeypatch.setenv("HOME", str(tmp_path / "a b%20c?"))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    open_store().close()
    (path,) = (tmp_path / "a b%20c?").rglob("layersweep.db")
    assert path.parent.stat().st_mode & 0o077 == 0


def test_sqlite_readers_do_not_block_writers_and_keys_are_enforced(sqlite_store):
    assert sql(sqlite_store, "PRAGMA journal_mode") == [("wal",)]
    assert sql(sqlite_store, "PRAGMA foreign_keys") == [(1,)]


def test_a_file_that_is_not_a_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b\n" * 1000)
    with pytest.raises(StoreError, match=r"table\.csv: file is not a database"):
        open_store(f"sqlite:///{path}")
    assert path.read_text() == "a,b\n" * 1000


def test_a_restart_of_postgresql_goes_unnoticed(postgres_server, postgres_url):
    with open_store(postgres_url) as store:
        postgres_server.restart()
        assert create(store) == 1


def test_a_statement_that_postgresql_refuses_is_not_taken_for_an_outage(postgres_url):
    with open_store(postgres_url) as store, pytest.raises(StoreError, match="Cannot use"):
        create(store, key=secrets.token_hex(10_000))


def test_an_unreachable_database_is_named_without_its_password():
    with pytest.raises(StoreUnreachableError, match=r"postgresql://me:\*\*\*@127") as caught:
        open_store(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/sweeps")
    assert "hunter2" not in f"{caught.value} {caught.value.__cause__}"


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@127.0.0.1/sweeps",
        "me:hunter2@127.0.0.1/sweeps",
        "postgresql://me:a@hunter2@127.0.0.1/sweeps",
        "postgresql://me:hunter2@127.0.0.1:port/sweeps",
        "sweeps.db",
        "sqlite://",
    ],
)
def test_a_bad_url_gets_an_example_and_keeps_its_password(url):
    with pytest.raises(InputError, match=r"sqlite:///sweeps\.db") as caught:
        open_store(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("redis://:secret@host:6379/0", "redis://:***@host:6379/0"),
        ("postgresql+psycopg://me:s/e:c@ret@host/db", "postgresql+psycopg://me:***@host/db"),
        ("postgresql://h/db?password=secret&user=me", "postgresql://h/db?password=***&user=me"),
        ("postgresql://h:5/db?password=sec@ret", "postgresql://h:5/db?password=***"),
        ("postgresql://me@host:5432/db", "postgresql://me@host:5432/db"),
        ("sqlite:////home/me@lab/sweeps.db", "sqlite:////home/me@lab/sweeps.db"),
    ],
)
def test_passwords_are_hidden(url, shown):
    assert environment.hide_password(url) == shown


@pytest.mark.parametrize("value", ["0", "soon", "-3"])
def test_a_bad_lease_is_refused(monkeypatch, value):
    monkeypatch.setenv("LAYERSWEEP_LEASE_SECONDS", value)
    with pytest.raises(InputError, match="LAYERSWEEP_LEASE_SECONDS"):
        environment.lease_seconds()

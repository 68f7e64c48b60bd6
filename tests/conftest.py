"""Fixtures for every suite: an environment of each test's own, and real servers."""

import os

import pytest

from tests.support.servers import PostgresServer, RedisServer


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    """Keep every test away from the user's own database, broker and service."""
    for name in ("BROKER_URL", "SERVER", "TOKEN", "LEASE_SECONDS"):
        monkeypatch.delenv(f"LAYERSWEEP_{name}", raising=False)
    path = tmp_path_factory.mktemp("database") / "layersweep.db"
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", f"sqlite:///{path}")


@pytest.fixture(scope="session")
def postgres_server():
    """Shared by the session's tests: whoever stops it must start it again."""
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    return postgres_server.create_database()


@pytest.fixture
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """An empty database of each kind in turn."""
    if request.param == "sqlite":
        return os.environ["LAYERSWEEP_DATABASE_URL"]
    return request.getfixturevalue("postgres_url")

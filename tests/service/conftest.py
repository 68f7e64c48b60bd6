"""A database that already holds finished sweeps, and both ways of reaching it."""

import os
import shutil

import pytest

from tests.service.support import EXAMPLE, QUICK, as_flags, invoke, running_service


@pytest.fixture(scope="session")
def swept_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("swept") / "layersweep.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LAYERSWEEP_SERVER", raising=False)
        patch.setenv("LAYERSWEEP_DATABASE_URL", f"sqlite:///{path}")
        invoke("run", EXAMPLE, *as_flags(QUICK))
    return path


@pytest.fixture
def swept(swept_file):
    """The test's database holds sweep 1: QUICK, on the example."""
    shutil.copy(swept_file, os.environ["LAYERSWEEP_DATABASE_URL"].removeprefix("sqlite:///"))


@pytest.fixture
def service(swept):
    with running_service() as running:
        yield running


@pytest.fixture(params=["local", "through a service"])
def anywhere(request, swept, monkeypatch):
    """Commands use the database itself, and then a service that owns it."""
    if request.param != "local":
        service = request.getfixturevalue("service")
        monkeypatch.setenv("LAYERSWEEP_SERVER", service.url)
        monkeypatch.setenv("LAYERSWEEP_TOKEN", service.token)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path

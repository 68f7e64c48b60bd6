import pytest

from layersweep_engine import kernels
from layersweep_workers.store import open_store
from tests.support.processes import Processes
from tests.workers.rigged import Rig


@pytest.fixture
def store(database_url):
    """A store on each kind of database in turn."""
    with open_store(database_url) as opened:
        yield opened


@pytest.fixture
def sqlite_store():
    with open_store() as opened:
        yield opened


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


@pytest.fixture
def processes(rig):
    kernels.warm_up()  # So that no child has to compile.
    with Processes(rig.folder, ("-m", "tests.workers.rigged", rig.folder)) as started:
        yield started

"""What users stored with any released version opens whole in this one."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest

from tests.service.support import invoke, invoke_json
from tests.stored.keep import observe
from tests.support.servers import find_program

VERSIONS = sorted(table.parent for table in Path(__file__).parent.glob("*/table.csv"))
each_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


def unzip(path):
    return gzip.decompress(path.read_bytes())


def assert_holds(seen, kept):
    """A later version may show more, and another processor may round differently."""
    if isinstance(kept, dict):
        for name, value in kept.items():
            assert_holds(seen[name], value)
    elif isinstance(kept, list):
        for pair in zip(seen, kept, strict=True):
            assert_holds(*pair)
    else:
        assert seen == (pytest.approx(kept, abs=1e-4) if isinstance(kept, float) else kept)


def test_there_is_a_version_to_open():
    assert VERSIONS


@each_version
def test_a_database_opens_whole_and_can_be_worked_on(folder, database_url, monkeypatch, tmp_path):
    kind = database_url.partition(":")[0]
    content = unzip(folder / f"{kind}.gz")
    if kind == "sqlite":
        Path(database_url.removeprefix("sqlite:///")).write_bytes(content)
    else:
        restore = [find_program("psql"), "--set=ON_ERROR_STOP=1", database_url]
        subprocess.run(restore, input=content, check=True, capture_output=True)
    monkeypatch.setenv("LAYERSWEEP_DATABASE_URL", database_url)

    assert_holds(observe(folder / "table.csv"), json.loads(unzip(folder / f"{kind}.json.gz")))

    invoke("report", 1, "-o", tmp_path / "report.html")
    assert invoke_json("resume", 3)["state"] == "done"
    assert invoke_json("resume", 2, "--arch", "3x3")["trials"] == 2


@each_version
def test_a_model_file_predicts_what_it_did(folder):
    kept = json.loads(unzip(folder / "sqlite.json.gz"))["predictions"]

    for name in "1-best", "2-best":
        seen = invoke_json("predict", folder / f"{name}.model", folder / "table.csv")
        assert_holds(seen[:10], kept[name])

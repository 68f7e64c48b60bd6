"""The manual is true: its examples run, and its references match the code.

Every sh, python and sql block runs, page by page. A page starts in a folder that holds the example
table, with a database that holds one finished sweep. Comments in the page steer this:

    <!-- not run -->           on the line before a block, skips it
    <!-- file: sweep.toml -->  on the line before a block, saves it under that name
    <!-- with a service -->    anywhere, sets LAYERSWEEP_SERVER and LAYERSWEEP_TOKEN
"""

import os
import re
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from layersweep import limits as service_limits
from layersweep_engine import limits as engine_limits
from layersweep_engine.solvers.catalogue import SOLVERS
from tests.service import command_reference
from tests.service.support import EXAMPLE, invoke_json

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples_of(page):
    blocks = BLOCK.findall(page.read_text())
    return [
        (mark, language, code)
        for mark, language, code in blocks
        if mark.startswith("file: ") or (language in ("sh", "python", "sql") and mark != "not run")
    ]


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, swept, folder, monkeypatch, request):
    shutil.copy(EXAMPLE, folder)
    database = os.environ["LAYERSWEEP_DATABASE_URL"].removeprefix("sqlite:///")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    if "<!-- with a service -->" in page.read_text():
        service = request.getfixturevalue("service")
        monkeypatch.setenv("LAYERSWEEP_SERVER", service.url)
        monkeypatch.setenv("LAYERSWEEP_TOKEN", service.token)

    names = {"__name__": "__main__"}
    for mark, language, code in examples_of(page):
        if mark.startswith("file: "):
            Path(mark.removeprefix("file: ")).write_text(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sql":
            with closing(sqlite3.connect(database)) as connection:
                connection.executescript(code)
        else:
            shell = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert shell.returncode == 0, code + shell.stdout + shell.stderr


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_script_runs(script, folder, capsys):
    runpy.run_path(script, run_name="__main__")

    assert capsys.readouterr().out


def test_the_example_spec_file_runs():
    sweep = invoke_json("run", EXAMPLE, "--spec", ROOT / "examples/sweep.toml")

    assert (sweep["state"], sweep["metric"]) == ("done", "auc")


def test_the_command_reference_is_current():
    stale = command_reference.PAGE.read_text() != command_reference.render()

    assert not stale, "Run: python -m tests.service.command_reference"


def test_every_route_is_in_the_manual(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    page = (ROOT / "docs/http.md").read_text()

    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"^\| `([A-Z]+ /\S*)`", page, re.MULTILINE)) == routes


def test_the_stated_limits_are_the_real_ones():
    stated = dict(
        re.findall(r"^\| (.*?) \| (\d.*?) \|", (ROOT / "docs/limits.md").read_text(), re.M)
    )

    assert stated == {
        "Hidden layers": f"{engine_limits.MAX_LAYERS:,}",
        "Units in a layer": f"{engine_limits.MAX_LAYER_SIZE:,}",
        "Parameters in a network": f"{engine_limits.MAX_PARAMETERS:,}",
        "Parameters under `--solver lm`": f"{SOLVERS['lm'].most_parameters:,}",
        "Trials": f"{engine_limits.MAX_TRIALS:,}",
        "Fits": f"{engine_limits.MAX_FITS:,}",
        "Epochs": f"{engine_limits.MAX_EPOCHS:,}",
        "An uploaded file": f"{service_limits.MAX_UPLOAD_BYTES // 2**30} GiB",
        "A JSON body": f"{service_limits.MAX_JSON_BYTES // 2**20} MiB",
        "A submit's key": f"{service_limits.MAX_KEY_CHARACTERS} characters",
    }


def test_links_between_pages_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    ]

    assert links
    assert [str(link) for link in links if not link.exists()] == []

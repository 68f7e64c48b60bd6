"""The rules of docs/architecture.md that import-linter cannot state."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter

import grimp

from tests.support.processes import ROOT

PACKAGES = {"layersweep": "service", "layersweep_workers": "workers", "layersweep_engine": "engine"}
SOURCES = [path for folder in PACKAGES.values() for path in (ROOT / folder).rglob("*.py")]
ARCHITECTURE = (ROOT / "docs/architecture.md").read_text()
CLASSES = Counter(
    node.name
    for path in SOURCES
    for node in ast.parse(path.read_text()).body
    if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
)


def test_no_modules_import_each_other_in_a_circle():
    """Also through a package's `__init__`, inside functions, or only for their types."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    assert len(list(TopologicalSorter(imports).static_order())) > 200


def test_no_two_classes_share_a_name():
    assert [name for name, count in CLASSES.items() if count > 1] == []


def test_the_classes_and_files_that_the_architecture_names_are_there():
    names = set(re.findall(r"`([A-Z][a-z]\w+)`", ARCHITECTURE))
    files = set(re.findall(r"`([\w/]+\.py)`", ARCHITECTURE))
    paths = [path.as_posix() for path in [*SOURCES, *(ROOT / "tests").rglob("*.py")]]

    assert len(names) > 20
    assert names - CLASSES.keys() == set()
    assert [file for file in files if not any(path.endswith(f"/{file}") for path in paths)] == []


def test_the_python_api_does_not_load_the_command_line():
    script = """if True:
        import sys, layersweep
        print(layersweep.sweep(layersweep.example_path(), "diagnosis", arch="2", epochs=1))
        assert not [name for name in sys.modules if name.startswith("layersweep.cli")]
    """
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)

"""The scripts and styles: our own, and Plotly's from its installed package."""

import hashlib
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

PLOTLY = "plotly.min.js"


@cache
def files() -> dict[str, Path]:
    # Found without importing plotly, which is slow.
    plotly = Path(str(distribution("plotly").locate_file(f"plotly/package_data/{PLOTLY}")))
    ours = sorted((Path(__file__).parent / "static").iterdir())
    return {path.name: path for path in [*ours, plotly]}


def url(name: str) -> str:
    return f"/assets/{_edition()}/{name}"


def read(name: str) -> str:
    return files()[name].read_text(encoding="utf-8")


@cache
def _edition() -> str:
    content = b"".join(path.read_bytes() for path in files().values())
    return hashlib.sha256(content).hexdigest()[:12]

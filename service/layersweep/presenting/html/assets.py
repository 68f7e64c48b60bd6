"""The scripts and styles of the findings: our own, and Plotly's from its installed package."""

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


def read(name: str) -> str:
    return files()[name].read_text(encoding="utf-8")

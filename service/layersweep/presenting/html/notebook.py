"""A sweep's answer, leaderboard and main charts as the output of a notebook's cell."""

import base64
import gzip
from functools import cache

from layersweep.backend import Backend
from layersweep.presenting.html import assets
from layersweep.presenting.html.leaderboard import Leaderboard
from layersweep.presenting.html.overview import Overview
from layersweep.presenting.html.rendering import render


def render_notebook(backend: Backend, sweep_id: int) -> str:
    """The text is plain HTML, which survives where a notebook's scripts are not trusted.

    The charts are in a sandboxed frame, so that neither side's styles or scripts reach the other.
    """
    overview = Overview(backend, sweep_id)
    charts = overview.search_charts[:2]
    frame = (
        render("notebook-frame.html", charts=charts, scripts=_packed_scripts()) if charts else ""
    )
    board = Leaderboard(backend, overview.sweep)
    return render(
        "notebook.html", overview=overview, sweep=overview.sweep, board=board, frame=frame
    )


@cache
def _packed_scripts() -> list[str]:
    """A notebook keeps a copy for each output, so they are worth compressing."""
    scripts = (assets.read(name).encode() for name in (assets.PLOTLY, "charts.js"))
    return [base64.b64encode(gzip.compress(script, 6, mtime=0)).decode() for script in scripts]

"""A sweep's findings as one HTML file that opens offline."""

import base64
import hashlib

from layersweep.backend import Backend
from layersweep.presenting.html import assets
from layersweep.presenting.html.leaderboard import Leaderboard
from layersweep.presenting.html.overview import Overview
from layersweep.presenting.html.rendering import render


def render_report(backend: Backend, sweep_id: int) -> str:
    overview = Overview(backend, sweep_id)
    scripts = [assets.read(assets.PLOTLY), assets.read("charts.js")]
    return render(
        "report.html",
        overview=overview,
        sweep=overview.sweep,
        board=Leaderboard(backend, overview.sweep),
        scripts=scripts,
        script_sources=" ".join(map(_as_source, scripts)),
    )


def _as_source(script: str) -> str:
    """How a Content-Security-Policy names this script and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"

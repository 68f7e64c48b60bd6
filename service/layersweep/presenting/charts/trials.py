"""Trials as marks on a chart. A mark's `customdata` is its trial, which a click on it opens."""

from collections.abc import Sequence

from layersweep.presenting.charts.figure import Json, merit, tip, tips
from layersweep.presenting.formatting import format_score
from layersweep.wording import count
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.reports import TrialReport

Trials = Sequence[TrialReport]


def frontier(trials: Trials, metric: str) -> list[TrialReport]:
    """The finished trials that beat every smaller one, smallest first."""
    edge: list[TrialReport] = []
    finished = (trial for trial in trials if trial.rank)
    for trial in sorted(finished, key=lambda each: (each.parameters, each.rank)):
        if not edge or merit(trial.score, metric) > merit(edge[-1].score, metric):
            edge.append(trial)
    return edge


def frontier_line(name: str, edge: Trials, metric: str, colour: str) -> Json:
    line = {"color": colour, "width": 1.5, "shape": "hv"}
    marker = {"color": colour, "size": 7}
    return points(name, edge, metric, marker) | {"mode": "lines+markers", "line": line}


def points(name: str, trials: Trials, metric: str, marker: Json) -> Json:
    return {
        **_places(trials),
        "name": name,
        "mode": "markers",
        "marker": marker,
        "customdata": [trial.id for trial in trials],
        **tips(describe(trial, metric) for trial in trials),
    }


def error_bars(trials: Trials, colour: str) -> Json:
    errors = [trial.standard_error or 0 for trial in trials]
    return _places(trials) | {
        "mode": "markers",
        "marker": {"opacity": 0},
        "error_y": {"array": errors, "color": colour, "thickness": 1.2, "width": 0},
        "showlegend": False,
        "hoverinfo": "skip",
    }


def describe(trial: TrialReport, metric: str) -> str:
    score = f"{METRICS[metric].label} {format_score(trial.score, metric)}"
    return tip(
        f"{trial.architecture}, trial {trial.id}",
        f"{score} (rank {trial.rank})",
        count(trial.parameters, "parameter"),
    )


def _places(trials: Trials) -> Json:
    return {"x": [trial.parameters for trial in trials], "y": [trial.score for trial in trials]}

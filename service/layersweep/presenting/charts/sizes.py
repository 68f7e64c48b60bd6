"""Score against parameter count: how small a network can be and still do well."""

import math

from layersweep.presenting.answer import picks_of
from layersweep.presenting.charts.figure import (
    ACCENT,
    FAINT,
    PAPER,
    PICK_COLOURS,
    PICK_SYMBOLS,
    Chart,
    Json,
    axis,
    log_axis,
    merit,
    score_title,
    spread_over,
)
from layersweep.presenting.charts.trials import (
    Trials,
    error_bars,
    frontier,
    frontier_line,
    points,
)
from layersweep.wording import count
from layersweep_workers.reports import SweepReport, TrialReport

_MOST_FINISHED = 400
_MOST_ERROR_BARS = 30


def score_by_size(sweep: SweepReport, trials: Trials) -> Chart | None:
    metric, picks = sweep.metric, picks_of(sweep)
    ranked = [trial for trial in trials if trial.rank]
    if not (sample := spread_over(ranked, _MOST_FINISHED)):
        return None
    floor = _floor(sweep)
    finished = [trial for trial in sample if merit(trial.score, metric) >= floor]
    edge = [trial for trial in frontier(ranked, metric) if merit(trial.score, metric) >= floor]
    few = len(finished) <= _MOST_ERROR_BARS
    solid = {"color": ACCENT, "size": 7} if few else {"color": ACCENT, "size": 5, "opacity": 0.4}
    traces = [
        error_bars(finished if few else edge, FAINT),
        points("finished", finished, metric, solid),
        frontier_line("frontier", edge, metric, ACCENT) | {"showlegend": False},
        *(_pick(role, pick, metric) for role, pick in reversed(picks.items())),
    ]
    traces = [trace for trace in traces if trace["x"]]
    caption = (
        "Bars are one standard error. The line is the frontier: trials that no smaller one beats."
    )
    if len(sample) < len(ranked):
        caption += f" Shown: {len(sample):,} of {len(ranked):,} finished trials."
    if hidden := len(sample) - len(finished):
        caption += f" Too poor for the scale: {count(hidden, 'trial')}."
    layout = {
        "xaxis": log_axis("Parameters", [size for trace in traces for size in trace["x"]]),
        "yaxis": axis(score_title(metric)),
        "showlegend": True,
    }
    return Chart("score-by-size", "Score against size", caption, traces, layout)


def _floor(sweep: SweepReport) -> float:
    """A trial that is far worse than a constant guess would flatten all the others."""
    if sweep.best is None or sweep.findings is None:
        return -math.inf
    best = merit(sweep.best.score, sweep.metric)
    constant = merit(sweep.findings.baselines.constant, sweep.metric)
    return constant - (best - constant) if best > constant else -math.inf


def _pick(role: str, trial: TrialReport, metric: str) -> Json:
    marker = {
        "color": PICK_COLOURS[role],
        "symbol": PICK_SYMBOLS[role],
        "size": 15 if role == "best" else 12,
        "line": {"color": PAPER, "width": 1},
    }
    bars = error_bars([trial], PICK_COLOURS[role])["error_y"]
    return points(role, [trial], metric, marker) | {"error_y": bars}

"""Score against parameter count: how small a network can be and still do well."""

import math

from layersweep.presenting.answer import picks_of
from layersweep.presenting.charts.figure import (
    ACCENT,
    FAINT,
    MUTED,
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
    Adjust,
    Trials,
    error_bars,
    frontier,
    frontier_line,
    points,
)
from layersweep.wording import count
from layersweep_workers.reports import SweepReport, TrialReport

_MOST_FINISHED = 400
_MOST_UNFINISHED = 60
_MOST_ERROR_BARS = 30


def score_by_size(sweep: SweepReport, trials: Trials, adjust: Adjust) -> Chart | None:
    metric, picks = sweep.metric, picks_of(sweep)
    ranked = [trial for trial in trials if trial.rank]
    others = [trial for trial in trials if not trial.rank and trial.score is not None]
    sample = [*spread_over(ranked, _MOST_FINISHED), *adjust(spread_over(others, _MOST_UNFINISHED))]
    if not sample:
        return None
    floor = _floor(sweep)
    finished = [trial for trial in sample if trial.rank and merit(trial.score, metric) >= floor]
    edge = [trial for trial in frontier(ranked, metric) if merit(trial.score, metric) >= floor]
    near = _near(finished, metric)
    unfinished = [
        trial for trial in sample if not trial.rank and merit(trial.score, metric) >= near
    ]
    few = len(finished) <= _MOST_ERROR_BARS
    hollow = {"color": MUTED, "symbol": "circle-open", "size": 7, "opacity": 0.8}
    solid = {"color": ACCENT, "size": 7} if few else {"color": ACCENT, "size": 5, "opacity": 0.4}
    traces = [
        points("not finished", unfinished, metric, hollow),
        error_bars(finished if few else edge, FAINT),
        points("finished", finished, metric, solid),
        frontier_line("frontier", edge, metric, ACCENT) | {"showlegend": False},
        *(_pick(role, pick, metric) for role, pick in reversed(picks.items())),
    ]
    traces = [trace for trace in traces if trace["x"]]
    caption = (
        "Bars are one standard error. The line is the frontier: trials that no smaller one beats."
    )
    if len(sample) < len(ranked) + len(others):
        caption += f" Shown: {len(sample):,} of {len(ranked) + len(others):,} scored trials."
    if hidden := len(sample) - len(finished) - len(unfinished):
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


def _near(finished: Trials, metric: str) -> float:
    """An unfinished trial is drawn down to this merit, as the scale is for the finished ones."""
    if not finished:
        return -math.inf
    best, worst = (merit(trial.score, metric) for trial in (finished[0], finished[-1]))
    return worst - max(best - worst, 4 * (finished[0].standard_error or 0))


def _pick(role: str, trial: TrialReport, metric: str) -> Json:
    marker = {
        "color": PICK_COLOURS[role],
        "symbol": PICK_SYMBOLS[role],
        "size": 15 if role == "best" else 12,
        "line": {"color": PAPER, "width": 1},
    }
    bars = error_bars([trial], PICK_COLOURS[role])["error_y"]
    return points(role, [trial], metric, marker) | {"error_y": bars}

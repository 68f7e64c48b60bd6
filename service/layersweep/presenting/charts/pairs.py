"""The charts that set two sweeps side by side. Both must use the same metric."""

from collections.abc import Sequence

from layersweep.presenting.answer import describe_interval
from layersweep.presenting.charts.figure import (
    FAINT,
    SERIES,
    Chart,
    axis,
    log_axis,
    named_axis,
    score_title,
    tip,
    tips,
)
from layersweep.presenting.charts.trials import Trials, error_bars, frontier, frontier_line
from layersweep.presenting.formatting import format_score
from layersweep_workers.reports import SweepSummary

_SYMBOLS = "circle", "square"


def estimates(sweeps: Sequence[SweepSummary]) -> Chart:
    metric, traces = sweeps[0].metric, []
    for place, sweep in enumerate(sweeps):
        assert sweep.estimate is not None
        value, low, high = sweep.estimate.value, sweep.estimate.low, sweep.estimate.high
        interval = describe_interval(sweep.estimate, metric)
        bar = {"array": [high - value], "arrayminus": [value - low], "symmetric": False}
        traces.append(
            {
                "mode": "markers",
                "x": [value],
                "y": [place],
                "marker": {"color": SERIES[place], "symbol": _SYMBOLS[place], "size": 11},
                "error_x": bar | {"color": SERIES[place], "thickness": 2, "width": 6},
                **tips([tip(format_score(value, metric), interval)]),
            }
        )
    layout = {
        "xaxis": axis(score_title(metric)),
        "yaxis": named_axis("", [f"Sweep {sweep.id}" for sweep in sweeps], range=[1.8, -0.8]),
        "showlegend": False,
    }
    caption = "What each best model should score on new data, with its 95% interval."
    return Chart("estimates", "Expected score", caption, traces, layout)


def frontiers(sweeps: Sequence[SweepSummary], trials: Sequence[Trials]) -> Chart | None:
    metric, traces = sweeps[0].metric, []
    for place, (sweep, own) in enumerate(zip(sweeps, trials, strict=True)):
        edge = frontier(own, metric)
        trace = frontier_line(f"Sweep {sweep.id}", edge, metric, SERIES[place])
        trace["marker"]["symbol"] = _SYMBOLS[place]
        traces += [error_bars(edge, FAINT), trace]
    sizes = [size for trace in traces for size in trace["x"]]
    if not sizes:
        return None
    layout = {
        "xaxis": log_axis("Parameters", sizes),
        "yaxis": axis(score_title(metric)),
        "showlegend": True,
    }
    caption = "Each sweep's finished trials that no smaller one beats, with one standard error."
    return Chart("frontiers", "Score against size", caption, traces, layout)

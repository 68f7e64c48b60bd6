"""The textbook's picture: training and validation error against units, a line for each depth."""

from collections import defaultdict

from layersweep.presenting.answer import Answer
from layersweep.presenting.charts.figure import (
    GUIDE,
    PAPER,
    PICK_COLOURS,
    PICK_SYMBOLS,
    SERIES,
    Chart,
    Json,
    axis,
    log_axis,
    tip,
    tips,
)
from layersweep.wording import count
from layersweep_engine.conclusion.findings import Cell
from layersweep_engine.networks.architecture import parse_architecture

_LOG_RATIO = 10
_MOST_TICKS = 24


def error_by_units(answer: Answer, classifies: bool) -> Chart | None:
    size = answer.findings.size
    by_depth: dict[int, dict[int, Cell]] = defaultdict(dict)
    for cell in size.cells if size else ():
        architecture = parse_architecture(cell.architecture)
        by_depth[len(architecture)][max(architecture, default=0)] = cell
    linear = by_depth.pop(0, {}).get(0)
    widths = sorted({width for cells in by_depth.values() for width in cells})
    if len(widths) < 2:
        return None
    name, power = ("Brier score", 1.0) if classifies else ("RMSE over the target's s.d.", 0.5)

    def trace(cells: dict[int, Cell], kind: str) -> Json:
        losses = {w: c.loss if kind == "validation" else c.training_loss for w, c in cells.items()}
        errors = {w: loss**power for w in sorted(cells) if (loss := losses[w]) is not None}
        return {
            "x": list(errors),
            "y": list(errors.values()),
            "customdata": [cells[width].trial for width in errors],
            **tips(tip(cells[w].architecture, f"{kind} error {e:.4g}") for w, e in errors.items()),
        }

    traces: list[Json] = []
    if linear:
        across = trace(dict.fromkeys((widths[0], widths[-1]), linear), "validation")
        traces.append(
            across | {"name": "linear", "mode": "lines", "line": GUIDE | {"dash": "dash"}}
        )
    for place, (depth, cells) in enumerate(sorted(by_depth.items())):
        line = {"color": SERIES[place % len(SERIES)], "width": 2}
        shared = {"name": count(depth, "layer"), "legendgroup": depth}
        faint = {"mode": "lines", "line": line | {"dash": "dot", "width": 1}, "showlegend": False}
        traces.append(trace(cells, "training") | shared | faint)
        traces.append(trace(cells, "validation") | shared | {"mode": "lines+markers", "line": line})
    pick = answer.picks["simplest"]
    if pick.layers:
        marker = {"color": PICK_COLOURS["simplest"], "symbol": PICK_SYMBOLS["simplest"], "size": 13}
        marked = trace({pick.width: by_depth[pick.layers][pick.width]}, "validation")
        marker |= {"line": {"color": PAPER, "width": 1}}
        traces.append(marked | {"name": "simplest", "mode": "markers", "marker": marker})

    errors = [error for each in traces for error in each["y"] if error > 0]
    spans_decades = bool(errors) and max(errors) > _LOG_RATIO * min(errors)
    ticks = {"tickvals": widths} if len(widths) <= _MOST_TICKS else {}
    doubling = {"type": "log"} if widths[-1] - widths[-2] > widths[1] - widths[0] else {}
    layout = {
        "xaxis": axis("Units in the widest layer", showgrid=False, **ticks, **doubling),
        "yaxis": log_axis(name, errors) if spans_decades else axis(name),
        "showlegend": True,
    }
    caption = (
        "Solid lines are the error on rows that the networks did not train on, and dotted lines "
        "on rows that they did. More units stop paying where the solid lines level off."
    )
    return Chart("error-by-units", "Error against units", caption, traces, layout)

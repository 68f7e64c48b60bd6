"""The charts of where the best model errs, and of what it relies on."""

from collections.abc import Sequence
from itertools import product

from layersweep.presenting.charts.figure import (
    ACCENT,
    FAINT,
    GUIDE,
    INK,
    SCALE,
    SERIES,
    TICK_FONT,
    Chart,
    Json,
    axis,
    literal,
    named_axis,
    tip,
    tips,
)
from layersweep.wording import count
from layersweep_engine.conclusion.findings import Findings, Importance, Residuals, Roc

_MOST_CLASSES = 30
_CLASSES_WITH_TEXT = 12
_MOST_COLUMNS = 15
_LONGEST_LABEL = 16
_LONGEST_NAME = 26
_DASHES = "solid", "dash"


def draw_all(findings: Findings) -> list[Chart]:
    charts = [_predicted_by_actual(each, place) for place, each in enumerate(findings.residuals, 1)]
    if findings.confusion:
        charts.append(_confusion(findings.classes, findings.confusion))
    if findings.roc:
        charts.append(_roc(findings.roc))
    if findings.importance:
        charts.append(_importance(findings.importance))
    return charts


def _confusion(classes: Sequence[str], counts: Sequence[Sequence[int]]) -> Chart:
    totals = [sum(row) for row in counts]
    kept = sorted(sorted(range(len(classes)), key=lambda each: -totals[each])[:_MOST_CLASSES])
    shares = {(a, p): counts[a][p] / (totals[a] or 1) for a, p in product(kept, kept)}

    def describe(actual: int, predicted: int) -> str:
        rows = f"{count(counts[actual][predicted], 'row')}, {shares[actual, predicted]:.1%}"
        return tip(f"Actual: {classes[actual]}", f"Predicted: {classes[predicted]}", rows)

    trace = {
        "type": "heatmap",
        "z": [[shares[actual, predicted] for predicted in kept] for actual in kept],
        "text": [[f"{counts[actual][predicted]:,}" for predicted in kept] for actual in kept],
        "texttemplate": "%{text}" if len(kept) <= _CLASSES_WITH_TEXT else "",
        **tips([describe(actual, predicted) for predicted in kept] for actual in kept),
        "textfont": {"color": INK},
        "colorscale": SCALE,
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 3 if len(kept) <= _CLASSES_WITH_TEXT else 1,
        "ygap": 3 if len(kept) <= _CLASSES_WITH_TEXT else 1,
    }
    names = [literal(classes[each], _LONGEST_LABEL) for each in kept]
    layout = {
        "xaxis": named_axis("Predicted", names),
        "yaxis": named_axis("Actual", names, autorange="reversed"),
    }
    caption = "Counts of rows, shaded by their share of the actual class."
    if len(kept) < len(classes):
        caption += f" These are the {len(kept)} commonest of {len(classes):,} classes."
    return Chart("confusion-matrix", "Confusion matrix", caption, [trace], layout)


def _roc(curves: Sequence[Roc]) -> Chart:
    shown = sorted(curves, key=lambda curve: curve.auc)[: len(SERIES)]
    traces = [
        {
            "name": f"{literal(curve.label, _LONGEST_LABEL)}, AUC {curve.auc:.3f}",
            "mode": "lines",
            "x": curve.false_positive_rate,
            "y": curve.true_positive_rate,
            "line": {"color": SERIES[place], "width": 2, "dash": _DASHES[place // 3]},
            "cliponaxis": False,
            **tips(
                tip(curve.label, f"sensitivity {true:.3f}", f"specificity {1 - false:.3f}")
                for false, true in zip(
                    curve.false_positive_rate, curve.true_positive_rate, strict=True
                )
            ),
        }
        for place, curve in enumerate(shown)
    ]
    layout = {
        "xaxis": axis("False positive rate", range=[-0.01, 1.01]),
        "yaxis": axis("True positive rate", range=[-0.01, 1.01]),
        "shapes": [_diagonal(0, 1)],
        "showlegend": True,
        "legend": {"x": 0.98, "xanchor": "right", "y": 0.04, "yanchor": "bottom"},
    }
    caption = "One class against the rest, at every threshold. The dotted line is chance."
    if len(shown) < len(curves):
        caption += (
            f" These {len(shown)} have the lowest AUC of the {len(curves)} commonest classes."
        )
    return Chart("roc", "ROC curve", caption, traces, layout)


def _predicted_by_actual(rows: Residuals, place: int) -> Chart:
    pairs = zip(rows.actual, rows.predicted, strict=True)
    trace = {
        "mode": "markers",
        "x": rows.actual,
        "y": rows.predicted,
        "marker": {"color": ACCENT, "size": 5, "opacity": 0.5},
        **tips(f"Actual {actual:,.6g}<br>Predicted {guess:,.6g}" for actual, guess in pairs),
    }
    name = literal(rows.target, _LONGEST_NAME)
    layout = {
        "xaxis": axis(f"Actual {name}"),
        "yaxis": axis(f"Predicted {name}"),
        "shapes": [_diagonal(min(rows.actual), max(rows.actual))],
    }
    caption = f"{count(len(rows.actual), 'row')}. A point on the dotted line is predicted exactly."
    return Chart(f"predicted-{place}", "Predicted against actual", caption, [trace], layout)


def _importance(columns: Sequence[Importance]) -> Chart:
    shown = sorted(columns, key=lambda column: -column.value)[:_MOST_COLUMNS]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [column.value for column in shown],
        "y": list(range(len(shown))),
        "width": min(0.66, len(shown) / 12),
        "marker": {"color": [ACCENT if column.value > 0 else FAINT for column in shown]},
        **tips(tip(column.column, f"{column.value:+.2%}") for column in shown),
    }
    names = [literal(column.column, _LONGEST_NAME) for column in shown]
    layout = {
        "xaxis": axis("Rise in loss when shuffled", tickformat="~%"),
        "yaxis": named_axis(
            "", names, range=[len(shown) - 0.5, -0.5], tickfont=TICK_FONT | {"color": INK}
        ),
    }
    caption = "As a share of a constant guess's loss. Correlated columns can cover for each other."
    if len(shown) < len(columns):
        caption += f" These are the first {len(shown)} of {len(columns):,}."
    return Chart("importance", "Feature importance", caption, [trace], layout)


def _diagonal(low: float, high: float) -> Json:
    return {"type": "line", "x0": low, "y0": low, "x1": high, "y1": high, "line": GUIDE}

"""The heat map of depth by width. An unfinished trial never looks like a finished one."""

import math

from layersweep.web.charts.figure import (
    INK,
    MUTED,
    PICK_COLOURS,
    SCALE,
    WASH,
    Chart,
    Json,
    merit,
    named_axis,
    tips,
)
from layersweep.web.charts.trials import (
    Adjust,
    Trials,
    describe,
)
from layersweep.web.leaderboard import picks_of
from layersweep.wording import METRIC_NAMES, format_score
from layersweep_engine.records import LOWER_IS_BETTER
from layersweep_workers.reports import SweepReport, TrialReport

_MOST_WIDTHS = 16
_MOST_DEPTHS = 10
_WIDTHS_WITH_TEXT = 9
_GREY = {"colorscale": [[0, WASH], [1, WASH]], "showscale": False}


def depth_by_width(sweep: SweepReport, trials: Trials, adjust: Adjust) -> Chart | None:
    scored = [trial for trial in trials if trial.score is not None]
    hidden = [trial for trial in scored if trial.layers]
    if not hidden:
        return None
    grid = _Grid(sweep, scored, adjust)
    finished = [trial for trial in grid.cells.values() if trial.rank]
    caption = f"The best {METRIC_NAMES[sweep.metric]} at each number and size of hidden layers."
    if not finished:
        caption += " No trial has finished yet, so these are scores on the first folds."
    elif len(finished) < len(grid.cells):
        caption += " In brackets: not finished, so estimated from the folds that it ran."
    layout = {
        "xaxis": named_axis("Units in the widest layer", grid.widths),
        "yaxis": named_axis("Hidden layers", grid.depths),
        "coloraxis": _colour_axis(sweep.metric, finished),
        "shapes": grid.outlines(),
    }
    return Chart("depth-by-width", "Depth by width", caption, grid.traces(), layout)


class _Grid:
    """A cell for each depth and width. The linear model has no width, so its cell spans a row."""

    def __init__(self, sweep: SweepReport, trials: Trials, adjust: Adjust) -> None:
        self._metric, self._picks = sweep.metric, picks_of(sweep)
        hidden = [trial for trial in trials if trial.layers]
        self._column, self.widths = _bands({trial.width for trial in hidden}, _MOST_WIDTHS)
        self._row, self.depths = _bands({trial.layers for trial in hidden}, _MOST_DEPTHS)
        if len(hidden) < len(trials):
            self._row = {0: 0} | {depth: row + 1 for depth, row in self._row.items()}
            self.depths = ["0", *self.depths]
        # A finished trial stands for its cell, or else the one that came furthest.
        worst_first = sorted(trials, key=_precedence, reverse=True)
        leaders = {self._place(trial): trial for trial in worst_first}
        self.cells = {self._place(trial): trial for trial in adjust(list(leaders.values()))}

    def traces(self) -> list[Json]:
        rows, columns = range(len(self.depths)), range(len(self.widths))
        hidden = [[self.cells.get((row, column)) for column in columns] for row in rows]
        blocks = [(hidden, {})]
        if linear := self.cells.get((0, None)):
            blocks.append(([[linear]], {"x": [-0.5, len(columns) - 0.5], "y": [-0.5, 0.5]}))
        traces = [
            self._trace(block, finished) | edges
            for block, edges in blocks
            for finished in (True, False)
        ]
        return [trace for trace in traces if any(map(any, trace["customdata"]))]

    def outlines(self) -> list[Json]:
        shapes = []
        for role, pick in reversed(self._picks.items()):
            row, column = self._place(pick)
            first, last = (0, len(self.widths) - 1) if column is None else (column, column)
            edges = {"x0": first - 0.49, "x1": last + 0.49, "y0": row - 0.48, "y1": row + 0.48}
            shapes.append(
                edges | {"type": "rect", "line": {"color": PICK_COLOURS[role], "width": 3}}
            )
        return shapes

    def _trace(self, block: list[list[TrialReport | None]], finished: bool) -> Json:
        own = [[t if t and bool(t.rank) == finished else None for t in row] for row in block]
        return {
            "type": "heatmap",
            "z": [[trial and trial.score for trial in row] for row in own],
            "customdata": [[trial and trial.id for trial in row] for row in own],
            "text": [[self._text(trial) if trial else "" for trial in row] for row in own],
            "texttemplate": "%{text}" if len(self.widths) <= _WIDTHS_WITH_TEXT else "",
            **tips([trial and describe(trial, self._metric) for trial in row] for row in own),
            "hoverongaps": False,
            "xgap": 3,
            "ygap": 3,
            "textfont": {"color": INK if finished else MUTED},
            **({"coloraxis": "coloraxis"} if finished else _GREY),
        }

    def _text(self, trial: TrialReport) -> str:
        score = format_score(trial.score, self._metric)
        here = self._place(trial)
        roles = [role for role, pick in self._picks.items() if self._place(pick) == here]
        return "<br>".join([score, *roles[:1]]) if trial.rank else f"({score})"

    def _place(self, trial: TrialReport) -> tuple[int, int | None]:
        return self._row[trial.layers], self._column.get(trial.width)


def _precedence(trial: TrialReport) -> tuple[float, int, float]:
    return trial.rank or math.inf, -trial.fits, trial.loss or 0


def _bands(values: set[int], most: int) -> tuple[dict[int, int], list[str]]:
    """Each value's band, and the bands' names. Neighbours share one only if there are too many."""
    ordered, size = sorted(values), -(-len(values) // most)
    bands = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    names = [f"{band[0]}–{band[-1]}" if len(band) > 1 else str(band[0]) for band in bands]
    return {value: place // size for place, value in enumerate(ordered)}, names


def _colour_axis(metric: str, finished: Trials) -> Json:
    if not finished:
        return {}
    merits = sorted((merit(trial.score, metric) for trial in finished), reverse=True)
    best = min(finished, key=_precedence)
    # The scale is never so short that noise fills it, nor stretched by a few hopeless cells.
    span = max(merits[0] - merits[len(merits) * 9 // 10], 2 * (best.standard_error or 0))
    low, high = sorted(merit(end, metric) for end in (merits[0], merits[0] - (span or 0.01)))
    bar = {"thickness": 8, "outlinewidth": 0, "nticks": 5, "tickfont": {"color": MUTED, "size": 11}}
    return {
        "colorscale": SCALE,
        "reversescale": metric in LOWER_IS_BETTER,
        "cmin": low,
        "cmax": high,
        "colorbar": bar | {"xpad": 4, "ypad": 2},
    }

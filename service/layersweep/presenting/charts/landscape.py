"""The heat map of depth by width. An unfinished trial never looks like a finished one."""

from layersweep.presenting.answer import picks_of
from layersweep.presenting.charts.figure import (
    INK,
    PICK_COLOURS,
    SCALE,
    TICK_FONT,
    WASH,
    Chart,
    Json,
    merit,
    named_axis,
    tips,
)
from layersweep.presenting.charts.trials import Adjust, Trials, describe
from layersweep.presenting.formatting import format_score
from layersweep.presenting.landscape import precedence
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.reports import SweepReport, TrialReport

_Block = list[list[TrialReport | None]]

_MOST_WIDTHS = 16
_MOST_DEPTHS = 10
_WIDTHS_WITH_TEXT = 9
_OUTLINES = {"best": "solid", "simplest": "5px,3px"}
_GREYS = [[0, WASH], [1, "var(--scale-grey)"]]


def depth_by_width(sweep: SweepReport, trials: Trials, adjust: Adjust) -> Chart | None:
    if not any(trial.layers and trial.score is not None for trial in trials):
        return None
    grid = _Grid(sweep, trials, adjust)
    caption = (
        f"The best {METRICS[sweep.metric].label} at each number and size of hidden layers. "
        "A stronger shade is better."
    )
    if not all(trial.rank for trial in grid.cells.values()):
        caption += " Grey cells have no finished trial: theirs are rough scores, from a few folds."
    if picks_of(sweep) and not grid.has_text:
        caption += " The best has a solid outline, and the simplest a dashed one."
    layout = {
        "xaxis": named_axis("Units in the widest layer", grid.widths),
        "yaxis": named_axis("Hidden layers", grid.depths),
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
        self.has_text = len(self.widths) <= _WIDTHS_WITH_TEXT
        if len(hidden) < len(trials):
            self._row = {0: 0} | {depth: row + 1 for depth, row in self._row.items()}
            self.depths = ["0", *self.depths]
        worst_first = sorted(trials, key=precedence, reverse=True)
        leaders = {self._place(trial): trial for trial in worst_first}
        adjusted = {self._place(trial): trial for trial in adjust(list(leaders.values()))}
        self.cells = {
            place: adjusted.get(place) or trial.model_copy(update={"score": None})
            for place, trial in leaders.items()
        }
        self._low, self._high = _scale_ends(list(adjusted.values()), self._metric)

    def traces(self) -> list[Json]:
        rows, columns = range(len(self.depths)), range(len(self.widths))
        hidden = [[self.cells.get((row, column)) for column in columns] for row in rows]
        blocks: list[tuple[_Block, Json]] = [(hidden, {})]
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
            line = {"color": PICK_COLOURS[role], "width": 3, "dash": _OUTLINES[role]}
            shapes.append({"type": "rect", "line": line, **edges})
        return shapes

    def _trace(self, block: _Block, finished: bool) -> Json:
        own = [[t if t and bool(t.rank) == finished else None for t in row] for row in block]
        return {
            "type": "heatmap",
            "z": [[trial and self._shade(trial) for trial in row] for row in own],
            "customdata": [[trial and trial.id for trial in row] for row in own],
            "text": [[self._text(trial) if trial else "" for trial in row] for row in own],
            "texttemplate": "%{text}" if self.has_text else "",
            "textfont": {"color": INK},
            **tips([trial and describe(trial, self._metric) for trial in row] for row in own),
            "hoverongaps": False,
            "xgap": 3,
            "ygap": 3,
            "colorscale": SCALE if finished else _GREYS,
            "zmin": self._low,
            "zmax": self._high,
            "reversescale": METRICS[self._metric].better == "lower",
            # Cells that show their scores need no key. One key serves the linear model's too.
            "showscale": finished and not self.has_text and len(block[0]) > 1,
            "colorbar": {"thickness": 8, "outlinewidth": 0, "nticks": 5, "tickfont": TICK_FONT},
        }

    def _shade(self, trial: TrialReport) -> float:
        """A cell with no score is as pale as the worst, and fills in as the sweep runs."""
        palest = self._high if METRICS[self._metric].better == "lower" else self._low
        return palest if trial.score is None else trial.score

    def _text(self, trial: TrialReport) -> str:
        if trial.score is None:
            return "…" if trial.state == "running" else "–"
        if not trial.rank:
            return f"({float(f'{trial.score:.3g}'):,g})"
        here = self._place(trial)
        roles = [role for role, pick in self._picks.items() if self._place(pick) == here]
        return "<br>".join([format_score(trial.score, self._metric), *roles[:1]])

    def _place(self, trial: TrialReport) -> tuple[int, int | None]:
        return self._row[trial.layers], self._column.get(trial.width)


def _scale_ends(scored: Trials, metric: str) -> list[float]:
    """Never so short a scale that noise fills it, nor one stretched by a few hopeless cells."""
    merits = sorted(merit(trial.score, metric) for trial in scored)
    best = min(scored, key=precedence)
    top = merit(best.score, metric) if best.rank else merits[-1]
    span = max(top - merits[len(merits) // 10], 2 * (best.standard_error or 0)) or 0.01
    return sorted(merit(end, metric) for end in (top, top - span))


def _bands(values: set[int], most: int) -> tuple[dict[int, int], list[str]]:
    """Each value's band, and the bands' names. Neighbours share one only if there are too many."""
    ordered, size = sorted(values), -(-len(values) // most)
    bands = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    names = [f"{band[0]}–{band[-1]}" if len(band) > 1 else str(band[0]) for band in bands]
    return {value: place // size for place, value in enumerate(ordered)}, names

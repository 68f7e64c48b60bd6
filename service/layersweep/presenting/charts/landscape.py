"""The heat map of depth by width."""

from layersweep.presenting.answer import picks_of
from layersweep.presenting.charts.figure import (
    INK,
    PICK_COLOURS,
    SCALE,
    TICK_FONT,
    Chart,
    Json,
    merit,
    named_axis,
    tips,
)
from layersweep.presenting.charts.trials import Trials, describe
from layersweep.presenting.formatting import format_score
from layersweep.presenting.landscape import map_trials
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.reports import SweepReport, TrialReport

_Block = list[list[TrialReport | None]]

_MOST_WIDTHS = 64
_MOST_DEPTHS = 10
_WIDTHS_WITH_TEXT = 9
_OUTLINES = {"best": "solid", "simplest": "5px,3px"}


def depth_by_width(sweep: SweepReport, trials: Trials) -> Chart | None:
    shown = list(map_trials(sweep, trials).values())
    if not any(trial.layers for trial in shown):
        return None
    grid = _Grid(sweep, shown)
    caption = (
        f"The mean {METRICS[sweep.metric].label} of a finished trial, at each number and size of "
        "hidden layers. A stronger shade is better."
    )
    if grid.picks and not grid.has_text:
        outlines = {"best": "solid", "simplest": "dashed"}
        caption += "".join(f" The {role} has a {outlines[role]} outline." for role in grid.picks)
    layout = {
        "xaxis": named_axis("Units in the widest layer", grid.widths),
        "yaxis": named_axis("Hidden layers", grid.depths),
        "shapes": grid.outlines(),
    }
    return Chart("depth-by-width", "Depth by width", caption, grid.traces(), layout)


class _Grid:
    """A cell for each depth and width. The linear model has no width, so its cell spans a row."""

    def __init__(self, sweep: SweepReport, trials: Trials) -> None:
        self._metric = sweep.metric
        self.picks = {role: pick for role, pick in picks_of(sweep).items() if pick in trials}
        hidden = [trial for trial in trials if trial.layers]
        self._column, self.widths = _bands({trial.width for trial in hidden}, _MOST_WIDTHS)
        self._row, self.depths = _bands({trial.layers for trial in hidden}, _MOST_DEPTHS)
        self.has_text = len(self.widths) <= _WIDTHS_WITH_TEXT
        if len(hidden) < len(trials):
            self._row = {0: 0} | {depth: row + 1 for depth, row in self._row.items()}
            self.depths = ["0", *self.depths]
        worst_first = sorted(trials, key=lambda trial: -(trial.rank or 0))
        self.cells = {self._place(t): t for t in [*worst_first, *self.picks.values()]}
        self._low, self._high = _scale_ends(list(self.cells.values()), self._metric)

    def traces(self) -> list[Json]:
        rows, columns = range(len(self.depths)), range(len(self.widths))
        hidden = [[self.cells.get((row, column)) for column in columns] for row in rows]
        blocks: list[tuple[_Block, Json]] = [(hidden, {})]
        if linear := self.cells.get((0, None)):
            blocks.append(([[linear]], {"x": [-0.5, len(columns) - 0.5], "y": [-0.5, 0.5]}))
        return [self._trace(block) | edges for block, edges in blocks]

    def outlines(self) -> list[Json]:
        shapes = []
        for role, pick in reversed(self.picks.items()):
            row, column = self._place(pick)
            first, last = (0, len(self.widths) - 1) if column is None else (column, column)
            edges = {"x0": first - 0.49, "x1": last + 0.49, "y0": row - 0.48, "y1": row + 0.48}
            line = {"color": PICK_COLOURS[role], "width": 3, "dash": _OUTLINES[role]}
            shapes.append({"type": "rect", "line": line, **edges})
        return shapes

    def _trace(self, own: _Block) -> Json:
        return {
            "type": "heatmap",
            "z": [[trial and trial.score for trial in row] for row in own],
            "customdata": [[trial and trial.id for trial in row] for row in own],
            "text": [[self._text(trial) if trial else "" for trial in row] for row in own],
            "texttemplate": "%{text}" if self.has_text else "",
            "textfont": {"color": INK},
            **tips([trial and describe(trial, self._metric) for trial in row] for row in own),
            "hoverongaps": False,
            "xgap": 3,
            "ygap": 3,
            "colorscale": SCALE,
            "zmin": self._low,
            "zmax": self._high,
            "reversescale": METRICS[self._metric].better == "lower",
            # Cells that show their scores need no key. One key serves the linear model's too.
            "showscale": not self.has_text and len(own[0]) > 1,
            "colorbar": {"thickness": 8, "outlinewidth": 0, "nticks": 5, "tickfont": TICK_FONT},
        }

    def _text(self, trial: TrialReport) -> str:
        roles = [role for role, pick in self.picks.items() if pick == trial]
        return "<br>".join([format_score(trial.score, self._metric), *roles])

    def _place(self, trial: TrialReport) -> tuple[int, int | None]:
        return self._row[trial.layers], self._column.get(trial.width)


def _scale_ends(scored: Trials, metric: str) -> list[float]:
    """Never so short a scale that noise fills it, nor one stretched by a few hopeless cells."""
    merits = sorted(merit(trial.score, metric) for trial in scored)
    best, top = min(scored, key=lambda trial: trial.rank or 0), merits[-1]
    span = max(top - merits[len(merits) // 10], 2 * (best.standard_error or 0)) or 0.01
    return sorted(merit(end, metric) for end in (top, top - span))


def _bands(values: set[int], most: int) -> tuple[dict[int, int], list[str]]:
    """Each value's band, and the bands' names. Neighbours share one only if there are too many."""
    ordered, size = sorted(values), -(-len(values) // most)
    bands = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    names = [f"{band[0]}–{band[-1]}" if len(band) > 1 else str(band[0]) for band in bands]
    return {value: place // size for place, value in enumerate(ordered)}, names

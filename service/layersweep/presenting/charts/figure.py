"""What all charts share. A colour is a variable of the style sheet, so it follows the theme."""

import html
import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from layersweep_engine.trials.metrics import METRICS

Json = dict[str, Any]
T = TypeVar("T")

INK, MUTED, RULE, PAPER = "var(--ink)", "var(--muted)", "var(--rule)", "var(--paper)"
ACCENT, FAINT, WASH = "var(--accent)", "var(--faint)", "var(--wash)"
PICK_COLOURS = {"best": "var(--best)", "simplest": "var(--simplest)"}
PICK_SYMBOLS = {"best": "star", "simplest": "diamond"}
SERIES = [f"var(--series-{number})" for number in range(1, 7)]
SCALE = [[0, "var(--scale-low)"], [1, "var(--scale-high)"]]
TICK_FONT = {"color": MUTED, "size": 11}
GUIDE = {"color": MUTED, "width": 1, "dash": "dot"}

_LONGEST_HOVER_LINE = 48
_MOST_TICKS = 7


@dataclass(frozen=True, slots=True)
class Chart:
    name: str
    """Unique in its page, and the name of the saved file."""
    title: str
    caption: str
    traces: list[Json]
    layout: Json

    @property
    def figure(self) -> Json:
        return {"data": self.traces, "layout": _LAYOUT | self.layout}


_LAYOUT = {
    "font": {"color": INK, "size": 12},
    "paper_bgcolor": PAPER,
    "plot_bgcolor": PAPER,
    "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
    "dragmode": False,
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": PAPER, "bordercolor": FAINT, "font": {"color": INK}, "align": "left"},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
}


def literal(text: str, longest: int | None = None) -> str:
    """Plotly reads tags and entities in every text, so a user's must pass through here."""
    if longest and len(text) > longest:
        text = text[: longest - 1] + "…"
    return html.escape(text, quote=False)


def tip(*lines: str) -> str:
    """Plain lines, as the text to show under the pointer."""
    wrapped = (part for line in lines for part in textwrap.wrap(line, _LONGEST_HOVER_LINE)[:4])
    return "<br>".join(map(literal, wrapped))


def tips(texts: Iterable[Any]) -> Json:
    """Not a `hovertemplate`, in which a user's %{text} would be filled in."""
    return {"hovertext": list(texts), "hoverinfo": "text"}


def axis(title: str = "", **settings: Any) -> Json:
    return {
        "title": {"text": title, "standoff": 10, "font": {"color": MUTED, "size": 12}},
        "tickfont": TICK_FONT,
        "ticklabelstandoff": 4,
        "gridcolor": RULE,
        "ticks": "",
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
    } | settings


def named_axis(title: str, names: Sequence[str], **settings: Any) -> Json:
    """Names at 0, 1, 2... Plotly's own categories would merge equal ones and parse numbers."""
    places = list(range(len(names)))
    return axis(
        title,
        tickvals=places,
        ticktext=list(names),
        showgrid=False,
        autotickangles=[0, -45, -90],
        **settings,
    )


def log_axis(title: str, values: Sequence[float]) -> Json:
    """With ticks at round numbers, written in full."""
    low, high = min(values), max(values)
    decades = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    for steps in (1, 2, 3, 4, 5, 6, 7, 8, 9), (1, 2, 5), (1, 3), (1,):
        rounded = (float(f"{step}e{decade}") for decade in decades for step in steps)
        ticks = [tick for tick in rounded if low / 1.2 <= tick <= high * 1.2]
        if len(ticks) <= _MOST_TICKS:
            break
    ticks = ticks[:: -(-len(ticks) // _MOST_TICKS)] if ticks else [low]
    names = [f"{tick:,.0f}" if 1 <= tick < 1e9 else f"{tick:g}" for tick in ticks]
    return axis(title, type="log", tickvals=ticks, ticktext=names)


def score_title(metric: str) -> str:
    name, lower = METRICS[metric].label, METRICS[metric].better == "lower"
    return name[0].upper() + name[1:] + (" (lower is better)" if lower else "")


def merit(score: float | None, metric: str) -> float:
    """A score, signed so that more is better."""
    return (score or 0.0) * METRICS[metric].sign


def spread_over(items: Sequence[T], most: int) -> Sequence[T]:
    """At most that many, evenly from the first on."""
    return items[:: -(-len(items) // most) or 1]

"""The templates, and the filters that they write numbers and names with."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from layersweep import wording
from layersweep.web import assets
from layersweep_engine.networks.architecture import parse_architecture
from layersweep_workers.reports import ACTIVE, SweepSummary

_AGES = {"day": 86_400, "hour": 3_600, "minute": 60}
_LAYERS_IN_WORDS = 5


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def title_of(sweep: SweepSummary) -> str:
    return sweep.name or sweep.source or f"Sweep {sweep.id}"


def in_words(architecture: str) -> str:
    """Like `2 hidden layers of 64 and 32 units`."""
    sizes = parse_architecture(architecture)
    if not sizes:
        return "no hidden layer"
    layers = wording.count(len(sizes), "hidden layer")
    if len(set(sizes)) == 1:
        return f"{layers} of {wording.count(sizes[0], 'unit')}"
    if len(sizes) > _LAYERS_IN_WORDS:
        return f"{layers} of {min(sizes):,} to {max(sizes):,} units"
    return f"{layers} of {listed([f'{size:,}' for size in sizes])} units"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _time_taken(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else wording.format_duration(seconds)


def _ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in _AGES.items():
        if seconds >= length:
            return f"{wording.count(int(seconds // length), unit)} ago"
    return "just now"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("layersweep.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals |= {"ACTIVE": ACTIVE, "asset": assets.url, "inline": assets.read}
    environment.filters |= {
        "ago": _ago,
        "count": wording.count,
        "duration": wording.format_duration,
        "in_words": in_words,
        "metric": wording.METRIC_NAMES.__getitem__,
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
        "score": wording.format_score,
        "sentence": lambda text: text[:1].upper() + text[1:],
        "setting": wording.format_setting,
        "time_taken": _time_taken,
        "title_of": title_of,
        "utc": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
    }
    return environment

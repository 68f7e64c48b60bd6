"""The templates, and the filters that they write numbers and names with."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from layersweep.presenting import formatting
from layersweep.presenting.html import assets
from layersweep.wording import count
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.reports import ACTIVE, SweepSummary

_AGES = {"day": 86_400, "hour": 3_600, "minute": 60}


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def title_of(sweep: SweepSummary) -> str:
    return sweep.name or sweep.source or f"Sweep {sweep.id}"


def _time_taken(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else formatting.format_duration(seconds)


def _ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in _AGES.items():
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"


@cache
def _environment() -> Environment:
    return make_environment()


def make_environment(*folders: Path) -> Environment:
    """It finds templates here, and in any further folders."""
    environment = Environment(
        loader=FileSystemLoader([Path(__file__).parent / "templates", *folders]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals |= {"ACTIVE": ACTIVE, "inline": assets.read}
    environment.filters |= {
        "ago": _ago,
        "count": count,
        "duration": formatting.format_duration,
        "describe_architecture": formatting.describe_architecture,
        "excess": formatting.format_excess,
        "metric": lambda name: METRICS[name].label,
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
        "score": formatting.format_score,
        "sentence": lambda text: text[:1].upper() + text[1:],
        "setting": formatting.format_setting,
        "time_taken": _time_taken,
        "title_of": title_of,
        "utc": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
    }
    return environment

"""How scores, times, networks and settings are written, the same in every interface."""

import math
from collections.abc import Sequence
from dataclasses import fields

from layersweep.wording import count, listed
from layersweep_engine.networks.architecture import parse_architecture
from layersweep_engine.trials.metrics import METRICS
from layersweep_engine.trials.settings import ALL_ROWS, Settings
from layersweep_workers.reports import TrialReport

_LAYERS_IN_WORDS = 5
_OF_UNITS = "activation", "slope"


def format_score(value: float | None, metric: str) -> str:
    """Four decimals, or four significant digits for a metric in the target's own units."""
    if value is None:
        return "-"
    if value == 0 or (not METRICS[metric].in_target_units and abs(value) < 100):
        return f"{value:.4f}"
    magnitude = math.floor(math.log10(abs(value)))
    return f"{value:,.{max(0, 3 - magnitude)}f}" if -5 < magnitude < 9 else f"{value:.3e}"


def format_excess(share: float) -> str:
    """Like `+12%`, or `40 times` where a percentage would be hard to read."""
    return f"{round(100 * share):+}%" if share < 9 else f"{1 + share:,.0f} times"


def format_duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def differing_settings(trials: Sequence[TrialReport]) -> list[str]:
    """The names of the settings that tell these trials apart."""
    distinct = {trial.settings for trial in trials}
    with_units = {trial.settings for trial in trials if trial.layers}
    return [
        name
        for name in (field.name for field in fields(Settings))
        if len({getattr(each, name) for each in (with_units if name in _OF_UNITS else distinct)})
        > 1
    ]


def format_setting(trial: TrialReport, name: str) -> str:
    value = getattr(trial.settings, name)
    if name == "batch_size" and value == ALL_ROWS:
        return "all"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def describe_settings(trial: TrialReport, names: Sequence[str]) -> str:
    """Like `activation tanh, learning rate 0.01`."""
    return ", ".join(f"{name.replace('_', ' ')} {format_setting(trial, name)}" for name in names)


def describe_architecture(architecture: str) -> str:
    """Like `2 hidden layers of 64 and 32 units`."""
    sizes = parse_architecture(architecture)
    if not sizes:
        return "no hidden layer"
    layers = count(len(sizes), "hidden layer")
    if len(set(sizes)) == 1:
        return f"{layers} of {count(sizes[0], 'unit')}"
    if len(sizes) > _LAYERS_IN_WORDS:
        return f"{layers} of {min(sizes):,} to {max(sizes):,} units"
    return f"{layers} of {listed([f'{size:,}' for size in sizes])} units"

"""Two sweeps, side by side."""

from typing import Any

from layersweep.presenting.charts import pairs
from layersweep.presenting.charts.figure import Chart, merit
from layersweep.presenting.html.overview import Overview
from layersweep_engine.spec import Spec
from layersweep_workers.reports import SweepReport


class Comparison:
    def __init__(self, first: Overview, second: Overview) -> None:
        self.sides = first, second
        self.same_metric = first.sweep.metric == second.sweep.metric
        self.same_dataset = first.sweep.dataset == second.sweep.dataset

    @property
    def intervals_overlap(self) -> bool | None:
        """None unless both sweeps have an estimate in the same metric."""
        first, second = (side.answer for side in self.sides)
        if not (first and second and self.same_metric):
            return None
        a, b = first.findings.estimate, second.findings.estimate
        return max(a.low, b.low) <= min(a.high, b.high)

    @property
    def ahead(self) -> SweepReport:
        """The sweep with the better estimate."""
        sweeps = (side.sweep for side in self.sides)
        return max(sweeps, key=lambda s: merit(s.estimate.value if s.estimate else None, s.metric))

    @property
    def differences(self) -> dict[str, list[str]]:
        """Each option that differs, with its two values."""
        values = {
            name.replace("_", " "): [
                _written(getattr(side.sweep.spec, name)) for side in self.sides
            ]
            for name in Spec.model_fields
            if name != "name"
        }
        return {name: both for name, both in values.items() if both[0] != both[1]}

    @property
    def charts(self) -> list[Chart]:
        if not self.same_metric:
            return []
        sweeps = [side.sweep for side in self.sides]
        charts = [
            pairs.estimates(sweeps) if all(side.answer for side in self.sides) else None,
            pairs.frontiers(sweeps, [side.trials for side in self.sides]),
        ]
        return [chart for chart in charts if chart]


def _written(value: Any) -> str:
    if value is None or value == ():
        return "automatic"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        return ", ".join(f"{label}={weight:g}" for label, weight in value.items())
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)

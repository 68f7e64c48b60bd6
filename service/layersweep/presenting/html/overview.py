"""One sweep as the page, the report and the notebook all show it."""

from collections import Counter
from functools import cached_property

from layersweep.backend import Backend
from layersweep.presenting.answer import Answer
from layersweep.presenting.charts import diagnostics, fits, landscape, sizes, units
from layersweep.presenting.charts.figure import Chart
from layersweep.presenting.methods import describe_methods
from layersweep.presenting.repeat import repeat_command
from layersweep.wording import count, listed
from layersweep_workers.reports import TrialReport


class Overview:
    """Reads only what a template asks it for."""

    def __init__(self, backend: Backend, sweep: int | str) -> None:
        self._backend = backend
        self.sweep = backend.get_sweep(sweep)
        self.answer = Answer.of(self.sweep)

    @cached_property
    def trials(self) -> list[TrialReport]:
        """The best comes first."""
        return self._backend.list_trials(self.sweep.id).trials

    @property
    def states_in_words(self) -> str:
        states = Counter(trial.state for trial in self.trials)
        parts = [f"{number:,} {state}" for state, number in states.items()]
        return f"{count(len(self.trials), 'trial')}: {listed(parts)}."

    @property
    def leader(self) -> TrialReport | None:
        """The best of the trials that have finished so far."""
        return next((trial for trial in self.trials[:1] if trial.rank), None)

    @property
    def cautions(self) -> list[str]:
        """The notes that bear on the answer, such as a column that gives the target away."""
        about_reading = (self.sweep.inspection or {}).get("notes", ())
        return [note for note in self.sweep.notes if note not in about_reading]

    @property
    def search_charts(self) -> list[Chart]:
        classifies = self.sweep.task == "classification"
        charts = [
            self.answer and units.error_by_units(self.answer, classifies),
            landscape.depth_by_width(self.sweep, self.trials),
            sizes.score_by_size(self.sweep, self.trials),
        ]
        return [chart for chart in charts if chart]

    @property
    def curve_charts(self) -> list[Chart]:
        shown = {"leading": self.leader}
        if self.answer:
            shown = {"best": self.sweep.best}
            if not self.answer.best_is_simplest:
                shown["simplest"] = self.sweep.simplest
        charts = [
            fits.curves(trial, self._backend.list_fits(self.sweep.id, trial.id), role)
            for role, trial in shown.items()
            if trial
        ]
        return [chart for chart in charts if chart]

    @property
    def diagnostic_charts(self) -> list[Chart]:
        return diagnostics.draw_all(self.answer.findings) if self.answer else []

    @property
    def methods(self) -> str:
        assert self.answer is not None
        return describe_methods(self.sweep, self.answer, self.trials)

    @property
    def command(self) -> str:
        return repeat_command(self.sweep)

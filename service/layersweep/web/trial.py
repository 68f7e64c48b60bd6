"""One trial: its network, its settings and its fits."""

from dataclasses import fields

from layersweep.backend import Backend
from layersweep.presenting.answer import picks_of, roles_of
from layersweep.presenting.charts import fits
from layersweep.presenting.charts.figure import Chart
from layersweep.web.network import draw_network
from layersweep_engine.trials.settings import Settings


class TrialView:
    settings = tuple(field.name for field in fields(Settings))

    def __init__(self, backend: Backend, sweep: int | str, trial: int) -> None:
        self._backend = backend
        self.sweep = backend.get_sweep(sweep)
        self.trial = backend.get_trial(self.sweep.id, trial)
        self.fits = backend.list_fits(self.sweep.id, trial)
        self.network = draw_network(self.sweep.dataset_schema, self.trial)
        self.roles = roles_of(self.sweep, self.trial)

    @property
    def charts(self) -> list[Chart]:
        best = picks_of(self.sweep).get("best")
        best_fits = []
        if best and best.id != self.trial.id:
            best_fits = self._backend.list_fits(self.sweep.id, best.id)
        charts = [
            fits.fold_scores(self.sweep, self.fits, best_fits),
            fits.curves(self.trial, self.fits),
        ]
        return [chart for chart in charts if chart]

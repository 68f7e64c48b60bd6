"""The answer of a finished sweep, for Python and notebooks."""

from functools import cached_property
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from layersweep.backend import Backend
from layersweep.errors import SweepError
from layersweep.files import write_whole
from layersweep.model import Model
from layersweep.presenting.answer import Answer
from layersweep.presenting.text.sweep import render_sweep
from layersweep.presenting.trial_table import as_frame, trial_table
from layersweep.tables import Source
from layersweep_workers.reports import SweepReport, TrialReport


class SweepResult:
    """`best` and `simplest` are trials. `estimate` is what `best` should score on new data."""

    def __init__(self, backend: Backend, sweep: SweepReport, table: object = None) -> None:
        if (answer := Answer.of(sweep)) is None:
            raise SweepError(f"Sweep {sweep.id} has no answer: {sweep.reason or sweep.state}")
        self._backend = backend
        self._as_pandas = type(table).__module__.partition(".")[0] == "pandas"
        self.sweep = sweep
        self.id = sweep.id
        self.metric = sweep.metric
        self.best = answer.picks["best"]
        self.simplest = answer.picks["simplest"]
        self.findings = answer.findings
        self.estimate = answer.findings.estimate
        self.size = answer.findings.size
        self.baselines = answer.findings.baselines

    def __repr__(self) -> str:
        return click.unstyle(render_sweep(self._backend, self.sweep))

    def _repr_html_(self) -> str:
        from layersweep.presenting.html.notebook import render_notebook

        return render_notebook(self._backend, self.id)

    @cached_property
    def trials(self) -> list[TrialReport]:
        """The best comes first."""
        return self._backend.list_trials(self.id).trials

    @cached_property
    def leaderboard(self) -> Any:
        """A row per trial: a pandas frame if pandas data was swept, or else a polars frame."""
        table = trial_table(self.trials)
        return as_frame("pandas", table.to_dict(as_series=False)) if self._as_pandas else table

    def model(self, pick: int | str = "best") -> Model:
        """`pick` is `best`, `simplest`, or the id of a trial, which is then trained again."""
        return self._best_model if pick == "best" else self._load(pick)

    def predict(self, rows: Source, pick: int | str = "best", **options: Any) -> NDArray[Any]:
        return self.model(pick).predict(rows, **options)

    def predict_proba(
        self, rows: Source, pick: int | str = "best", **options: Any
    ) -> NDArray[np.float64]:
        return self.model(pick).predict_proba(rows, **options)

    def save(self, path: str | Path, pick: int | str = "best") -> None:
        """Write the model of `pick`, as `Model.save` does."""
        self.model(pick).save(path)

    def save_report(self, path: str | Path) -> None:
        """Write the findings as one HTML file that opens offline."""
        from layersweep.presenting.html.report import render_report

        with write_whole(Path(path)) as file:
            file.write(render_report(self._backend, self.id).encode())

    @cached_property
    def _best_model(self) -> Model:
        return self._load("best")

    def _load(self, pick: int | str) -> Model:
        return Model(self._backend.load_model(self.id, pick))

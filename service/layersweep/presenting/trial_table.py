"""Trials as one flat table, for CSV files and data frames."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import polars as pl

from layersweep_engine.trials.settings import Settings
from layersweep_workers.reports import TrialReport

_COLUMNS = {
    "rank": int,
    "id": int,
    "architecture": str,
    "layers": int,
    "width": int,
    "parameters": int,
    "state": str,
    "score": float,
    "standard_error": float,
    "loss": float,
    "fits": int,
    "seconds": float,
    "reason": str,
}


def trial_table(trials: Sequence[TrialReport]) -> pl.DataFrame:
    """Each setting has a column. The setting `loss` is `loss_function`, apart from the result."""
    results = [
        pl.Series(name, [getattr(trial, name) for trial in trials], pl.DataType.from_python(kind))
        for name, kind in _COLUMNS.items()
    ]
    settings = [
        pl.Series(
            "loss_function" if field.name == "loss" else field.name,
            [getattr(trial.settings, field.name) for trial in trials],
            pl.DataType.from_python(type(field.default)),
        )
        for field in fields(Settings)
    ]
    return pl.DataFrame(results + settings)


def as_frame(library: str, columns: Mapping[str, list[Any]]) -> Any:
    """The columns of a trial table as a frame of `pandas` or `polars`."""
    if library == "pandas":
        import pandas

        return pandas.DataFrame(columns)
    # A column that is wholly null, such as `reason`, does not show its type.
    types = {name: kind for name, kind in trial_table([]).schema.items() if name in columns}
    return pl.DataFrame(columns, schema_overrides=types)

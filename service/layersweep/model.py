"""A model as users hold it: raw rows in, their own labels or units out."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layersweep import pickles, tables
from layersweep.export.catalogue import EXPORT_FORMATS, NATIVE, format_of
from layersweep.files import open_input, write_whole
from layersweep.options import parse_file_options
from layersweep_engine.control import available_cores
from layersweep_engine.data.schema import Task
from layersweep_engine.errors import InputError
from layersweep_engine.networks.ensemble import Ensemble
from layersweep_engine.spec.reading import FileOptions

_PLAIN_FILE = FileOptions()


class PredictionWarning(UserWarning):
    """The model was guessing at some rows, or a file had more in it than rows of data."""


class Model:
    """Trained networks with their preprocessing. It needs no database, and is safe in threads.

    `rows` are a data frame, an array, a file, one dict or a list of them. `options` say how a
    file is written, as in `sheet="2024"`.
    """

    def __init__(self, trained: Ensemble, threads: int | None = None) -> None:
        self._trained = trained
        self._threads = threads or available_cores()

    def __repr__(self) -> str:
        return f"<layersweep model of {', '.join(self.targets)}: {self.description}>"

    @property
    def description(self) -> str:
        return self._trained.description

    @property
    def task(self) -> Task:
        return self._trained.schema.task

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that new rows must have, in any order."""
        return self._trained.schema.inputs

    @property
    def targets(self) -> tuple[str, ...]:
        return self._trained.schema.targets

    @property
    def classes(self) -> NDArray[Any]:
        """In the order of the columns of `predict_proba`."""
        return tables.class_labels(self._trained.schema)

    def predict(self, rows: tables.Source, **options: Any) -> NDArray[Any]:
        """A label or a number for each row; with several targets, a column for each."""
        return tables.predicted_values(self._trained, self._outputs(rows, options))

    def predict_proba(self, rows: tables.Source, **options: Any) -> NDArray[np.float64]:
        if self.task != "classification":
            raise InputError("A regression model gives no probabilities. Use predict.")
        return self._outputs(rows, options)

    def predict_batches(self, rows: tables.Source, **options: Any) -> tables.PredictionBatches:
        """What `layersweep predict` writes, a batch at a time, so a file may exceed memory.

        Once the batches are spent, their `notes` say what the command would.
        """
        file_options = parse_file_options(options)
        return tables.PredictionBatches(self._trained, rows, file_options, self._threads)

    def to_bytes(self, format: str = NATIVE) -> bytes:
        return EXPORT_FORMATS[format].write(self._trained)

    def save(self, path: str | Path) -> None:
        """The name's suffix chooses the format, such as `.onnx`. By default, the one for `load`."""
        content = self.to_bytes(format_of(path))
        with write_whole(Path(path)) as file:
            file.write(content)

    def __getstate__(self) -> dict[str, Any]:
        return pickles.MODEL.write({"file": self.to_bytes(), "threads": self._threads})

    def __setstate__(self, stored: dict[str, Any]) -> None:
        state = pickles.MODEL.read(stored)
        self._trained, self._threads = Ensemble.from_bytes(state["file"]), state["threads"]

    def _outputs(self, rows: tables.Source, options: dict[str, Any]) -> NDArray[np.float64]:
        file_options = parse_file_options(options) if options else _PLAIN_FILE
        outputs, notes = tables.predict_outputs(self._trained, rows, file_options, self._threads)
        if notes:
            warnings.warn(" ".join(notes), PredictionWarning, stacklevel=3)
        return outputs


def load(path: str | Path, threads: int | None = None) -> Model:
    """Open a model file that `layersweep export` or `save` wrote."""
    if (format := format_of(path)) != NATIVE:
        kind = EXPORT_FORMATS[format].label
        raise InputError(f"{path} is for {kind} tools. Export the model under another extension.")
    with open_input(path) as file:
        return Model(Ensemble.from_bytes(file.read()), threads)

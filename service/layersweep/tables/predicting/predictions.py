"""A model's outputs in the user's own labels and units."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from layersweep.tables.formats.frames import to_series
from layersweep.tables.names import unique_names
from layersweep.tables.predicting.guesses import Guesses
from layersweep.tables.predicting.matching import FeatureReader
from layersweep.tables.predicting.new_rows import DEFAULTS, NewRows, stream_rows
from layersweep.tables.raw import Source, batch_rows
from layersweep.wording import count
from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.data.schema import Schema
from layersweep_engine.spec.reading import FileOptions

if TYPE_CHECKING:
    from layersweep_engine.networks.ensemble import Ensemble

_NO_DATA = "no data in this row"


def class_labels(schema: Schema) -> NDArray[Any]:
    """The classes in the order of the probabilities, in the type that they came in."""
    labels = np.array(schema.classes)
    if schema.label_type == "bool":
        return np.asarray(labels == "true")
    return labels.astype(schema.label_type)


def predicted_values(model: "Ensemble", outputs: Doubles) -> NDArray[Any]:
    """Labels or numbers: (rows,), or (rows, targets) if there are several."""
    if model.schema.task != "classification":
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs
    labels = np.asarray(class_labels(model.schema)[model.choose(outputs)])
    is_empty = np.isnan(outputs[:, 0])
    return np.where(is_empty, np.array(None), labels) if is_empty.any() else labels


def predict_outputs(
    model: "Ensemble", source: Source, options: FileOptions, threads: int
) -> tuple[Doubles, list[str]]:
    """The outputs for each row of the source, NaN for one without data, and notes on them."""
    guesses, parts, gaps = Guesses(FeatureReader.of(model.schema)), [], 0
    notes: list[str] = []
    for new in stream_rows(source, model.schema, options, notes):
        outputs = model.predict(guesses.check(new.features, new.rows), threads)
        if len(new.gaps):
            outputs = np.insert(outputs, np.searchsorted(new.rows, new.gaps), np.nan, axis=0)
        parts.append(outputs)
        gaps += len(new.gaps)
    outputs = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return outputs, [*_gap_notes(gaps), *notes, *guesses.notes]


class PredictionBatches(Iterator[pl.DataFrame]):
    """The prediction table in pieces: a row for each row of the source, in order."""

    def __init__(
        self, model: "Ensemble", source: Source, options: FileOptions = DEFAULTS, threads: int = 1
    ) -> None:
        self._model, self._threads = model, threads
        self._guesses = Guesses(FeatureReader.of(model.schema))
        self._gaps = 0
        self._reading: list[str] = []
        self._frames = self._predict(stream_rows(source, model.schema, options, self._reading))

    def __next__(self) -> pl.DataFrame:
        return next(self._frames)

    @property
    def notes(self) -> list[str]:
        """Sentences for the user, which are complete once the batches are spent."""
        predicted = f"Predicted {count(self._guesses.rows, 'row')}."
        return [predicted, *_gap_notes(self._gaps), *self._reading, *self._guesses.notes]

    def _predict(self, batches: Iterator[NewRows]) -> Iterator[pl.DataFrame]:
        # Many classes make the outputs far larger than the features.
        step = batch_rows(len(self._model.schema.classes))
        for new in batches:
            features = self._guesses.check(new.features, new.rows)
            identifiers = {name: _as_identifier(cells) for name, cells in new.identifiers.items()}
            rows, warnings = pl.Series(new.rows), self._guesses.warnings(len(features))
            self._gaps += len(new.gaps)
            gaps = np.split(new.gaps, np.searchsorted(new.gaps, new.rows[step - 1 : -1 : step]))
            for start, own_gaps in zip(range(0, max(len(features), 1), step), gaps, strict=True):
                part = slice(start, start + step)
                outputs = self._model.predict(features[part], self._threads)
                ours = {**_output_columns(self._model, outputs), "row": rows[part]}
                # A user's column that has the name of one of ours gives way.
                names = unique_names([*ours, "warning", *identifiers])[len(ours) + 1 :]
                theirs = {
                    n: cells[part] for n, cells in zip(names, identifiers.values(), strict=True)
                }
                yield _with_gaps(
                    pl.DataFrame(ours | theirs | {"warning": warnings[part]}), own_gaps
                )


def _output_columns(model: "Ensemble", outputs: Doubles) -> dict[str, Any]:
    schema = model.schema
    if schema.task == "regression":
        several = len(schema.targets) > 1
        names = [f"prediction_{name}" if several else "prediction" for name in schema.targets]
        return dict(zip(names, outputs.T, strict=True))
    labels = pl.Series(class_labels(schema)).gather(model.choose(outputs))
    shares = {f"p_{label}": share for label, share in zip(schema.classes, outputs.T, strict=True)}
    return {"prediction": labels, **shares}


def _as_identifier(column: Any) -> pl.Series:
    """SPSS and MATLAB hold 1001 as 1001.0, and so does a frame with a gap in that column."""
    cells = to_series(column)
    if not cells.dtype.is_float():
        return cells
    cells = cells.fill_nan(None)
    whole = cells.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(cells).all() else cells


def _with_gaps(frame: pl.DataFrame, gaps: Indices) -> pl.DataFrame:
    if not len(gaps):
        return frame
    empty = pl.DataFrame({"row": gaps}).with_columns(warning=pl.lit(_NO_DATA))
    return pl.concat([frame, empty], how="diagonal").sort("row")


def _gap_notes(gaps: int) -> list[str]:
    if not gaps:
        return []
    return [
        f"The output is empty for {count(gaps, 'row')} without data, to keep the others in place."
    ]

"""A model's outputs in the user's own labels and units."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from layersweep.tables.predicting.new_rows import DEFAULTS, stream_features
from layersweep.tables.raw import Source, batch_rows
from layersweep_engine.arrays import Doubles
from layersweep_engine.data.schema import Schema
from layersweep_engine.spec.reading import FileOptions

if TYPE_CHECKING:
    from layersweep_engine.networks.ensemble import Ensemble


def class_labels(schema: Schema) -> NDArray[Any]:
    """The classes in the order of the probabilities, in the type that they came in."""
    labels = np.array(schema.classes)
    if schema.label_type == "bool":
        return np.asarray(labels == "true")
    return labels.astype(schema.label_type)


def predicted_values(model: "Ensemble", outputs: Doubles) -> NDArray[Any]:
    """Labels or numbers: (rows,), or (rows, targets) if there are several."""
    if model.schema.task == "classification":
        return np.asarray(class_labels(model.schema)[model.choose(outputs)])
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


def prediction_table(model: "Ensemble", outputs: Doubles) -> pl.DataFrame:
    schema = model.schema
    if schema.task == "regression":
        several = len(schema.targets) > 1
        names = [f"prediction_{name}" if several else "prediction" for name in schema.targets]
        return pl.DataFrame(dict(zip(names, outputs.T, strict=True)))
    labels = pl.Series(class_labels(schema)).gather(model.choose(outputs))
    shares = {f"p_{label}": share for label, share in zip(schema.classes, outputs.T, strict=True)}
    return pl.DataFrame({"prediction": labels, **shares})


def predict_batches(
    model: "Ensemble", source: Source, options: FileOptions = DEFAULTS, threads: int = 1
) -> Iterator[pl.DataFrame]:
    """The prediction table in pieces: a row for each row of the source, in order."""
    # Many classes make the outputs far larger than the features.
    step = batch_rows(len(model.schema.classes))
    for features in stream_features(source, model.schema, options):
        for start in range(0, max(len(features), 1), step):
            yield prediction_table(model, model.predict(features[start : start + step], threads))

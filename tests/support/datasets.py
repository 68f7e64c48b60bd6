"""Small generated datasets that a network can learn."""

import numpy as np

from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.schema import Feature, Schema


def classification(rows=200, features=5, classes=2, seed=0):
    """Overlapping blobs, one for each class."""
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    values = random.normal(size=(classes, features))[labels] + random.normal(size=(rows, features))
    names = tuple(f"class{index}" for index in range(classes))
    schema = Schema(
        task="classification", features=_features(features), targets=("label",), classes=names
    )
    return Dataset(schema, values.astype(np.float32), labels[:, None].astype(np.float64))


def regression(rows=200, features=5, targets=1, seed=0):
    """Smooth functions of the features, with a little noise."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, features))
    signal = np.tanh(values @ random.normal(size=(features, targets)))
    names = tuple(f"y{index}" for index in range(targets))
    schema = Schema(task="regression", features=_features(features), targets=names)
    return Dataset(schema, values.astype(np.float32), random.normal(signal, 0.1))


def _features(count):
    return tuple(Feature(column=f"x{index}") for index in range(count))

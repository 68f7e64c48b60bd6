"""What was true of some rows, beside what was predicted for them."""

from dataclasses import dataclass

from layersweep_engine.arrays import Doubles, Indices, np


@dataclass(frozen=True, slots=True)
class Outcome:
    targets: Doubles
    """As in a dataset: (rows, targets) numbers, or one column of class indices."""
    predicted: Doubles
    """(rows, targets) numbers, or (rows, classes) probabilities."""
    class_weights: Doubles | None = None

    @property
    def labels(self) -> Indices:
        return self.targets[:, 0].astype(np.int64)

    @property
    def chosen(self) -> Indices:
        return choose_classes(self.predicted, self.class_weights)


def choose_classes(probabilities: Doubles, class_weights: Doubles | None) -> Indices:
    """The class that is best to predict, given what each kind of miss costs."""
    gains = probabilities if class_weights is None else probabilities * class_weights
    return np.asarray(gains.argmax(axis=1))

"""One choice of training and scoring rows, and what is learned from the training ones."""

from dataclasses import dataclass

import numpy as np

from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.kernels.layout import Structs
from layersweep_engine.solvers.descent import Examples
from layersweep_engine.sweep.preprocessing import learn_input_rules
from layersweep_engine.trials.settings import Loss, Scaling, Settings


@dataclass(frozen=True, eq=False)
class ScaledTargets:
    """What a network learns. A number in the user's units is `output * scale + shift`."""

    examples: Examples
    shift: Doubles
    scale: Doubles

    def scaled(self, targets: Doubles) -> Doubles:
        return _scaled(targets, self.shift, self.scale)


class Split:
    """One choice of rows, each in random order, and the preprocessing learned from `training`."""

    def __init__(
        self,
        dataset: Dataset,
        weights: Floats,
        training: Indices,
        stopping: Indices,
        scoring: Indices,
        key: tuple[int, int, int] | None = None,
    ) -> None:
        self.key = key
        """Its fold, repeat and sample. None where all rows train."""
        self.training, self.stopping, self.scoring = training, stopping, scoring
        self._dataset, self._weights = dataset, weights
        self._input_rules: dict[tuple[Scaling, int, int], Structs] = {}
        self._targets: dict[Loss, ScaledTargets] = {}

    def input_rules(self, settings: Settings) -> Structs:
        key = settings.scaling, settings.bins, settings.preprocessing
        if key not in self._input_rules:
            self._input_rules[key] = learn_input_rules(self._dataset, self.training, *key)
        return self._input_rules[key]

    def targets(self, loss: Loss) -> ScaledTargets:
        if loss not in self._targets:
            self._targets[loss] = self._scale_targets(loss)
        return self._targets[loss]

    def _scale_targets(self, loss: Loss) -> ScaledTargets:
        dataset = self._dataset
        if dataset.schema.task == "classification":
            examples = Examples(dataset.features, dataset.targets[:, 0], self._weights)
            return ScaledTargets(examples, np.zeros(1), np.ones(1))
        seen = dataset.targets[self.training]
        if loss == "classical":
            # A sigmoid reaches 0 and 1 only at infinity, so aim for 0.1 to 0.9.
            scale = np.ptp(seen, axis=0) / 0.8
            shift = seen.min(axis=0) - 0.1 * scale
        else:
            shift, scale = seen.mean(axis=0), seen.std(axis=0)
        scaled = _scaled(dataset.targets, shift, scale)
        return ScaledTargets(Examples(dataset.features, scaled, self._weights), shift, scale)


def _scaled(targets: Doubles, shift: Doubles, scale: Doubles) -> Doubles:
    return np.asarray((targets - shift) / np.where(scale > 0, scale, np.inf))

"""A dataset and a spec, checked against each other: all that a sweep's fits have in common."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.data import folds
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.outcome import Outcome
from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.spec import Spec
from layersweep_engine.sweep.checks import notes_on_data, resolve_spec
from layersweep_engine.sweep.splits import Split
from layersweep_engine.trials.recipes import Recipe
from layersweep_engine.trials.seeds import derive_seed
from layersweep_engine.trials.settings import Settings
from layersweep_engine.trials.sizes import Tolerance
from layersweep_engine.versions import METHOD

_INDEPENDENT_SHARE = 0.85
_CACHED_ROWS = 6_000_000
"""Splits are cached up to this many rows in all, so that memory does not grow with the folds."""


class Problem:
    """Safe to share between threads: whatever it caches depends on the dataset and spec alone."""

    def __init__(self, dataset: Dataset, spec: Spec, method: int = METHOD) -> None:
        self.method = method
        self.dataset, self.spec = dataset, resolve_spec(dataset, spec)
        self.classifies = dataset.schema.task == "classification"
        self.validation = replace(self.spec.validation, forward=dataset.order is not None)
        self.metric = self.validation.metric
        self.tolerance = Tolerance(spec.tolerance, self.classifies)
        features = dataset.schema.features
        self.recipe = Recipe(
            spec.recipe,
            self.classifies,
            self.training_rows,
            features=len(features),
            numeric_features=sum(feature.kind == "number" for feature in features),
            inputs=sum(len(feature.levels) or 1 for feature in features),
            outputs=self.outputs,
            independent=dataset.order is None and self.units > _INDEPENDENT_SHARE * dataset.rows,
            seconds=spec.time,
        )
        self.row_weights = np.ones(dataset.rows) if dataset.weights is None else dataset.weights
        self.class_weights = self._weigh_classes()
        weights = self.row_weights
        if self.class_weights is not None:
            weights = weights * self.class_weights[dataset.labels]
        self.training_weights = (weights / weights.mean()).astype(np.float32)
        self._spread = dataset.targets.std(axis=0)
        cached = max(2, _CACHED_ROWS // dataset.rows)
        self.split = lru_cache(cached)(self._split)
        self._assigned_folds = lru_cache(cached)(self._assign_folds)
        if dataset.order is not None:
            for fold in range(self.spec.folds):
                self.split(fold, 0, 0)  # Refuse now if there are too few distinct times.

    @cached_property
    def notes(self) -> list[str]:
        return notes_on_data(self.dataset, self.spec)

    @cached_property
    def whole(self) -> Split:
        """All rows train."""
        rows = self.random("whole").permutation(self.dataset.rows)
        return Split(self.dataset, self.training_weights, rows, rows[:0], rows[:0])

    @cached_property
    def units(self) -> int:
        """The groups, or else the rows."""
        groups = self.dataset.groups
        return self.dataset.rows if groups is None else int(groups.max()) + 1

    @property
    def outputs(self) -> int:
        return self.dataset.schema.outputs

    @property
    def training_rows(self) -> int:
        """About how many rows train in a fold."""
        return self.dataset.rows * (self.spec.folds - 1) // self.spec.folds

    def sizes(self, split: Split, architecture: Architecture, settings: Settings) -> Architecture:
        return len(split.input_rules(settings)), *architecture, self.outputs

    def random(self, *identity: str | int) -> np.random.Generator:
        """Depends on the sweep's seed and on `identity` alone, in every process."""
        return np.random.default_rng(derive_seed(self.spec.seed, *identity))

    def outcome(self, rows: Indices, predicted: Doubles) -> Outcome:
        return Outcome(self.dataset.targets[rows], predicted, self.class_weights)

    def residuals(self, rows: Indices, predicted: Doubles) -> Doubles:
        """Their squares sum, over the last axis, to a Brier score or relative squared error."""
        targets = self.dataset.targets[rows]
        if self.classifies:
            return np.asarray(predicted - (targets == np.arange(predicted.shape[-1])))
        return np.asarray((predicted - targets) / (self._spread * len(self._spread) ** 0.5))

    def loss(self, rows: Indices, predicted: Doubles) -> float:
        weights = self.row_weights[rows]
        squares = (self.residuals(rows, predicted) ** 2).sum(axis=1)
        return float((squares * weights).sum() / (weights.sum() or 1))

    def _assign_folds(self, repeat: int) -> Indices:
        rows = np.arange(self.dataset.rows)
        return folds.assign_folds(self.dataset, rows, self.spec.folds, self.random("folds", repeat))

    def _split(self, fold: int, repeat: int, sample: int) -> Split:
        random = self.random("split", fold, repeat)
        partition = folds.split_fold(
            self.dataset, self._assigned_folds(repeat), fold, self.spec.folds
        )
        training, scoring = (random.permutation(rows)[: sample or None] for rows in partition)
        stopping = training[:0]
        if self.spec.early_stopping:
            training, stopping = folds.hold_back(self.dataset, training, random)
        key = fold, repeat, sample
        return Split(self.dataset, self.training_weights, training, stopping, scoring, key)

    def _weigh_classes(self) -> Doubles | None:
        given, classes = self.spec.class_weight, self.dataset.schema.classes
        if given is None:
            return None
        if given == "balanced":
            totals = np.bincount(self.dataset.labels, self.row_weights, len(classes))
            return np.asarray(totals.mean() / np.where(totals > 0, totals, totals.mean()))
        return np.array([given.get(label, 1.0) for label in classes])

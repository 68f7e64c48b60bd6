"""Estimators whose `fit` is a whole sweep.

The database and the table reader are imported by `fit`, so that the MLP estimators load quickly.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass, make_dataclass, replace
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_is_fitted,
    check_random_state,
    column_or_1d,
    validate_data,
)

from layersweep.estimators.rows import usable_cores
from layersweep_engine.errors import InputError
from layersweep_engine.spec import FileOptions, Spec, parse_spec

if TYPE_CHECKING:
    from layersweep.tables import Table

# X is no file, y and the estimator say what to predict, and weights are an argument of `fit`.
_LEFT_OUT = FileOptions.model_fields.keys() - {"missing"} | {"target", "task", "weight", "added"}
_OPTIONS = {name: each.default for name, each in Spec.model_fields.items() if name not in _LEFT_OUT}

# scikit-learn finds parameters in the constructor's signature, so that is made from the spec.
_Options: Any = make_dataclass(
    "_Options",
    [(name, Any, default) for name, default in _OPTIONS.items()],
    kw_only=True,
    eq=False,
    repr=False,
)


@dataclass(kw_only=True, eq=False, repr=False)
class _Sweep(BaseEstimator, _Options, ABC):  # type: ignore[misc]
    pick: str = "best"
    random_state: int | np.random.RandomState | None = None
    threads: int | None = None
    database: str | None = None
    verbose: bool = False

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Sweep, and keep the model of `pick`. A group's rows stay together in every split."""
        if self.pick not in ("best", "simplest"):
            raise InputError(f"pick cannot be {self.pick!r}. Choose 'best' or 'simplest'.")
        rows = self._read(X, least_rows=2)
        validate_data(self, X, y, skip_check_array=True)
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, rows)
        options = {name: _plain(getattr(self, name)) for name in _OPTIONS}
        if isinstance(self.random_state, int | np.integer):
            options["seed"] = int(self.random_state) % 2**31
        elif self.random_state is not None:
            options["seed"] = check_random_state(self.random_state).randint(2**31)
        self._sweep(rows, *self._tabulate(rows, y, options, groups=groups, weights=weights))
        return self

    @abstractmethod
    def _tabulate(
        self, rows: Any, y: Any, options: dict[str, Any], **columns: Any
    ) -> tuple[Table, dict[str, Any]]:
        """The table to sweep, and the options to sweep it with."""

    def _sweep(self, rows: Any, table: Table, options: dict[str, Any]) -> None:
        from layersweep.backend.base import SILENT
        from layersweep.backend.local import LocalBackend
        from layersweep.presenting.text.progress import ProgressDisplay
        from layersweep.result import SweepResult
        from layersweep_workers.store import open_store

        threads = usable_cores() if self.threads is None else self.threads
        with ExitStack() as stack:
            url = self.database or f"sqlite:///{stack.enter_context(TemporaryDirectory())}/sweep.db"
            backend = stack.enter_context(LocalBackend(open_store(url), threads=threads))
            watcher = stack.enter_context(ProgressDisplay()) if self.verbose else SILENT
            targets = table.dataset.schema.targets
            report = backend.run(table, watcher=watcher, target=targets, **options)
            result = SweepResult(backend, report, rows)
            self.model_ = result.model(self.pick)
            self.best_, self.simplest_ = result.best, result.simplest
            self.estimate_, self.leaderboard_ = result.estimate, result.leaderboard
            self.sweep_ = report

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        rows = self._read(X, least_rows=1)
        validate_data(self, X, reset=False, skip_check_array=True)
        return rows

    def _read(self, X: Any, least_rows: int) -> Any:
        """A frame keeps its types, and its cells are checked as it is read."""
        from layersweep.tables.limits import check_size

        if hasattr(X, "columns"):
            return X
        if issparse(X):
            check_size(X.shape[0], X.shape[-1])
            X = X.toarray()
        elif isinstance(X, list | tuple):
            X = np.array(X, object)  # Or NumPy would turn the numbers beside text into text.
        return check_array(
            X, dtype=None, ensure_all_finite=False, ensure_min_samples=least_rows, estimator=self
        )

    def __getstate__(self) -> dict[str, Any]:
        from layersweep.estimators.sweep_state import to_state

        return to_state(super().__getstate__())

    def __setstate__(self, stored: dict[str, Any]) -> None:
        from layersweep.estimators.sweep_state import from_state

        super().__setstate__(from_state(stored))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


class SweepClassifier(ClassifierMixin, _Sweep):  # type: ignore[misc]
    """Find the architecture that suits X and y, and predict with it.

    The parameters are the options of `layersweep run`, as in `layers="1-3", sizes=[8, 16]`.
    `random_state`, if given, sets `seed`. Nothing is recorded unless `database` is a URL.
    """

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._new_rows(X)
        return self.model_.predict(rows).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        rows = self._new_rows(X)
        return self.model_.predict_proba(rows)

    def _tabulate(
        self, rows: Any, y: Any, options: dict[str, Any], **columns: Any
    ) -> tuple[Table, dict[str, Any]]:
        from layersweep import tables

        y = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
        check_classification_targets(y)
        # The reader is given indices: it would tidy labels, and take one called NA for a gap.
        self.classes_, indices = np.unique(y, return_inverse=True)
        labels = np.array(self.classes_.tolist())
        label_type = labels.dtype.name if labels.dtype.kind in "biuf" else "str"
        names = {label: _spell(label) for label in self.classes_.tolist()}
        if isinstance(weights := options["class_weight"], dict):
            options["class_weight"] = {names.get(key, str(key)): w for key, w in weights.items()}
        options["task"] = "classification"
        table = tables.read_arrays(rows, indices, parse_spec(options), **columns)
        spelled = {"classes": tuple(names.values()), "label_type": label_type}
        dataset = replace(table.dataset, schema=table.dataset.schema.model_copy(update=spelled))
        return replace(table, dataset=dataset), options


class SweepRegressor(RegressorMixin, _Sweep):  # type: ignore[misc]
    """Find the architecture that suits X and y, and predict with it. y may have several columns.

    The parameters are the options of `layersweep run`, as in `layers="1-3", sizes=[8, 16]`.
    `random_state`, if given, sets `seed`. Nothing is recorded unless `database` is a URL.
    """

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._new_rows(X)
        return self.model_.predict(rows)

    def _tabulate(
        self, rows: Any, y: Any, options: dict[str, Any], **columns: Any
    ) -> tuple[Table, dict[str, Any]]:
        from layersweep import tables

        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        options["task"] = "regression"
        return tables.read_arrays(rows, y, parse_spec(options), **columns), options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _plain(value: Any) -> Any:
    """Parameter grids are often made with NumPy, whose types the spec does not know."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _spell(label: object) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)

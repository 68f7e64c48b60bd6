"""Replacements for scikit-learn's MLPClassifier and MLPRegressor."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn import neural_network
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_array, column_or_1d

from layersweep.estimators.base import BaseMLP, in_precision_of
from layersweep.estimators.rows import Rows, dense
from layersweep_engine.arrays import Floats
from layersweep_engine.errors import InputError

_OUTPUTS = {"squared_error": "identity", "poisson": "exp"}
"""A regressor's output unit for each loss."""


@dataclass(eq=False, repr=False)
class MLPClassifier(ClassifierMixin, BaseMLP):  # type: ignore[misc]
    """A multilayer perceptron with the parameters and attributes of scikit-learn's.

    `class_weight` is "balanced" or a dict of weights by label, and multiplies `sample_weight`.
    """

    class_weight: str | dict[Any, float] | None = field(default=None, kw_only=True)

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **neural_network.MLPClassifier._parameter_constraints,
        "class_weight": [StrOptions({"balanced"}), dict, None],
    }

    @available_if(BaseMLP._is_stochastic)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch. The first call needs `classes`: every label that will come."""
        if self.class_weight == "balanced":
            raise InputError(
                "class_weight='balanced' needs all rows at once. "
                "For partial_fit, give a dict of weights by label."
            )
        if not hasattr(self, "classes_"):
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit.")
            self.classes_ = unique_labels(classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes={classes} differs from the earlier {self.classes_}.")
        return self._fit_partly(X, y, sample_weight)

    def predict(self, X: Any) -> NDArray[Any]:
        """A label for each row; if fitted on several labels a row, a 0 or 1 for each."""
        chosen = self._choose(self._outputs(X))
        # With only one class, both of the output's answers stand for it.
        return chosen if chosen.ndim == 2 else self.classes_.take(chosen, mode="clip")

    def predict_proba(self, X: Any) -> NDArray[np.floating]:
        """A column for each of `classes_`."""
        # The last step is taken here, as float32 would round a confident answer to exactly 1.
        self._check_fitted()
        if self.out_activation_ == "softmax":
            odds = in_precision_of(X, self._outputs(X))
            odds /= np.einsum("ij->i", odds)[:, None]
            return odds
        shares = np.asarray(expit(in_precision_of(X, self._outputs(X, raw=True))))
        return np.concatenate([1 - shares, shares], axis=1) if shares.shape[1] == 1 else shares

    def predict_log_proba(self, X: Any) -> NDArray[np.floating]:
        return np.asarray(np.log(self.predict_proba(X)))

    def _choose(self, outputs: Floats) -> NDArray[np.intp]:
        if self.out_activation_ == "softmax":
            return np.asarray(outputs.argmax(axis=1))
        return (outputs[:, 0] > 0.5 if outputs.shape[1] == 1 else outputs > 0.5).astype(np.intp)

    def _read_targets(
        self, y: Any, weights: Floats, resumes: bool, partial: bool
    ) -> tuple[Floats, Floats]:
        y = _flatten_one_column(y)
        found = unique_labels(y)
        if not (resumes or partial):
            self.classes_ = found
        elif not np.isin(found, self.classes_).all():
            raise InputError(f"y has the classes {found}, not all of them in {self.classes_}.")
        elif not partial and len(found) < len(self.classes_):
            raise InputError(f"warm_start needs the same classes, {self.classes_}, not {found}.")
        if y.ndim == 2:
            if self.class_weight is not None:
                raise InputError("class_weight needs one label a row. Use sample_weight instead.")
            self.n_outputs_, self.out_activation_ = y.shape[1], "logistic"
            return (y > 0).astype(np.float32), weights
        classes = len(self.classes_)
        self.n_outputs_, self.out_activation_ = (
            (classes, "softmax") if classes > 2 else (1, "logistic")
        )
        indices = np.searchsorted(self.classes_, y)
        if self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=y, sample_weight=weights
            )
            # A class whose rows all weigh nothing is "balanced" by an infinite weight.
            weights = (weights * np.nan_to_num(by_class)[indices]).astype(np.float32)
        return indices.astype(np.float32), weights

    def _score_outputs(self, outputs: Floats, rows: Rows) -> float:
        is_right = (self._choose(outputs) == rows.targets).reshape(len(rows), -1).all(axis=1)
        return float(rows.weights[is_right].sum(dtype=np.float64)) / rows.weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@dataclass(eq=False, repr=False)
class _LossFirst:
    """A base of its own makes `loss` the first positional parameter, as it is in scikit-learn."""

    loss: str = "squared_error"


@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, BaseMLP, _LossFirst):  # type: ignore[misc]
    """A multilayer perceptron with the parameters and attributes of scikit-learn's."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **neural_network.MLPRegressor._parameter_constraints,
        "loss": [StrOptions(set(_OUTPUTS))],
    }

    @available_if(BaseMLP._is_stochastic)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Train for one epoch."""
        return self._fit_partly(X, y, sample_weight)

    def predict(self, X: Any) -> NDArray[np.floating]:
        """A number for each row; with several targets, a column for each."""
        outputs = in_precision_of(X, self._outputs(X))
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def _read_targets(
        self, y: Any, weights: Floats, resumes: bool, partial: bool
    ) -> tuple[Floats, Floats]:
        y = _flatten_one_column(y)
        targets = check_array(y.reshape(len(y), -1), dtype=np.float32, order="C", input_name="y")
        if self.loss == "poisson" and targets.min() < 0:
            raise InputError("loss='poisson' needs y >= 0. For other values, use 'squared_error'.")
        self.n_outputs_, self.out_activation_ = targets.shape[1], _OUTPUTS[self.loss]
        return targets, weights

    def _reported_loss(self, loss: float, rows: Rows) -> float:
        return loss - rows.least_poisson_loss if self.loss == "poisson" else loss / self.n_outputs_

    def _score_outputs(self, outputs: Floats, rows: Rows) -> float:
        shares, targets = rows.weights.astype(np.float64) / rows.weight, rows.targets
        errors = shares @ np.square(outputs - targets, dtype=np.float64)
        variances = shares @ np.square(targets - shares @ targets)
        # A constant target scores 1 if it is met exactly, and otherwise 0.
        is_constant = (targets == targets[0]).all(axis=0)
        missed = np.where(is_constant, errors > 0, errors / np.where(is_constant, 1, variances))
        return float(1 - missed.mean())


def _flatten_one_column(y: Any) -> Any:
    y = dense(y)
    return column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y

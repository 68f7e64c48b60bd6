"""An MLP estimator as its solvers see it: its parameters, and the record of its training."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from layersweep.estimators.rows import Rows
from layersweep_engine.arrays import Floats


@dataclass(eq=False, repr=False)
class MLPParameters(BaseEstimator, ABC):  # type: ignore[misc]
    hidden_layer_sizes: ArrayLike = (100,)
    activation: str = "relu"
    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 1e-4
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 1e-3
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: int | np.random.RandomState | None = None
    tol: float = 1e-4
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15_000

    @abstractmethod
    def _score_outputs(self, outputs: Floats, rows: Rows) -> float:
        """What `score` would give. Its checks would take longer than a small epoch."""

    def _reported_loss(self, loss: float, rows: Rows) -> float:
        """The engine's mean loss, on the scale that scikit-learn reports."""
        return loss

    def _forget_training(self) -> None:
        self.t_ = self._stale_epochs = 0
        self.loss_: float = np.inf
        self.loss_curve_: list[float] = []
        self.best_loss_: float | None = None
        self.validation_scores_: list[float] | None = None
        self.best_validation_score_: float | None = None

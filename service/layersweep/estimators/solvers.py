"""scikit-learn's rules for training, around the engine's solvers.

The engine descends. When the rate falls, when to stop and what to record is decided here, and
random numbers are drawn as scikit-learn draws them, so that a seed leads to the same fit.
"""

import math
import warnings
from dataclasses import asdict
from threading import Event
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

from layersweep.estimators.parameters import MLPParameters
from layersweep.estimators.rows import Rows, predict, usable_cores
from layersweep.estimators.weights import Weights
from layersweep_engine.arrays import Floats, Indices
from layersweep_engine.control import Control
from layersweep_engine.errors import InputError
from layersweep_engine.solvers import lbfgs
from layersweep_engine.solvers.descent import NO_ROWS, Descent, Trainer, UpdateRule

_AUTO_BATCH = 200
_ADAPTIVE_FALL = 5
_LOWEST_ADAPTIVE_RATE = 1e-6
_MOST_LBFGS_CELLS = 500_000_000
_ALL_CORES = Control(threads=usable_cores)


def minimise(mlp: MLPParameters, weights: Weights, rows: Rows) -> None:
    """Fit by L-BFGS, on all rows at once."""
    if issparse(rows.features) and rows.cells > _MOST_LBFGS_CELLS:
        raise InputError(
            f"solver='lbfgs' makes a sparse X dense, and its limit is {_MOST_LBFGS_CELLS:,} "
            "cells. Use solver='adam' or 'sgd', which take it in pieces."
        )
    rows, network = rows.merged(), weights.network
    descent = Descent(mlp.max_iter, cross_entropy=network.output != "identity", penalty=mlp.alpha)
    ran_out = Event()
    curve = lbfgs.minimise(
        network,
        descent,
        rows.examples,
        control=_ALL_CORES,
        tolerance=mlp.tol,
        most_evaluations=mlp.max_fun,
        on_limit=ran_out.set,
    )
    for loss in curve[:, 0].tolist():
        _record(mlp, mlp._reported_loss(loss, rows))
    if ran_out.is_set():
        _warn_unconverged(mlp, "max_iter" if mlp.n_iter_ == mlp.max_iter else "max_fun")


def describe_descent(mlp: MLPParameters) -> Descent:
    """One epoch of `adam` or `sgd`."""
    update: UpdateRule = (
        "adam" if mlp.solver == "adam" else "nesterov" if mlp.nesterovs_momentum else "momentum"
    )
    return Descent(
        epochs=1,
        batch_size=_AUTO_BATCH if mlp.batch_size == "auto" else int(mlp.batch_size),
        update=update,
        cross_entropy=mlp.out_activation_ != "identity",
        learning_rate=mlp.learning_rate_init,
        momentum=mlp.beta_1 if update == "adam" else mlp.momentum,
        beta2=mlp.beta_2,
        epsilon=mlp.epsilon,
        penalty=mlp.alpha,
        shuffle=False,
        by_weight=True,
    )


class Optimiser:
    """`adam` or `sgd`, with the state that `partial_fit` carries from one call to the next."""

    def __init__(self, weights: Weights, descent: Descent) -> None:
        self.weights, self.descent = weights, descent
        self._trainer = Trainer(weights.network, descent)
        self._rate = descent.learning_rate

    def to_state(self) -> dict[str, Any]:
        return {
            "shape": self.weights.shape,
            "descent": asdict(self.descent),
            "rate": self._rate,
            "trainer": self._trainer.carried_state(),
        }

    @classmethod
    def from_state(cls, weights: Weights, state: dict[str, Any]) -> Self | None:
        """None if the user has since assigned a network of another shape."""
        if state["shape"] != weights.shape:
            return None
        optimiser = cls(weights, Descent(**state["descent"]))
        optimiser._rate = state["rate"]
        optimiser._trainer.carry_on_from(state["trainer"])
        return optimiser

    def fit(self, mlp: MLPParameters, rows: Rows, random: np.random.RandomState) -> None:
        held_out = None
        if mlp.early_stopping:
            rows, held_out = _hold_out(mlp, rows, random)
        count = len(rows)
        if mlp.batch_size != "auto" and count < self.descent.batch_size:
            warnings.warn(f"batch_size is clipped to the {count} training rows.", stacklevel=3)
        if count <= self.descent.batch_size:
            rows = rows.merged()
        memory, order = self.weights.network.memory, np.arange(len(rows))
        best = memory.copy()
        try:
            for _ in range(mlp.max_iter):
                self._run_epoch(mlp, rows, order, random)
                mlp.t_ += count
                if held_out is None:
                    _judge_loss(mlp)
                elif _judge_score(mlp, predict(self.weights.network, held_out.features), held_out):
                    best[:] = memory
                if not self._carries_on(mlp):
                    break
            else:
                _warn_unconverged(mlp, "max_iter")
        except KeyboardInterrupt:
            warnings.warn("Training was interrupted. The weights so far are kept.", stacklevel=3)
        if held_out is not None:
            memory[:] = best

    def partial_fit(self, mlp: MLPParameters, rows: Rows, random: np.random.RandomState) -> None:
        self._run_epoch(mlp, rows, np.arange(len(rows)), random)
        mlp.t_ += len(rows)
        _judge_loss(mlp)
        self._carries_on(mlp)

    def _run_epoch(
        self, mlp: MLPParameters, rows: Rows, order: Indices, random: np.random.RandomState
    ) -> None:
        batches = math.ceil(len(rows) / self.descent.batch_size)
        if mlp.shuffle and batches > 1:
            random.shuffle(order)
        squares_before = self.weights.sum_of_squares()
        loss = 0.0
        for piece, chosen in rows.pieces(order, self.descent.batch_size):
            curve = self._trainer.run(piece.examples, chosen, NO_ROWS, _ALL_CORES, self._rate)
            if piece.weight:
                loss += float(curve[0, 0]) * piece.weight / rows.weight
        # Each batch's loss holds the penalty before its step. Those are taken to lie on a line.
        growth = self.weights.sum_of_squares() - squares_before
        squares = squares_before * batches + growth * (batches - 1) / 2
        _record(mlp, mlp._reported_loss(loss, rows) + mlp.alpha / 2 * squares / rows.weight)

    def _carries_on(self, mlp: MLPParameters) -> bool:
        """Set the next epoch's rate, if there is to be one."""
        schedule = mlp.learning_rate if mlp.solver == "sgd" else "constant"
        if schedule == "invscaling":
            self._rate = mlp.learning_rate_init / (mlp.t_ + 1) ** mlp.power_t
        if mlp._stale_epochs <= mlp.n_iter_no_change:
            return True
        slows_down = schedule == "adaptive" and self._rate > _LOWEST_ADAPTIVE_RATE
        if slows_down:
            self._rate /= _ADAPTIVE_FALL
            mlp._stale_epochs = 0
        if mlp.verbose:
            outcome = f"The learning rate falls to {self._rate:g}." if slows_down else "Stopping."
            print(f"No gain of tol={mlp.tol:g} in over {mlp.n_iter_no_change} epochs. {outcome}")
        return slows_down


def _hold_out(mlp: MLPParameters, rows: Rows, random: np.random.RandomState) -> tuple[Rows, Rows]:
    """The rows to train on, and those that early stopping watches."""
    has_two_classes = rows.targets.ndim == 1 and mlp.n_outputs_ == 1
    training, watched = train_test_split(
        np.arange(len(rows)),
        test_size=mlp.validation_fraction,
        random_state=random,
        stratify=rows.targets if has_two_classes else None,
    )
    if len(watched) < 2:
        raise InputError("The validation set is too small. Raise validation_fraction.")
    parts = rows[training], rows[watched]
    if not all(part.weight for part in parts):
        raise InputError(
            "Early stopping left only rows of zero weight to train or to validate on. "
            "Drop the rows that weigh nothing."
        )
    return parts


def _record(mlp: MLPParameters, loss: float) -> None:
    if not math.isfinite(loss):
        raise InputError(
            "Training diverged to non-finite parameter weights or loss. "
            "Scale X and y, or lower learning_rate_init."
        )
    mlp.n_iter_ += 1
    mlp.loss_ = loss
    mlp.loss_curve_.append(loss)
    if mlp.verbose:
        print(f"Iteration {mlp.n_iter_}, loss = {loss:.8f}")


def _judge_loss(mlp: MLPParameters) -> None:
    best = math.inf if mlp.best_loss_ is None else mlp.best_loss_
    mlp._stale_epochs = mlp._stale_epochs + 1 if mlp.loss_ > best - mlp.tol else 0
    mlp.best_loss_ = min(best, mlp.loss_)


def _judge_score(mlp: MLPParameters, outputs: Floats, held_out: Rows) -> bool:
    """Whether the outputs score a new best."""
    score = mlp._score_outputs(outputs, held_out)
    if mlp.verbose:
        print(f"Validation score: {score:f}")
    best = -math.inf if mlp.best_validation_score_ is None else mlp.best_validation_score_
    mlp._stale_epochs = mlp._stale_epochs + 1 if score < best + mlp.tol else 0
    mlp.validation_scores_ = mlp.validation_scores_ or []
    mlp.validation_scores_.append(score)
    mlp.best_validation_score_ = max(best, score)
    return score > best


def _warn_unconverged(mlp: MLPParameters, limit: str) -> None:
    warnings.warn(
        f"{mlp.solver} reached {limit}={getattr(mlp, limit)} before it converged. "
        f"Raise {limit}, or scale the features.",
        ConvergenceWarning,
        stacklevel=4,
    )

"""Gradient descent on one network, in slices that a caller can interrupt."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from layersweep_engine.arrays import Floats, Indices
from layersweep_engine.control import UNATTENDED, Control
from layersweep_engine.errors import InputError
from layersweep_engine.kernels.layout import BLOCK, TRAINING, Copy, Update, address_of, allocate
from layersweep_engine.networks.network import Network, check_rows

_SLICE_WORK = 500_000_000
"""Parameters times rows in one kernel call: a few hundredths of a second."""
_ROW_OVERHEAD = 1_000
_PARALLEL_WORK = 6_000_000
"""Parameters times rows in a batch, below which threads would mostly wait for each other."""
_SLOTS_PER_THREAD = 2
_CURVE_POINTS = 10
_PROGRESS = ("position", "epoch", "best_epoch", "finished", "epoch_loss", "epoch_weight")
_COUNTERS = ("random", "steps", "velocity_share", "variance_share")
_MOMENTS = {"velocity": Copy.VELOCITY, "variance": Copy.VARIANCE}
NO_ROWS = np.empty(0, np.int64)

UpdateRule = Literal["adam", "momentum", "nesterov", "none"]


@dataclass(frozen=True, slots=True)
class Descent:
    """How to train. The loss is a mean over rows; squared error is half the sum over outputs."""

    epochs: int = 200
    batch_size: int = 32
    update: UpdateRule = "adam"
    cross_entropy: bool = False
    """Of softmax or logistic outputs, or Poisson's of exp ones. Otherwise, squared error."""
    learning_rate: float = 0.01
    scheduled: bool = False
    """Warm the rate up, then let it fall linearly to zero."""
    momentum: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0.0
    penalty: float = 0.0
    """Adds penalty / 2 times the squared weights to each batch's summed loss."""
    dropout: float = 0.0
    smoothing: float = 0.0
    sparsity: float = 0.0
    """Each step moves the first layer's weights towards zero by this times the rate."""
    shuffle: bool = True
    by_weight: bool = False
    """Divide a batch's gradient by its rows' total weight, not by their count."""
    patience: int = 0
    """If set, stop after this many epochs with no new best on the watched rows, and go back."""


class Examples:
    """Rows to learn from. `targets` are (rows, outputs) numbers, or (rows,) class indices."""

    def __init__(
        self, features: ArrayLike, targets: ArrayLike, weights: ArrayLike | None = None
    ) -> None:
        self.features: Floats = np.require(features, np.float32, ["C", "A"])
        self.targets: Floats = np.require(targets, np.float32, ["C", "A"])
        given = np.ones(len(self.features), np.float32) if weights is None else weights
        self.weights: Floats = np.require(given, np.float32, ["C", "A"])
        if len(self.targets) != len(self.features) or self.weights.shape != (len(self.features),):
            raise InputError("Features, targets and weights need the same number of rows.")


class Trainer:
    """Holds the optimiser's state for a network, whose weights it updates after each `run`."""

    _looks_up = True

    def __init__(self, network: Network, descent: Descent, seed: int = 0) -> None:
        if descent.cross_entropy and network.output not in ("softmax", "logistic", "exp"):
            raise InputError("Cross-entropy needs softmax, logistic or exp outputs.")
        if not descent.cross_entropy and network.output == "softmax":
            raise InputError("Softmax outputs need cross-entropy.")
        if network.hidden == "threshold" and len(network.sizes) > 2:
            raise InputError("Threshold units have no gradient, so hidden ones cannot be trained.")
        if descent.batch_size < 1:
            raise InputError("A batch needs at least one row.")
        self.network, self.descent = network, descent
        self._copies = allocate(len(Copy) * network.layout.size).reshape(len(Copy), -1)
        self._described = network.describe(self._copies, self._looks_up and descent.batch_size > 1)
        self._scratch = allocate(network.layout.slot[0])
        self._struct = np.zeros(1, TRAINING)
        self._state = self._struct[0]
        for name in Descent.__slots__:
            value = getattr(descent, name)
            self._state[name] = Update[value.upper()] if name == "update" else value
        self._set(network=address_of(self._described), random=seed)

    def run(
        self,
        examples: Examples,
        rows: Indices | None = None,
        watched: Indices = NO_ROWS,
        control: Control = UNATTENDED,
        learning_rate: float | None = None,
    ) -> Floats:
        """Train for the descent's epochs. A later call carries on with the same momentum.

        Returns an (epochs run, 2) curve: the weighted mean loss of `rows`, and of `watched` or NaN.
        Training ends at the first epoch whose loss is not finite.
        """
        network, descent = self.network, self.descent
        table = network.check_features(examples.features)
        if examples.targets.shape[1:] not in ((), (network.sizes[-1],)):
            raise InputError(f"The network has {network.sizes[-1]} outputs; the targets do not.")
        order = np.arange(len(table)) if rows is None else check_rows(rows, len(table)).copy()
        watched = check_rows(watched, len(table))
        if len(order) == 0 or descent.epochs < 1:
            raise InputError("Training needs at least one row and one epoch.")
        curve = np.empty((descent.epochs, 2), np.float32)
        self._set(
            features=address_of(table),
            targets=address_of(examples.targets),
            row_weights=address_of(examples.weights),
            coded=examples.targets.ndim == 1,
            rows=address_of(order),
            count=len(order),
            watched=address_of(watched),
            watched_count=len(watched),
            watch_every=1 if descent.patience else max(1, descent.epochs // _CURVE_POINTS),
            curve=address_of(curve),
            learning_rate=descent.learning_rate if learning_rate is None else learning_rate,
            best_loss=math.inf,
            **dict.fromkeys(_PROGRESS, 0),
        )
        self._copies[Copy.WEIGHTS] = network.memory
        self._run_slices(examples, order, control)
        network.memory[:] = self._copies[Copy.BEST if self._state["best_epoch"] else Copy.WEIGHTS]
        return curve[: self._state["epoch"]]

    @property
    def gradient(self) -> Floats:
        """Of the last batch's mean loss, without penalty, laid out like the network's memory."""
        return np.asarray(self._copies[Copy.GRADIENT] * float(self._state["scale"]))

    def _run_slices(self, examples: Examples, order: Indices, control: Control) -> None:
        from layersweep_engine.kernels import launch

        layout, state, rows = self.network.layout, self._state, len(order)
        batch = min(self.descent.batch_size, rows)
        blocks = -(-batch // BLOCK)
        worthwhile = batch * self.network.multiply_adds > _PARALLEL_WORK
        budget = max(1, _SLICE_WORK // (layout.size + _ROW_OVERHEAD))
        while not state["finished"]:
            control.checkpoint((state["epoch"] + state["position"] / rows) / self.descent.epochs)
            wanted = min(control.threads(), blocks) if worthwhile else 1
            with launch.borrow(wanted) as (kernels, threads):
                slots = min(blocks, threads * _SLOTS_PER_THREAD) if threads > 1 else 1
                if len(self._scratch) < slots * layout.slot[0]:
                    self._scratch = allocate(slots * layout.slot[0])
                job, scratch = address_of(self._struct), address_of(self._scratch)
                kernels.train(job, scratch, slots, threads, budget)

    def _set(self, **fields: float) -> None:
        for name, value in fields.items():
            self._state[name] = value

    def carried_state(self) -> dict[str, Any]:
        """What one `run` hands to the next, in a form that no CPU or version changes."""
        counters = {name: self._state[name].item() for name in _COUNTERS}
        flatten = self.network.flatten
        return counters | {name: flatten(self._copies[copy]) for name, copy in _MOMENTS.items()}

    def carry_on_from(self, state: Mapping[str, Any]) -> None:
        self._set(**{name: state[name] for name in _COUNTERS})
        for name, copy in _MOMENTS.items():
            self.network.assign(state[name], self._copies[copy])

    def __reduce__(self) -> tuple[object, ...]:
        # Copies must not inherit addresses.
        return Trainer, (self.network, self.descent), self.carried_state()

    __setstate__ = carry_on_from

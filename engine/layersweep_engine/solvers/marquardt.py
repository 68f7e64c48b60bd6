"""Levenberg–Marquardt with Bayesian regularisation. docs/solvers.md describes the method."""

from dataclasses import replace

import numpy as np

from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.control import UNATTENDED, Control
from layersweep_engine.kernels.layout import address_of, allocate
from layersweep_engine.kernels.marquardt_layout import MARQUARDT, PRIOR, lay_out_marquardt
from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import NO_ROWS, Descent, Examples, Trainer
from layersweep_engine.solvers.starts import spread_units, weight_scale

_SLICE_WORK = 300_000_000
"""Multiply-adds in one kernel call: a few hundredths of a second."""
_FIRST_DAMPING, _FIRST_LINEAR_DAMPING, _FIRST_PENALTY = 1.0, 1e-6, 3e-4
"""For each row."""
_STARTS = 4
_SCOUTED_PARAMETERS = 64
"""A larger network has units to spare, and its start matters less."""
_SCOUTING_ITERATIONS = 30
_SCOUTING_ROWS = 1024


class Marquardt(Trainer):
    """A trainer whose epoch is an iteration. Without a penalty, the evidence sets one."""

    _looks_up = False  # The Jacobian is made from every input.

    def __init__(self, network: Network, descent: Descent) -> None:
        super().__init__(network, descent)
        self._layout = layout = lay_out_marquardt(network.sizes)
        self._memory = allocate(2 * layout.doubles).view(np.float64)
        self._places, self._prior_of = _number_parameters(network, not descent.penalty)
        self._priors = np.zeros(self._prior_of.max() + 1, PRIOR)
        self._job = np.zeros(1, MARQUARDT)
        start = address_of(self._memory) // 2
        self._set_job(
            **layout.sizes,
            **{name: start + offset for name, offset in layout.buffers.items()},
            training=address_of(self._struct),
            tiers=address_of(layout.tiers),
            parts=address_of(layout.parts),
            part_count=len(layout.parts),
            priors=address_of(self._priors),
            prior_count=len(self._priors),
            places=address_of(self._places),
            prior_of=address_of(self._prior_of),
            by_evidence=not descent.penalty,
            linear=len(network.sizes) == 2,
        )

    @property
    def factor(self) -> Doubles:
        """The U of the last step, for which UᵀU = JᵀJ + penalties + damping."""
        size, pitch = self._layout.sizes["parameters"], self._layout.sizes["pitch"]
        rows = self._memory[self._layout.buffers["matrix"] :][: size * pitch]
        return np.triu(rows.reshape(size, pitch)[:, :size])

    def _run_slices(self, examples: Examples, rows: Indices, control: Control) -> None:
        from layersweep_engine.kernels import launch

        self._begin(examples.weights[rows])
        job, slot = address_of(self._job), address_of(self._scratch)
        with launch.borrow(1) as (kernels, _):
            while not self._state["finished"]:
                control.checkpoint(self._state["epoch"] / self.descent.epochs)
                kernels.marquardt(job, slot, _SLICE_WORK)

    def _begin(self, row_weights: Floats) -> None:
        network, linear = self.network, len(self.network.sizes) == 2
        # Flat units need larger weights, which must not be held back the more for it.
        scale = float(row_weights.sum())
        if not linear:
            scale /= weight_scale(network.hidden, network.slope) ** 2
        if ACTIVATIONS[network.output].flat and not self.descent.cross_entropy:
            scale /= (2 * weight_scale(network.output, network.slope)) ** 2
        self._priors["penalty"][1:] = self.descent.penalty or _FIRST_PENALTY * scale
        self._set_job(
            observations=int(np.count_nonzero(row_weights)) * network.sizes[-1],
            damping=scale * (_FIRST_LINEAR_DAMPING if linear else _FIRST_DAMPING),
            failures=0,
            calm=0,
        )

    def _set_job(self, **fields: float) -> None:
        for name, value in fields.items():
            self._job[name] = value


def minimise(
    network: Network,
    descent: Descent,
    examples: Examples,
    rows: Indices | None = None,
    watched: Indices = NO_ROWS,
    seed: int = 0,
    control: Control = UNATTENDED,
) -> Floats:
    """Like `Trainer.run`, but from a start of its own, and it ends early once it has converged."""
    rows = np.arange(len(examples.features)) if rows is None else rows
    spread_units(network, seed, _best_start(network, descent, examples, rows, seed, control))
    return Marquardt(network, descent).run(examples, rows, watched, control)


def _best_start(
    network: Network,
    descent: Descent,
    examples: Examples,
    rows: Indices,
    seed: int,
    control: Control,
) -> int:
    """A network with few units has poor minima, so several starts each get a short run."""
    if len(network.sizes) == 2 or network.parameter_count > _SCOUTED_PARAMETERS:
        return 0
    short = replace(descent, epochs=min(descent.epochs, _SCOUTING_ITERATIONS), patience=0)
    scout, sample = Marquardt(network, short), rows[:: 1 + len(rows) // _SCOUTING_ROWS]
    not_begun = Control(checkpoint=lambda _: control.checkpoint(0))
    losses = []
    for start in range(_STARTS):
        spread_units(network, seed, start)
        losses.append(scout.run(examples, sample, control=not_begun)[-1, 0])
    return int(np.argmin(losses))


def _number_parameters(network: Network, by_evidence: bool) -> tuple[Indices, Indices]:
    """Each parameter's offset in the network's memory, and its prior. Prior 0 has no penalty.

    Each layer's weights share a prior. Under the evidence, so do a hidden layer's biases.
    """
    layers = network.layers(np.arange(network.layout.size, dtype=np.float32))
    places, priors = [], []
    for index, (weights, biases) in enumerate(layers):
        places.append(np.column_stack([weights.T, biases]).ravel())
        of_bias = 2 * index + 2 if by_evidence and index < len(layers) - 1 else 0
        priors.append(np.tile([2 * index + 1] * len(weights) + [of_bias], len(biases)))
    return np.concatenate(places).astype(np.int64), np.concatenate(priors).astype(np.int64)

"""Levenberg–Marquardt with Bayesian regularisation. docs/solvers.md describes the method."""

import numpy as np

from layersweep_engine.arrays import Floats, Indices
from layersweep_engine.control import UNATTENDED, Control
from layersweep_engine.kernels.layout import address_of, allocate
from layersweep_engine.kernels.marquardt_layout import MARQUARDT, PRIOR, lay_out_marquardt
from layersweep_engine.networks.network import Network
from layersweep_engine.solvers.descent import NO_ROWS, Descent, Examples, Trainer

_SLICE_WORK = 500_000_000


class Marquardt(Trainer):
    """A trainer whose epoch is one iteration. With no penalty given, the evidence sets it."""

    def __init__(self, network: Network, descent: Descent) -> None:
        super().__init__(network, descent)
        self._layout = layout = lay_out_marquardt(network.sizes)
        self._memory = allocate(2 * layout.doubles).view(np.float64)
        self._places, self._prior_of = _number_parameters(network)
        self._priors = np.zeros(self._prior_of.max() + 1, PRIOR)
        self._job = np.zeros(1, MARQUARDT)
        start = address_of(self._memory) // 2
        fields = {
            **layout.sizes,
            **{name: start + offset for name, offset in layout.buffers.items()},
            "training": address_of(self._struct),
            "tiers": address_of(layout.tiers),
            "parts": address_of(layout.parts),
            "part_count": len(layout.parts),
            "priors": address_of(self._priors),
            "prior_count": len(self._priors),
            "places": address_of(self._places),
            "prior_of": address_of(self._prior_of),
            "by_evidence": not descent.penalty,
            "convex": len(network.sizes) == 2,
        }
        for name, value in fields.items():
            self._job[name] = value

    def begin(self, weights: Floats) -> None:
        job = self._job[0]
        convex = job["convex"]
        job["observations"] = np.count_nonzero(weights) * self.network.sizes[-1]
        job["damping"] = weights.sum() * (1e-6 if convex else 1)
        job["growth"], job["calm"] = 2, 0
        self._priors["penalty"][1:] = self.descent.penalty or (
            1.0 if convex else 1e-3 * weights.sum()
        )

    def _run_slices(self, rows: int, control: Control) -> None:
        from layersweep_engine.kernels import launch

        job, slot = address_of(self._job), address_of(self._scratch)
        with launch.borrow(1) as (kernels, _):
            while not self._state["finished"]:
                control.checkpoint(self._state["epoch"] / self.descent.epochs)
                kernels.marquardt(job, slot, _SLICE_WORK)


def minimise(
    network: Network,
    descent: Descent,
    examples: Examples,
    rows: Indices | None = None,
    watched: Indices = NO_ROWS,
    seed: int = 0,
    control: Control = UNATTENDED,
) -> Floats:
    """Like `Trainer.run`, with an iteration for an epoch, from a start that `seed` chooses."""
    trainer = Marquardt(network, descent)
    _spread_units(network, np.random.default_rng(seed))
    trainer.begin(examples.weights if rows is None else examples.weights[rows])
    return trainer.run(examples, rows, watched, control)


def _spread_units(network: Network, random: np.random.Generator) -> None:
    *hidden, (weights, biases) = network.layers()
    weights[:] = random.uniform(-1, 1, weights.shape) * 0.1 * bool(hidden)
    biases[:] = 0
    for weights, biases in hidden:
        inputs, units = weights.shape
        length = 0.5 * units ** (1 / inputs) / 3**0.5
        directions = random.normal(size=weights.shape)
        weights[:] = directions * length / np.linalg.norm(directions, axis=0)
        biases[:] = (
            length * 3**0.5 * ((2 * np.arange(units) + 1) / units - 1) * np.sign(directions[0])
        )


def _number_parameters(network: Network) -> tuple[Indices, Indices]:
    places, priors = [], []
    count = 1
    for index, (weights, biases) in enumerate(
        network.layers(np.arange(network.layout.size, dtype=np.float32))
    ):
        place = np.column_stack([weights.T, biases]).astype(np.int64)
        prior = np.full(place.shape, count)
        last = index == len(network.sizes) - 2
        if not last:
            prior[:, -1] += 1
        count = prior.max() + 1
        if last:
            prior[:, -1] = 0
        places.append(place.ravel())
        priors.append(prior.ravel())
    return np.concatenate(places), np.concatenate(priors)

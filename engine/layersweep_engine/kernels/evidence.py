"""MacKay's rule for the penalties that make the training rows most probable.

determined   γ = Σ (1 - penalty × A⁻¹ᵢᵢ) over a prior's parameters: how many the rows fix
noise        σ² = squared errors / (observations - all γ), or 1 for cross-entropy
penalty      σ² γ / Σ w²
"""

from layersweep_engine.kernels.cholesky import inverse_diagonal
from layersweep_engine.kernels.compiler import inlined, kernel
from layersweep_engine.kernels.doubles import read_double
from layersweep_engine.kernels.layout import Struct
from layersweep_engine.kernels.machine import index_at, prior_at


@kernel
def count_determined(lm: Struct) -> None:
    """From the factor of the last step, whose damping counts as a penalty."""
    inverse_diagonal(lm.matrix, lm.pitch, lm.parameters, lm.inverse, lm.variances, lm.couplings)
    for index in range(lm.prior_count):
        prior_at(lm.priors, index).determined = 0.0
    for p in range(lm.parameters):
        prior = prior_of(lm, p)
        prior.determined += 1 - (prior.penalty + lm.damping) * read_double(lm.variances + p)


@kernel
def update_penalties(lm: Struct, cross_entropy: int) -> bool:
    """Returns whether a penalty would have risen further than one iteration allows."""
    determined = 0.0
    for index in range(lm.prior_count):
        prior = prior_at(lm.priors, index)
        prior.squares = 0.0
        determined += prior.determined
    for p in range(lm.parameters):
        prior_of(lm, p).squares += (read_double(lm.origin + p) + read_double(lm.step + p)) ** 2
    noise = 1.0 if cross_entropy else 2 * lm.loss / max(lm.observations - determined, 1.0)
    held = False
    for index in range(1, lm.prior_count):
        prior = prior_at(lm.priors, index)
        wanted = noise * max(prior.determined, 0.1) / (prior.squares + 1e-30)
        wanted = min(max(wanted, 1e-13 * lm.scale), 1e4 * lm.scale)
        most = prior.penalty * (100.0 if lm.convex else 1.5)
        held |= wanted > most
        prior.penalty = max(min(wanted, most), prior.penalty / (100.0 if lm.convex else 1.5))
    return held


@inlined
def prior_of(lm: Struct, parameter: int) -> Struct:
    return prior_at(lm.priors, index_at(lm.prior_of, parameter))

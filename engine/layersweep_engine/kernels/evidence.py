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

_CAUTION = 1.5
"""With hidden units, the rule alone penalises noisy tables too little."""
_MOST_OUTPUT_VARIANCE = 400.0
"""On a linear problem, the rule would shrink hidden weights and swell output ones without end."""
_LEAST_DETERMINED = 0.1
_MOST_RISE, _MOST_FALL, _MOST_LINEAR_CHANGE = 1.5, 2.0, 100.0
"""A penalty's change in one iteration, as a factor."""
_DAMPING_THAT_HOLDS = 10
"""While the damping is this many times a penalty, the weights have not yet answered to it."""
_LEAST_PENALTY, _MOST_PENALTY = 1e-13, 1e4
"""As multiples of the matrix's mean diagonal."""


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
def update_penalties(lm: Struct, cross_entropy: int, calm: bool) -> bool:
    """Returns whether a penalty that matters is still rising as fast as it may.

    The rule holds at a minimum. Before that it takes what is not yet learned for noise, and would
    shrink the network to a constant. So penalties move slowly, and wait to rise until the damping
    has fallen or the steps are `calm`.
    """
    determined = 0.0
    for index in range(lm.prior_count):
        prior = prior_at(lm.priors, index)
        prior.squares = 0.0
        determined += prior.determined
    for p in range(lm.parameters):
        prior_of(lm, p).squares += (read_double(lm.origin + p) + read_double(lm.step + p)) ** 2
    noise = 1.0 if cross_entropy else _noise(lm, determined)

    caution, rise, fall = _CAUTION, _MOST_RISE, _MOST_FALL
    if lm.linear:
        caution, rise, fall = 1.0, _MOST_LINEAR_CHANGE, _MOST_LINEAR_CHANGE
    rising = False
    for index in range(1, lm.prior_count):
        prior = prior_at(lm.priors, index)
        variance = (prior.squares + 1e-30) / (caution * max(prior.determined, _LEAST_DETERMINED))
        if index == lm.prior_count - 1 and not lm.linear:
            variance = min(variance, _MOST_OUTPUT_VARIANCE)
        wanted = min(max(noise / variance, _LEAST_PENALTY * lm.scale), _MOST_PENALTY * lm.scale)
        rising |= wanted > prior.penalty * rise and prior.determined > 1
        held = not calm and lm.damping > _DAMPING_THAT_HOLDS * prior.penalty
        most = prior.penalty if held else prior.penalty * rise
        prior.penalty = max(min(wanted, most), prior.penalty / fall)
    return rising


@inlined
def _noise(lm: Struct, determined: float) -> float:
    spare = max(lm.observations - determined, 1.0)
    # Hidden units that pass through every row would see no noise. The error that generalised
    # cross-validation expects on new rows does not vanish there, so they go by that.
    return float(2 * lm.loss / spare * (1.0 if lm.linear else lm.observations / spare))


@inlined
def prior_of(lm: Struct, parameter: int) -> Struct:
    return prior_at(lm.priors, index_at(lm.prior_of, parameter))

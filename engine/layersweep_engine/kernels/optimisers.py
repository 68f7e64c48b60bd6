"""From a batch's summed gradient to new weights."""

import math

from layersweep_engine.kernels.compiler import LANES, inlined, kernel
from layersweep_engine.kernels.layout import Address, Copy, Struct, Update
from layersweep_engine.kernels.vector import at_least, at_most, load, splat, sqrt, store

_WARM_UP = 0.05


@inlined
def plan_step(fit: Struct) -> None:
    """Work out what all weights share in this step."""
    fit.steps += 1
    divisor = fit.batch_weight if fit.by_weight else fit.batch_end - fit.batch_start
    fit.scale = 1 / divisor if divisor > 0 else 0.0
    fit.rate = fit.learning_rate
    if fit.scheduled:
        done = (fit.steps - 0.5) / (
            fit.epochs * ((fit.count + fit.batch_size - 1) // fit.batch_size)
        )
        fit.rate *= min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
    fit.step_size = fit.rate
    if fit.update == Update.ADAM:
        # Both averages start at zero, so they have reached only 1 - beta ** steps of their size.
        fit.velocity_share += (1 - fit.momentum) * (1 - fit.velocity_share)
        fit.variance_share += (1 - fit.beta2) * (1 - fit.variance_share)
        fit.step_size *= math.sqrt(fit.variance_share) / fit.velocity_share


@kernel
def update(
    fit: Struct, start: Address, count: int, size: int, decays: bool, sparsity: float
) -> None:
    """Step `count` parameters. Each `Copy` of them lies `size` after the last."""
    gradients, velocities = Copy.GRADIENT.value * size, Copy.VELOCITY.value * size
    variances = Copy.VARIANCE.value * size
    rule, step, scale = fit.update, splat(fit.step_size), splat(fit.scale)
    penalty = splat(fit.penalty if decays else 0.0)
    kept = splat(1 - fit.rate * fit.weight_decay if decays else 1.0)
    momentum, beta2, epsilon = splat(fit.momentum), splat(fit.beta2), splat(fit.epsilon)
    fresh, fresh2 = splat(1 - fit.momentum), splat(1 - fit.beta2)
    most, least = splat(fit.rate * sparsity), splat(-fit.rate * sparsity)
    for i in range(start, start + count, LANES):
        weight = load(i)
        gradient = (load(i + gradients) + penalty * weight) * scale
        if rule == Update.ADAM:
            velocity = momentum * load(i + velocities) + fresh * gradient
            variance = beta2 * load(i + variances) + fresh2 * gradient * gradient
            store(i + variances, variance)
            change = step * velocity / (sqrt(variance) + epsilon)
        else:
            velocity = momentum * load(i + velocities) + step * gradient
            change = momentum * velocity + step * gradient if rule == Update.NESTEROV else velocity
        store(i + velocities, velocity)
        weight = kept * weight - change
        # Sparsity pulls every weight a fixed way towards zero, but never past it.
        store(i, weight - at_most(at_least(weight, least), most))

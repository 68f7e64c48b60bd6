"""All Numba code. Importing this package, or its `layout`, does not import Numba.

To read the training step, start at `loops.train` and go on to `backpropagation`.
For Levenberg–Marquardt, start at `marquardt.iterate`.
"""

from collections.abc import Callable
from functools import cache


def warm_up(on_compile: Callable[[], None] | None = None) -> None:
    """Load the kernels. If they must be compiled first, say so through `on_compile`."""
    from layersweep_engine.kernels import launch

    launch.prepare(on_compile)


@cache
def vector_width() -> int:
    """The floats in a vector here. It sets the order of sums, so scores depend on it."""
    from layersweep_engine.kernels.compiler import LANES

    return LANES

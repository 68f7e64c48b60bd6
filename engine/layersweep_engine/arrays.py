"""The array types that cross module boundaries, and NumPy for code that must load without it.

Help and listings read the metrics and searches. Importing NumPy for that would slow them down.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Doubles", "Floats", "Generator", "Indices", "np"]


class _NumPyOnFirstUse:
    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(import_module("numpy"), name))


if TYPE_CHECKING:
    import numpy as np
    from numpy.random import Generator
    from numpy.typing import NDArray

    Floats = NDArray[np.float32]
    Doubles = NDArray[np.float64]
    Indices = NDArray[np.int64]
else:
    np = _NumPyOnFirstUse()
    Floats = Doubles = Indices = Generator = Any

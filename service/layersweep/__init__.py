"""Find how many hidden layers a multilayer perceptron needs, and how wide.

Each name is imported when it is first used, so that `import layersweep` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from layersweep.api import sweep
    from layersweep.client import Client
    from layersweep.errors import ServiceError, SweepError
    from layersweep.estimators import MLPClassifier as MLPClassifier
    from layersweep.estimators import MLPRegressor as MLPRegressor
    from layersweep.estimators import SweepClassifier as SweepClassifier
    from layersweep.estimators import SweepRegressor as SweepRegressor
    from layersweep.example import example_path
    from layersweep.model import Model, PredictionWarning, load
    from layersweep.result import SweepResult
    from layersweep_engine.errors import InputError
    from layersweep_engine.networks.network import Network
    from layersweep_workers.errors import StoreError

# The estimators are left out, so that `import *` works without scikit-learn.
__all__ = [
    "Client",
    "InputError",
    "Model",
    "Network",
    "PredictionWarning",
    "ServiceError",
    "StoreError",
    "SweepError",
    "SweepResult",
    "example_path",
    "load",
    "sweep",
]

_ESTIMATORS = ("MLPClassifier", "MLPRegressor", "SweepClassifier", "SweepRegressor")
_HOMES = {
    "Client": "layersweep.client",
    "InputError": "layersweep_engine.errors",
    "Model": "layersweep.model",
    "Network": "layersweep_engine.networks.network",
    "PredictionWarning": "layersweep.model",
    "ServiceError": "layersweep.errors",
    "StoreError": "layersweep_workers.errors",
    "SweepError": "layersweep.errors",
    "SweepResult": "layersweep.result",
    "example_path": "layersweep.example",
    "load": "layersweep.model",
    "sweep": "layersweep.api",
}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in _ESTIMATORS:
        from layersweep.errors import needs_extra

        with needs_extra("sklearn"):
            return getattr(import_module("layersweep.estimators"), name)
    if name == "__version__":
        from importlib.metadata import version

        return version("layersweep")
    raise AttributeError(f"module 'layersweep' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_ESTIMATORS, "__version__"]

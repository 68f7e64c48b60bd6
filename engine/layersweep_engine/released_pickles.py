"""The module paths by which estimators pickled with version 0.1.0 name the engine's classes."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType

_HOMES = {
    "findings": "conclusion.findings",
    "model": "networks.ensemble",
    "network": "networks.network",
    "schema": "data.schema",
    "spec.training": "trials.settings",
    "training": "solvers.descent",
}


def register() -> None:
    for released, home in _HOMES.items():
        module = ModuleType(f"{__package__}.{released}")
        vars(module)["__getattr__"] = partial(_find, home)
        sys.modules[module.__name__] = module


def _find(home: str, name: str) -> object:
    name = {"Model": "Ensemble", "Voter": "ScaledNetwork"}.get(name, name)
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module(f"{__package__}.{home}"), name)

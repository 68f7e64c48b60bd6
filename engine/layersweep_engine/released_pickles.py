"""The engine's classes, under the module paths by which pickles of version 0.1.0 name them.

These are the only aliases. A class whose state has changed since then is read as a plain dict,
which the upgrades in `layersweep/pickles.py` take from there.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any


class _AsDict(dict[str, Any]):
    fields = ""
    """The names of a state's values, where the pickle has only their order."""

    def __setstate__(self, state: Any) -> None:
        self.update(zip(self.fields.split(), state, strict=True) if self.fields else state)


class _Settings(_AsDict):
    fields = (
        "activation slope solver loss epochs batch_size learning_rate schedule momentum "
        "weight_decay sparsity dropout label_smoothing scaling bins"
    )


class _Descent(_AsDict):
    fields = (
        "epochs batch_size update cross_entropy learning_rate scheduled momentum beta2 epsilon "
        "weight_decay penalty dropout smoothing sparsity shuffle by_weight patience"
    )


class _Trainer(_AsDict):
    fields = "network descent copies counters"


_FINDINGS = ("Baselines", "Estimate", "Findings", "Importance", "Member", "Residuals", "Roc")
_CLASSES: dict[str, dict[str, Any]] = {
    "findings": dict.fromkeys(_FINDINGS, "conclusion.findings"),
    "model": {"Model": _AsDict, "Voter": _AsDict},
    "network": {"Network": "networks.network"},
    "schema": {"Feature": "data.schema", "Schema": "data.schema"},
    "spec.training": {"Settings": _Settings},
    "training": {"Descent": _Descent, "Trainer": _Trainer},
}
"""By module and name: a stand-in, or the module that holds the class now."""


def register() -> None:
    for path, classes in _CLASSES.items():
        module = ModuleType(f"{__package__}.{path}")
        vars(module)["__getattr__"] = partial(_find, classes)
        sys.modules[module.__name__] = module


def _find(classes: dict[str, Any], name: str) -> Any:
    if name not in classes:
        raise AttributeError(name)
    found = classes[name]
    return (
        getattr(import_module(f".{found}", __package__), name) if isinstance(found, str) else found
    )

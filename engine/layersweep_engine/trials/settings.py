"""The settings of one trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from layersweep_engine.formats import require_known
from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.solvers.catalogue import SOLVERS

ALL_ROWS = 0
"""The batch size of full-batch training."""
PREPROCESSING = 2
"""The version that new trials get."""
Loss = Literal["standard", "classical"]
Scaling = Literal["standard", "robust"]
Schedule = Literal["constant", "linear"]


@dataclass(frozen=True, slots=True)
class Settings:
    """One value on every axis: with an architecture, all that defines a trial.

    A trial that was stored before a setting existed gets its default, which must therefore train
    as that trial was trained, and must never change.
    """

    activation: str = "relu"
    slope: float = 1.0
    solver: str = "adam"
    loss: Loss = "standard"
    epochs: int = 200
    batch_size: int = 32
    learning_rate: float = 0.01
    schedule: Schedule = "constant"
    momentum: float = 0.9
    weight_decay: float = 0.0
    sparsity: float = 0.0
    dropout: float = 0.0
    label_smoothing: float = 0.0
    scaling: Scaling = "standard"
    bins: int = 0
    teachers: str = ""
    """The numbers of the trials whose predictions it learns, like `2,9`. None if it learns rows."""
    made_up_rows: int = 0
    """The rows on which it learns them. An epoch is a pass over these."""
    tuned_penalty: bool = False
    """Whether `weight_decay` gives way to the penalty that does best on held-back rows."""
    retries: int = 0
    """How often a fit that ends while it is still improving fast starts again, for longer."""
    preprocessing: int = 1
    """Its version. The first flags missing numbers only under robust scaling, and gives an input
    to only the 256 commonest levels of a category."""

    @property
    def teacher_numbers(self) -> list[int]:
        return [int(number) for number in self.teachers.split(",") if number]

    @property
    def is_plain(self) -> bool:
        """Whether its inputs are only the columns, scaled or one-hot."""
        return self.scaling == "standard" and not self.bins


def read_stored_settings(stored: Mapping[str, Any]) -> Settings:
    """To ignore a setting of a later version would be to train some other trial."""
    for name in stored:
        require_known("trial", "setting", name, Settings.__slots__)
    settings = Settings(**stored)
    require_known("trial", "activation", settings.activation, ACTIVATIONS)
    require_known("trial", "solver", settings.solver, SOLVERS)
    return settings

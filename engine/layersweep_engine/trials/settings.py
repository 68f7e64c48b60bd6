"""The settings of one trial."""

from dataclasses import dataclass
from typing import Literal

ALL_ROWS = 0
"""The batch size of full-batch training."""
Loss = Literal["standard", "classical"]
Scaling = Literal["standard", "robust"]
Schedule = Literal["constant", "linear"]


@dataclass(frozen=True, slots=True)
class Settings:
    """One value on every axis: with an architecture, all that defines a trial."""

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

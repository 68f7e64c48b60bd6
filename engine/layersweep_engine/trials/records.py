"""Trials, fits and their results: what passes between a search and whoever runs it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.trials.settings import Settings

FitState = Literal["done", "diverged", "failed"]
TrialState = Literal["running", "done", "stopped", "diverged", "failed"]


@dataclass(frozen=True, slots=True)
class Trial:
    number: int
    """From 1, within its sweep."""
    architecture: Architecture
    settings: Settings
    parameters: int
    seed: int
    """Its network on all rows starts from this, and its fits from seeds that are made from it."""


class Fit(NamedTuple):
    """The identity of a fit within its sweep."""

    trial: int
    fold: int
    repeat: int = 0
    sample: int = 0
    """A race screens trials on this many of the training rows. 0 is all of them."""


@dataclass(frozen=True, slots=True)
class FitResult:
    """Numbers are finite or None. A search reads none of the three byte strings."""

    fit: Fit
    state: FitState
    score: float | None = None
    """The sweep's metric on the fold's scoring rows."""
    loss: float | None = None
    """Brier score or relative squared error on those rows: steadier than most metrics."""
    training_loss: float | None = None
    """The same on some of the rows that it trained on."""
    epochs: int = 0
    seconds: float = 0.0
    seed: int = 0
    vector_width: int | None = None
    reason: str | None = None
    curve: bytes | None = None
    """Little-endian float32 triples: epoch, training loss, validation loss."""
    predictions: bytes | None = None
    weights: bytes | None = None
    """Needed only until the sweep is concluded, and absent where training again is cheap."""


@dataclass(frozen=True, slots=True)
class Round:
    trials: list[Trial] = field(default_factory=list)
    """Those that are new in this round."""
    fits: dict[Fit, float] = field(default_factory=dict)
    """Each with its cost: rough seconds on one core. With no fits, the search has ended."""
    later_cost: float = 0.0
    """A guess at the cost of the rounds after this one."""
    cut_short: bool = False
    """An earlier method began the sweep, so its search does not go on."""

"""The settings that each recipe chooses, where the user has not. docs/method.md says why."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.solvers.catalogue import SOLVERS
from layersweep_engine.trials.settings import ALL_ROWS, Scaling, Settings

RecipeName = Literal["auto", "classic"]
GivenSettings = dict[str, Any]
"""One value from each list of settings that the user gave."""


class Variant(NamedTuple):
    """One way in which `auto` trains. No way suits every table, so a search tries several."""

    activation: str
    learning_rate: float
    length: float
    """Its epochs, as a multiple of the usual number for so many rows."""
    dropout: float
    weight_decay: float
    sparsity: float
    """As a multiple of the pull that a column of pure noise has on its weights."""
    smoothing: float
    bins: int = 0
    scaling: Scaling = "robust"


# fmt: off
FOR_LARGE = (
    #       unit    rate   length dropout decay sparsity smoothing bins
    Variant("relu", 0.02,  1,     0.1,    0.1,  0.04,    0.1),
    Variant("relu", 0.01,  1,     0.1,    0.1,  0.15,    0.1,      16),
    Variant("silu", 0.004, 0.3,   0.1,    0.3,  0.25,    0),
    Variant("silu", 0.007, 0.7,   0.1,    0.1,  0.5,     0,        32),
    Variant("relu", 0.007, 1.5,   0,      0.03, 0,       0.1,      8),
    Variant("silu", 0.025, 1.5,   0,      0.1,  0.08,    0.1,      scaling="standard"),
)
# With few units, what counts is that their shape fits the function.
FOR_SMALL = (
    FOR_LARGE[-1],
    Variant("tanh", 0.025, 1.5,   0,      0.03, 0.01,    0,        scaling="standard"),
    Variant("relu", 0.025, 1.5,   0,      0.03, 0.01,    0,        scaling="standard"),
)
# fmt: on
VARIANTS = tuple(dict.fromkeys(FOR_LARGE + FOR_SMALL))
SMALL_UNITS = 16
"""A network with no more hidden units than this hardly overfits, and is slow to converge."""

_MOST_ROWS_SEEN = 4_000_000
_MOST_BIN_INPUTS = 1024
_FULL_BATCH = Settings(batch_size=ALL_ROWS, weight_decay=0.01)
_PERCEPTRON = Settings(solver="sgd", batch_size=1, momentum=0.0, epochs=100, learning_rate=0.1)


@dataclass(frozen=True)
class Recipe:
    """A recipe, with all that it looks at in a sweep."""

    name: RecipeName
    classifies: bool
    training_rows: int
    numeric_features: int
    seconds: float | None
    """The time budget."""

    @property
    def variants(self) -> tuple[Variant, ...]:
        """The first is the one to use alone."""
        return VARIANTS if self.name == "auto" else VARIANTS[:1]

    @property
    def default_sizes(self) -> tuple[int, ...]:
        widest = 128 if self.training_rows < 2000 else 256
        return tuple(2**power for power in range(1, widest.bit_length()))

    def settings(
        self, architecture: Architecture, variant: Variant, given: GivenSettings
    ) -> Settings:
        if given.get("activation") == "threshold":
            return replace(_PERCEPTRON, **given)
        solver = SOLVERS[given.get("solver", "adam")]
        if self.name == "classic":
            base = _FULL_BATCH if solver.full_batch else Settings()
        elif solver.full_batch:
            base = _auto_full_batch(architecture, variant)
        elif architecture:
            base = self._auto(architecture, variant, given)
        else:
            base = self.linear_settings()
        return replace(base, **solver.settings(given) | given)

    def linear_settings(self) -> Settings:
        """Unclipped and unbinned, so that `linear` is linear in the user's columns."""
        rows = self.training_rows
        return Settings(
            epochs=max(3, min(100, 30_000 // rows)),
            batch_size=64,
            learning_rate=0.05 if self.classifies else 0.02,
            schedule="linear",
            weight_decay=0.02 if self.classifies and rows < 2000 else 0.0,
        )

    def _auto(self, architecture: Architecture, variant: Variant, given: GivenSettings) -> Settings:
        rows = self.training_rows
        usual_batch = 32 if rows < 500 else 64 if rows < 2000 else 128 if rows < 10_000 else 256
        batch = min(given.get("batch_size", usual_batch) or rows, rows)
        small = sum(architecture) <= SMALL_UNITS
        epochs = min(100, 100 * (1000 / rows) ** 0.2, _MOST_ROWS_SEEN / rows) * variant.length
        if self.seconds:
            # Leave room for a few hundred fits' worth of rows, at about two million rows a second.
            epochs = min(epochs, self.seconds * 20_000 / rows)
        epochs = math.ceil(epochs * (3 if small and rows < 10_000 else 1))
        steps = given.get("epochs", epochs) * math.ceil(rows / batch)
        bins = min(variant.bins, _MOST_BIN_INPUTS // max(1, self.numeric_features))
        flat = ACTIVATIONS[given.get("activation", variant.activation)].flat
        decay = variant.weight_decay * min(1, 2000 / steps) * (0.1 if flat or small else 1)
        return Settings(
            activation=variant.activation,
            epochs=epochs,
            batch_size=usual_batch,
            learning_rate=variant.learning_rate * (2 if flat else 1),
            schedule="linear",
            momentum=0.8,
            weight_decay=_rounded(decay),
            sparsity=_rounded(variant.sparsity * math.sqrt(min(batch, usual_batch) / rows)),
            dropout=0.0 if flat or min(architecture) < 32 else variant.dropout,
            # Calibration undoes most of smoothing but not all, so it is used only where it pays.
            label_smoothing=variant.smoothing if self.classifies and not small else 0.0,
            scaling=variant.scaling,
            bins=bins if bins > 2 else 0,
        )


def _auto_full_batch(architecture: Architecture, variant: Variant) -> Settings:
    """The loss must be smooth and free of noise, so the penalty is all that varies."""
    penalty = _rounded(0.003 + 10 * variant.sparsity**2)
    scaling = variant.scaling if architecture else "standard"
    return replace(_FULL_BATCH, activation="tanh", weight_decay=penalty, scaling=scaling)


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")


def settings_on_sample(settings: Settings, share: float) -> Settings:
    """More and smaller steps over fewer rows, so that a trial is judged on more than its start."""
    return replace(
        settings,
        epochs=math.ceil(settings.epochs / share**0.25),
        batch_size=min(settings.batch_size, 128),
    )

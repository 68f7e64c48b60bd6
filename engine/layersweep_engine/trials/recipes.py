"""The settings that each recipe chooses, where the user has not. docs/method.md says why."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.solvers.catalogue import SOLVERS
from layersweep_engine.trials.settings import ALL_ROWS, PREPROCESSING, Scaling, Settings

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
    solver: str = "adam"


class Extent(NamedTuple):
    """What the recipe asks of the networks that are to share their settings."""

    units: int
    """Hidden ones, in the largest network."""
    narrowest: int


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
PLAIN = FOR_LARGE[-1]
"""Where sizes are compared: its inputs are the columns themselves, and it suits every size."""
SMOOTH = Variant("tanh", 0, 1, 0, 0, 0, 0, scaling="standard", solver="lm")
"""For a table with little noise. A search turns to it only after a trial has shown that."""
SMALL_UNITS = 16
"""A network with no more hidden units than this hardly overfits, and is slow to converge."""

_MOST_ROWS_SEEN = 4_000_000
_MOST_BIN_INPUTS = 1024
_SHAPING = {"activation", "slope"}
"""Settings that say what a network is. Any other that the user gives says how to train it."""
_MOST_EXACT_WORK = 2e9
_MOST_RIDGE_ROWS = 100_000
_STUDENT_EPOCHS = 10
_MADE_UP_CELLS = 4_000_000
_FEWEST_MADE_UP_ROWS = 4000
_FULL_BATCH = Settings(batch_size=ALL_ROWS, weight_decay=0.01)
_PERCEPTRON = Settings(solver="sgd", batch_size=1, momentum=0.0, epochs=100, learning_rate=0.1)


@dataclass(frozen=True)
class Recipe:
    """A recipe, with all that it looks at in a sweep."""

    name: RecipeName
    classifies: bool
    training_rows: int
    features: int
    numeric_features: int
    inputs: int
    """Of a plain network."""
    outputs: int
    independent: bool
    """Whether nearly every row tells something new, as the evidence for a penalty assumes."""
    seconds: float | None
    """The time budget."""

    @property
    def variants(self) -> tuple[Variant, ...]:
        return VARIANTS if self.name == "auto" else (PLAIN,)

    @property
    def default_sizes(self) -> tuple[int, ...]:
        widest = 128 if self.training_rows < 2000 else 256
        return tuple(2**power for power in range(1, widest.bit_length()))

    def is_free(self, given: Collection[str]) -> bool:
        """Whether the user has left it to the recipe how a network is trained."""
        return self.name == "auto" and _SHAPING.issuperset(given)

    def settings(self, extent: Extent, variant: Variant, given: GivenSettings) -> Settings:
        if given.get("activation") == "threshold":
            return replace(_PERCEPTRON, preprocessing=PREPROCESSING, **given)
        if not extent.units and self.is_free(given):
            return self.linear_settings()
        name = given.get("solver", variant.solver)
        solver = SOLVERS[name]
        if self.name == "classic":
            base = _FULL_BATCH if solver.full_batch else Settings()
        elif solver.full_batch:
            base = _auto_full_batch(extent, variant)
        else:
            base = self._auto(extent, variant, given) if extent.units else self._linear_descent()
        chosen = {"solver": name, "preprocessing": PREPROCESSING, "retries": self._retries(given)}
        return replace(base, **chosen | solver.settings(given) | given)

    def linear_settings(self) -> Settings:
        """Ridge or logistic regression with a tuned penalty, on the inputs of a plain network."""
        parameters = (self.inputs + 1) * self.outputs
        work = (self.training_rows * self.outputs + parameters) * parameters**2
        exact = replace(_FULL_BATCH, weight_decay=0.0, preprocessing=PREPROCESSING)
        is_small = work <= _MOST_EXACT_WORK and parameters <= SOLVERS["lm"].most_parameters
        if is_small and (self.independent or self.training_rows > _MOST_RIDGE_ROWS):
            return replace(exact, solver="lm", epochs=30)
        if self.training_rows <= _MOST_RIDGE_ROWS:
            return replace(exact, solver="lbfgs", epochs=100, tuned_penalty=True)
        # So many rows need no penalty.
        return replace(self._linear_descent(), preprocessing=PREPROCESSING)

    def student_settings(
        self, teachers: Sequence[int], their_loss: float, given: GivenSettings
    ) -> Settings | None:
        """None for a table so wide that too few rows could be made up."""
        most = _MADE_UP_CELLS // self.features
        if most < _FEWEST_MADE_UP_ROWS:
            return None
        # The less noise there is, the closer a student must come before sizes can be told apart.
        noise = their_loss + (0.15 if self.classifies else 0.02)
        seen = min(max(30_000 / noise, 120_000), 600_000) * min(self.outputs**0.33, 2)
        seen = _rounded(max(seen, min(120 * self.training_rows, 1_000_000)))
        rows = min(round(seen / _STUDENT_EPOCHS), most)
        settings = Settings(
            epochs=round(seen / rows),
            batch_size=128,
            learning_rate=0.05,
            schedule="linear",
            weight_decay=0.01,
            teachers=",".join(map(str, teachers)),
            made_up_rows=rows,
            preprocessing=PREPROCESSING,
        )
        return replace(settings, **given)

    def _retries(self, given: GivenSettings) -> int:
        if "epochs" in given or self.seconds:
            return 0
        return 2 if self.training_rows <= 10_000 else 1

    def _linear_descent(self) -> Settings:
        """Unclipped and unbinned, so that `linear` is linear in the user's columns."""
        rows = self.training_rows
        return Settings(
            epochs=max(3, min(100, 30_000 // rows)),
            batch_size=64,
            learning_rate=0.05 if self.classifies else 0.02,
            schedule="linear",
            weight_decay=0.02 if self.classifies and rows < 2000 else 0.0,
        )

    def _auto(self, extent: Extent, variant: Variant, given: GivenSettings) -> Settings:
        rows = self.training_rows
        usual_batch = 32 if rows < 500 else 64 if rows < 2000 else 128 if rows < 10_000 else 256
        batch = min(given.get("batch_size", usual_batch) or rows, rows)
        small = extent.units <= SMALL_UNITS
        epochs = min(100, 100 * (1000 / rows) ** 0.2, _MOST_ROWS_SEEN / rows) * variant.length
        if self.seconds:
            # Leave room for a few hundred fits' worth of rows, at about two million rows a second.
            epochs = min(epochs, self.seconds * 20_000 / rows)
        epochs = math.ceil(epochs * (3 if small and rows < 10_000 else 1))
        steps = given.get("epochs", epochs) * math.ceil(rows / batch)
        bins = min(variant.bins, min(_MOST_BIN_INPUTS, rows) // max(1, self.numeric_features))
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
            dropout=0.0 if flat or extent.narrowest < 32 else variant.dropout,
            # Calibration undoes most of smoothing but not all, so it is used only where it pays.
            label_smoothing=variant.smoothing if self.classifies and not small else 0.0,
            scaling=variant.scaling,
            bins=bins if bins > 2 else 0,
        )


def _auto_full_batch(extent: Extent, variant: Variant) -> Settings:
    """The loss must be smooth and free of noise, so the penalty is all that varies."""
    penalty = 0.0003 if variant.sparsity < 0.1 else _rounded(10 * variant.sparsity**2)
    scaling = variant.scaling if extent.units else "standard"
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

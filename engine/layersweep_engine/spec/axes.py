"""Training options. Each that is given as a list is an axis of the search."""

from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from layersweep_engine.limits import MAX_EPOCHS
from layersweep_engine.names import Named, list_names, resolve_alias
from layersweep_engine.networks.activations import ACTIVATIONS
from layersweep_engine.solvers.catalogue import SOLVERS
from layersweep_engine.spec.values import Listed, Options, Ranged, one_of
from layersweep_engine.trials.recipes import RecipeName
from layersweep_engine.trials.settings import ALL_ROWS, Loss, Scaling, Schedule, Settings

_HIDDEN = {name: each for name, each in ACTIVATIONS.items() if each.hidden}
_FULL_BATCH = " and ".join(name for name, each in SOLVERS.items() if each.full_batch)


def _name_in(catalogue: Mapping[str, Named]) -> Any:
    return Annotated[one_of(catalogue), BeforeValidator(partial(resolve_alias, catalogue))]


def _parse_batch_size(size: Any) -> Any:
    return ALL_ROWS if size in ("all", "full") else size


def _parse_class_weight(value: Any) -> Any:
    if not isinstance(value, str) or value == "balanced":
        return value
    pairs = [pair.rpartition("=") for pair in value.split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("write balanced, or weights by label like yes=5,no=1")
    return {label.strip(): weight for label, _, weight in pairs}


_ActivationName: Any = _name_in(_HIDDEN)
_SolverName: Any = _name_in(SOLVERS)
_BatchSize = Annotated[int, Field(ge=0, le=2**31), BeforeValidator(_parse_batch_size)]
_Epochs = Annotated[int, Field(ge=1, le=MAX_EPOCHS)]
_Positive = Annotated[float, Field(gt=0)]
_Share = Annotated[float, Field(ge=0, lt=1)]


class TrainingOptions(Options):
    """An empty list leaves the choice to the recipe."""

    recipe: RecipeName = Field(
        default="auto",
        description="auto: tuned preprocessing and training. classic: standardised inputs, "
        "one-hot categories and Adam at a constant rate.",
    )
    activation: Annotated[tuple[_ActivationName, ...], Listed] = Field(
        default=(), description=f"Of the hidden units: {list_names(_HIDDEN)}."
    )
    slope: Annotated[tuple[_Positive, ...], Listed] = Field(
        default=(), description="The b of the logistic 1 / (1 + exp(-b z)); 1 unless set."
    )
    solver: Annotated[tuple[_SolverName, ...], Listed] = Field(
        default=(), description=f"What trains the weights: {list_names(SOLVERS)}."
    )
    loss: Annotated[tuple[Loss, ...], Listed] = Field(
        default=(),
        description="standard: cross-entropy for classes, squared error for numbers. "
        "classical: sigmoid outputs and squared error.",
    )
    epochs: Annotated[tuple[_Epochs, ...], Ranged] = Field(
        default=(), description=f"Passes over the training rows; for {_FULL_BATCH}, iterations."
    )
    batch_size: Annotated[tuple[_BatchSize, ...], Ranged] = Field(
        default=(), description="Rows per update: 1 is online, and all is full batch."
    )
    learning_rate: Annotated[tuple[_Positive, ...], Listed] = Field(
        default=(), description="The step size; under a schedule, its peak."
    )
    schedule: Annotated[tuple[Schedule, ...], Listed] = Field(
        default=(), description="constant, or linear: a short warm-up, then a fall to zero."
    )
    momentum: Annotated[tuple[_Share, ...], Listed] = Field(
        default=(), description="The momentum of sgd, or Adam's first beta; 0.9 unless set."
    )
    weight_decay: Annotated[tuple[Annotated[float, Field(ge=0)], ...], Listed] = Field(
        default=(),
        description="Each step shrinks the weights by this times the learning rate. "
        f"For {_FULL_BATCH} it is the L2 penalty, and for lm, 0 lets the evidence set it.",
    )
    sparsity: Annotated[tuple[Annotated[float, Field(ge=0)], ...], Listed] = Field(
        default=(),
        description="Each step moves the first layer's weights towards zero by this times the "
        "learning rate, which silences useless columns.",
    )
    dropout: Annotated[tuple[_Share, ...], Listed] = Field(
        default=(), description="The share of hidden units silenced for each training row."
    )
    label_smoothing: Annotated[tuple[_Share, ...], Listed] = Field(
        default=(), description="The share of each label spread evenly over all classes."
    )
    scaling: Annotated[tuple[Scaling, ...], Listed] = Field(
        default=(),
        description="standard: mean and standard deviation. "
        "robust: median and quartiles, with a smooth clip of outliers.",
    )
    bins: Annotated[tuple[Annotated[int, Field(ge=0, le=256)], ...], Ranged] = Field(
        default=(), description="Piecewise-linear quantile bins added for each numeric column."
    )
    early_stopping: bool | None = Field(
        default=None,
        description="Hold back a tenth of the training rows, stop when they stop improving, "
        "and restore the best weights. On for classic, off for auto.",
    )
    patience: _Epochs = Field(
        default=20, description="Epochs without improvement before early stopping ends a fit."
    )
    class_weight: Annotated[
        Literal["balanced"] | dict[str, _Positive] | None, BeforeValidator(_parse_class_weight)
    ] = Field(default=None, description="balanced, or weights by label like yes=5,no=1.")

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The distinct values of each setting that was given."""
        given = {field.name: getattr(self, field.name, ()) for field in fields(Settings)}
        return {name: list(dict.fromkeys(values)) for name, values in given.items() if values}

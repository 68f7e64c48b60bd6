"""Training options. Each that is given as a list is an axis of the search."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from layersweep_engine.limits import MAX_EPOCHS
from layersweep_engine.spec.values import Listed, Options, Ranged
from layersweep_engine.trials.settings import (
    ALL_ROWS,
    Activation,
    Loss,
    Scaling,
    Schedule,
    Solver,
)

_ALIASES = {"logsig": "logistic", "sigmoid": "logistic", "tansig": "tanh"}

Recipe = Literal["auto", "classic"]


def resolve_alias(name: Any) -> Any:
    return _ALIASES.get(name.lower(), name.lower()) if isinstance(name, str) else name


def _parse_batch_size(size: Any) -> Any:
    return ALL_ROWS if size in ("all", "full") else size


def _parse_class_weight(value: Any) -> Any:
    if not isinstance(value, str) or value == "balanced":
        return value
    pairs = [pair.rpartition("=") for pair in value.split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("write balanced, or weights by label like yes=5,no=1")
    return {label.strip(): weight for label, _, weight in pairs}


_Activation = Annotated[Activation, BeforeValidator(resolve_alias)]
_BatchSize = Annotated[int, Field(ge=0, le=2**31), BeforeValidator(_parse_batch_size)]
_Epochs = Annotated[int, Field(ge=1, le=MAX_EPOCHS)]
_Positive = Annotated[float, Field(gt=0)]
_Share = Annotated[float, Field(ge=0, lt=1)]


class TrainingOptions(Options):
    """An empty list leaves the choice to the recipe."""

    recipe: Recipe = Field(
        default="auto",
        description="auto: tuned preprocessing and training. classic: standardised inputs, "
        "one-hot categories and Adam at a constant rate.",
    )
    activation: Annotated[tuple[_Activation, ...], Listed] = Field(
        default=(),
        description="Of the hidden units: relu, silu, logistic (logsig, sigmoid), "
        "tanh (tansig), bipolar, identity; or threshold, for the linear perceptron.",
    )
    slope: Annotated[tuple[_Positive, ...], Listed] = Field(
        default=(), description="The b of the logistic 1 / (1 + exp(-b z)); 1 unless set."
    )
    solver: Annotated[tuple[Solver, ...], Listed] = Field(
        default=(), description="adam, sgd (gradient descent with momentum) or lbfgs."
    )
    loss: Annotated[tuple[Loss, ...], Listed] = Field(
        default=(),
        description="standard: cross-entropy for classes, squared error for numbers. "
        "classical: sigmoid outputs and squared error.",
    )
    epochs: Annotated[tuple[_Epochs, ...], Ranged] = Field(
        default=(), description="Passes over the training rows; for lbfgs, iterations."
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
        "For lbfgs it is the L2 penalty.",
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

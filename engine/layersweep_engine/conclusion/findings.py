"""What a finished sweep found, beyond its leaderboard. Scores are in the sweep's metric."""

from typing import Literal

from layersweep_engine.formats import Record

Scope = Literal["new rows", "new subjects", "later times", "new subjects at later times"]


class Estimate(Record):
    """What a model should score on data that it has not seen, with a 95% interval."""

    value: float
    low: float
    high: float


class Baselines(Record):
    constant: float
    linear: float | None


class Member(Record):
    """A trial whose fold networks are part of the `best` model."""

    trial: int
    architecture: str
    networks: int
    share: float


class Importance(Record):
    """How much the loss rises when a column is shuffled, as a share of the constant's loss."""

    column: str
    value: float


class Roc(Record):
    """One class against the rest."""

    label: str
    auc: float
    false_positive_rate: list[float]
    true_positive_rate: list[float]


class Residuals(Record):
    """A sample of rows, in the target's units."""

    target: str
    actual: list[float]
    predicted: list[float]


class Cell(Record):
    """One size on the map: a finished trial."""

    trial: int
    architecture: str
    parameters: int
    score: float
    loss: float
    training_loss: float | None
    excess: float
    """Of its loss over what the larger networks reach, as a share to set beside the tolerance."""
    enough: bool


class SizeAnswer(Record):
    cells: list[Cell]
    """From the fewest parameters up."""
    low: str
    high: str
    """The ends of the range of architectures that the data cannot tell from `simplest`."""
    low_parameters: int
    high_parameters: int
    tolerance: float
    good_enough: float | None
    """The score that chose `simplest` in place of the tolerance, if one did."""
    same_settings: bool
    """Whether size is all that differs between the networks with hidden layers."""


class TargetScores(Record):
    """Every metric for one of several targets, in its own units."""

    target: str
    metrics: dict[str, float]
    test: dict[str, float] | None = None


class SimplestModel(Record):
    """The fields that `Findings` has too mean the same here, for the `simplest` model."""

    estimate: Estimate
    metrics: dict[str, float]
    test: dict[str, float] | None = None
    targets: list[TargetScores] = []
    gap: float
    """How much worse its estimate is than the best model's. Below zero, it is better."""
    inputs: int
    multiply_adds: int
    bytes: int
    """Of its weights and biases, as 32-bit floats."""


class Findings(Record):
    """The diagnostics describe the `best` model, on rows that its networks did not train on."""

    best: int
    simplest: int
    members: list[Member]
    estimate: Estimate
    baselines: Baselines
    metrics: dict[str, float]
    """Every metric of the task. Unlike `estimate`, these still hold the winner's luck."""
    importance: list[Importance]
    classes: list[str] = []
    confusion: list[list[int]] = []
    """Rows are the actual classes, and columns the predicted ones."""
    roc: list[Roc] = []
    residuals: list[Residuals] = []
    test: dict[str, float] | None = None
    """Every metric on the test file."""
    targets: list[TargetScores] = []
    """Empty with one target."""
    scope: Scope = "new rows"
    """What the estimates are for."""
    size: SizeAnswer | None = None
    """None for a sweep of method 1 or 2, like `simplest_model`."""
    simplest_model: SimplestModel | None = None
    notes: list[str] = []

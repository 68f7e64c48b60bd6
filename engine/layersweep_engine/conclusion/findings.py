"""What a finished sweep found, beyond its leaderboard. Scores are in the sweep's metric."""

from layersweep_engine.formats import Record


class Estimate(Record):
    """What `best` should score on new rows, with a 95% interval."""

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
    notes: list[str] = []

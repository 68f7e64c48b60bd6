"""What the store tells its readers. These are the JSON of the command line and the HTTP API."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from layersweep_engine.conclusion.findings import Estimate, Findings
from layersweep_engine.data.schema import Schema, Task
from layersweep_engine.formats import Record
from layersweep_engine.spec import Spec
from layersweep_engine.trials.records import FitState, TrialState
from layersweep_engine.trials.settings import Settings

SweepState = Literal["queued", "running", "done", "cancelled", "failed"]
TrialOrder = Literal["rank", "id", "parameters", "layers", "width", "loss", "fits", "seconds"]

ACTIVE: tuple[SweepState, ...] = ("queued", "running")
MAX_ID = 2**31 - 1


class TrialReport(Record):
    id: int
    """From 1, within its sweep."""
    rank: int | None
    """From 1. Only a `done` trial has one."""
    architecture: str
    layers: int
    width: int
    """The largest hidden layer."""
    parameters: int
    state: TrialState
    score: float | None
    standard_error: float | None
    loss: float | None
    fits: int
    seconds: float
    reason: str | None
    """Why it failed or diverged."""
    settings: Settings


class TrialQuery(Record):
    """Which of a sweep's trials to list, and in what order. `rank` puts the best first."""

    state: TrialState | None = None
    architecture: str | None = None
    layers: int | None = Field(default=None, ge=0, le=MAX_ID)
    max_parameters: int | None = Field(default=None, ge=0, le=MAX_ID)
    sort: TrialOrder = "rank"
    descending: bool = False
    offset: int = Field(default=0, ge=0, le=MAX_ID)
    limit: int | None = Field(default=None, ge=1, le=MAX_ID)


class TrialPage(Record):
    total: int
    """The trials that match, on all pages."""
    trials: list[TrialReport]


class Curve(Record):
    """Three lists of one length, with None where a loss was not measured."""

    epoch: list[float]
    training_loss: list[float | None]
    validation_loss: list[float | None]


class FitReport(Record):
    trial: int
    fold: int
    repeat: int
    sample: int
    """The training rows that a race screened it on. 0 is all of them."""
    state: FitState
    score: float | None
    loss: float | None
    epochs: int
    seconds: float
    seed: int
    vector_width: int | None = None
    reason: str | None
    curve: Curve | None


class SweepSummary(Record):
    """Cheap to read, so it is what lists show and what progress bars poll."""

    id: int
    name: str | None
    state: SweepState
    reason: str | None
    """Why it failed or was cancelled, or why a worker has left it in the queue."""
    source: str | None
    """The name of the file that the dataset came from."""
    task: Task
    targets: list[str]
    rows: int
    features: int
    metric: str
    created_at: datetime
    finished_at: datetime | None
    seconds: float
    """From its creation to its end, or to now."""
    progress: float
    """The share of its estimated cost that is done, from 0 to 1."""
    trials: int
    fits: int
    planned_fits: int
    """Of the rounds so far, finished fits included."""
    best: TrialReport | None
    """None until the sweep has been concluded, like `simplest` and `estimate`."""
    simplest: TrialReport | None
    estimate: Estimate | None


class SweepReport(SweepSummary):
    dataset: str
    """The hash of its content."""
    dataset_schema: Schema
    spec: Spec
    findings: Findings | None
    notes: list[str]
    inspection: dict[str, Any] | None
    versions: dict[str, str]
    method: int = 1
    """The version of the way that its trials were chosen, seeded and judged."""
    vector_widths: list[int] = Field(default=[])
    """Of the processors that trained its fits. The same seed repeats only at the same width."""


class SweepPage(Record):
    total: int
    sweeps: list[SweepSummary]


class Upload(Record):
    """A raw file, kept until its sweeps are deleted, or for a day if it has none."""

    id: str
    """The SHA-256 of its content."""
    name: str
    size: int


class RunningPack(Record):
    sweep: int
    architectures: list[str]
    """Empty while the worker plans a round or concludes the sweep."""
    fits: int
    seconds: float


class WorkerReport(Record):
    name: str
    host: str
    pid: int
    threads: int
    started_at: datetime
    packs: list[RunningPack]


class Counts(Record):
    """The whole store at a glance, for monitoring."""

    sweeps: dict[SweepState, int]
    trials: int
    fits: int
    queued_packs: int
    running_packs: int
    workers: int
    worker_threads: int

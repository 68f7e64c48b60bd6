"""What a dataset's arrays mean. A model keeps it, to read new rows as the old ones were read."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from layersweep_engine.spec import Task


class Record(BaseModel):
    """A frozen value that is stored as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Feature(Record):
    """One column of `Dataset.features`.

    A number is held as (value - origin) / unit, so that float32 keeps its differences.
    A category is held as its index in `levels`. NaN is a missing cell, and -1 an unseen level.
    """

    column: str
    kind: Literal["number", "category"] = "number"
    levels: tuple[str, ...] = ()
    origin: float = 0.0
    unit: float = 1.0


class Schema(Record):
    task: Task
    features: tuple[Feature, ...]
    targets: tuple[str, ...]
    classes: tuple[str, ...] = ()

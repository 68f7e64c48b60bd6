"""Options that say how a file becomes a dataset."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from layersweep_engine.spec.values import Options, Repeated

Task = Literal["classification", "regression"]


class ReadingOptions(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    target: Annotated[tuple[str, ...], Repeated] = Field(
        default=(),
        description="The column to predict: a name or a 1-based position. "
        "Repeat it for several numeric outputs.",
    )
    task: Task | None = Field(default=None, description="Found from the target unless given.")
    ignore: Annotated[tuple[str, ...], Repeated] = Field(
        default=(), description="A column to leave out of the features. May repeat."
    )
    group: str | None = Field(
        default=None,
        description="Rows that share this column's value stay together in every split.",
    )
    order: str | None = Field(
        default=None, description="Validate forward in time, along this column."
    )
    weight: str | None = Field(default=None, description="A column of sample weights.")

"""What is stored, and how."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A frozen value that is stored as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)

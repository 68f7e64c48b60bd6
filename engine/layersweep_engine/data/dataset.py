"""A typed table, as arrays."""

from dataclasses import dataclass

import numpy as np

from layersweep_engine import archive, formats
from layersweep_engine.arrays import Doubles, Floats, Indices
from layersweep_engine.data.schema import Schema

_ARRAYS = ("features", "targets", "groups", "order", "weights")


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    features: Floats
    """(rows, features), C-contiguous. Finite, or NaN for a missing cell."""
    targets: Doubles
    """(rows, targets), finite: numbers in the user's units, or one index into the classes."""
    groups: Indices | None = None
    """(rows,) codes from 0."""
    order: Doubles | None = None
    """(rows,) finite; earlier rows have smaller values."""
    weights: Doubles | None = None
    """(rows,) finite and not negative."""

    @property
    def rows(self) -> int:
        return len(self.features)

    @property
    def labels(self) -> Indices:
        return self.targets[:, 0].astype(np.int64)

    def to_bytes(self) -> bytes:
        """Equal datasets give equal bytes, so a hash of these identifies the content."""
        arrays = {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None}
        return archive.write_archive(formats.DATASET, self.schema.model_dump(mode="json"), arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Dataset":
        header, arrays = archive.read_archive(formats.DATASET, content)
        return cls(Schema.model_validate(header), **arrays)

"""How a table was read, as `inspect` shows it."""

from typing import Literal

from layersweep_engine.data.schema import Task
from layersweep_engine.formats import Record

Kind = Literal["number", "category", "date", "text"]
Role = Literal["feature", "target", "group", "order", "weight", "ignored"]
FormatName = Literal[
    "text", "arff", "excel", "parquet", "json", "libsvm",
    "matlab", "numpy", "spss", "stata", "sas", "frame", "array",
]  # fmt: skip


class SourceForm(Record):
    """How the source is written. What does not apply to its format is None."""

    format: FormatName
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: int | None = None
    """The row that names the columns, from 1; 0 for none."""
    sheet: str | None = None
    samples: Literal["rows", "columns"] | None = None

    @property
    def is_matrix(self) -> bool:
        return self.format in ("array", "matlab", "numpy", "libsvm")

    @property
    def legacy_encoding(self) -> str | None:
        return None if (self.encoding or "utf").startswith("utf") else self.encoding


class ColumnReport(Record):
    name: str
    kind: Kind
    role: Role
    missing: int
    distinct: int | None
    """None for a long column of numbers, where counting would cost more than reading."""
    reason: str
    """Why the column has its role. Empty for an ordinary feature."""
    examples: list[str]


class Inspection(Record):
    rows: int
    dropped_rows: int
    """Rows without a target, which `rows` does not count."""
    task: Task | None
    columns: list[ColumnReport]
    form: SourceForm
    notes: list[str]
    """Every choice that was made, in sentences to show before training."""

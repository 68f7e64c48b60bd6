"""What a dataset's arrays mean. A model keeps it, to read new rows as the old ones were read."""

from typing import Literal

from layersweep_engine.formats import Record

Task = Literal["classification", "regression"]


class Feature(Record):
    """One column of `Dataset.features`.

    A number is held as (value - origin) / unit, so that float32 keeps its differences.
    A category is held as its index in `levels`. NaN is a missing cell, and -1 an unseen level.
    A date is a number: its seconds since 1970, or since midnight for a time of day.
    """

    column: str
    kind: Literal["number", "category"] = "number"
    levels: tuple[str, ...] = ()
    origin: float = 0.0
    unit: float = 1.0
    cyclic: bool = False
    """Held as cos(2π (value - origin) / unit) to six decimals: a place in the day, week or year."""
    date_format: str | None = None
    """Set for a date: the order of its parts when it is text, in the codes of `strftime`."""
    suffix: str = ""
    """A unit that followed each number when it was text, such as kg."""
    lenient: bool = False
    """Whether text that is not a number counts as a missing cell, rather than as a mistake."""
    fill_values: tuple[float, ...] = ()
    """Numbers that stood for a missing cell in this column."""
    span: tuple[float, float] | None = None
    """The least and the greatest value in training, as held. A model flags rows far outside."""
    quartiles: tuple[float, float] | None = None
    """Of the sizes of the values other than zero, as held. They show up another unit."""


class Schema(Record):
    task: Task
    features: tuple[Feature, ...]
    targets: tuple[str, ...]
    """In classification, several are one-hot: each is named after its class."""
    classes: tuple[str, ...] = ()
    label_type: str = "str"
    """The NumPy type that the classes had in the frame or array they came from."""
    columns: tuple[str, ...] = ()
    """Every column of the source, in order, to match new rows that have no header."""
    named: bool = True
    """Whether the source named its columns. If not, they are `column_1`, `column_2`, ..."""
    missing: tuple[str, ...] = ()
    """The user's own markers of a missing cell. One that is a number matches by value."""
    decimal: Literal[".", ","] = "."
    """Settles a cell like 1,234 in new rows that hold no other clue."""
    group: str | None = None
    """The column that names the subjects, whose rows stay together."""
    order: str | None = None
    """The column along which rows are validated forward."""
    repeated_rows: int = 0
    """Rows that stay with an earlier row, as they have the same features."""
    target_fill_values: tuple[tuple[str, float], ...] = ()
    """Each with the target in which it stood for a missing cell."""
    identifiers: tuple[str, ...] | None = None
    """The columns that name rows, to write beside predictions. None if that was not recorded."""
    captions: tuple[str, ...] = ()
    """The cells of rows that belonged to the header, such as units. New rows may have them too."""
    encoding: str | None = None
    """That of the source's text, unless it was Unicode."""
    samples: Literal["rows", "columns"] = "rows"

    @property
    def outputs(self) -> int:
        """Of a network. Two classes share one output unit."""
        return 1 if len(self.classes) == 2 else len(self.classes or self.targets)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The raw columns that the features are made from."""
        return tuple(dict.fromkeys(feature.column for feature in self.features))

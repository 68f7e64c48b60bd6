"""Options that say how a file becomes a dataset."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from layersweep_engine.data.schema import Task
from layersweep_engine.spec.values import Options, Repeated

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _parse_separator(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    separator = _SEPARATOR_NAMES.get(value.lower(), value)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise ValueError("give one character, such as ; or |, or the word tab or space")
    return separator


_Texts = Annotated[tuple[str, ...], Repeated]


class FileOptions(Options):
    """How a file is written. New rows to predict take these too."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    missing: _Texts = Field(
        default=(), description="A further marker of a missing cell, such as -200. May repeat."
    )
    sheet: str | None = Field(
        default=None,
        description="The workbook's sheet: a name or a 1-based position. By default, the first "
        "with the columns that are needed. In a MATLAB or NumPy file, the variables, such as X,y.",
    )
    separator: Annotated[str | None, BeforeValidator(_parse_separator)] = Field(
        default=None, description="One character, or tab or space. Found unless given."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark. Found unless given."
    )
    encoding: str | None = Field(
        default=None, description="The text encoding, such as cp1251. Found unless given."
    )
    header: int | None = Field(
        default=None,
        ge=0,
        le=1000,
        description="The row that names the columns, from 1; 0 for none. Found unless given.",
    )
    date_order: Literal["day-first", "month-first"] | None = Field(
        default=None, description="How to read a date like 01/02/2024. Found unless given."
    )
    samples: Literal["rows", "columns"] | None = Field(
        default=None,
        description="Whether each row or each column is a sample. By default the rows, "
        "unless the matrices of a MATLAB or NumPy file show otherwise.",
    )


class ReadingOptions(FileOptions):
    target: _Texts = Field(
        default=(),
        description="The column to predict: a name or a 1-based position. "
        "Repeat it for several numeric outputs, or for one-hot columns of classes.",
    )
    task: Task | None = Field(default=None, description="Found from the target unless given.")
    ignore: _Texts = Field(
        default=(), description="A column to leave out of the features. May repeat."
    )
    keep: _Texts = Field(
        default=(),
        description="A column to use as a feature though it looks like an identifier, "
        "free text or a group. May repeat.",
    )
    number: _Texts = Field(
        default=(),
        description="A column to read as numbers; its other cells count as missing. May repeat.",
    )
    category: _Texts = Field(
        default=(), description="A column to read as categories, whatever it holds. May repeat."
    )
    group: str | None = Field(
        default=None,
        description="Rows that share this column's value stay together in every split. "
        "By default an identifier that repeats, and rows with the same features; "
        "none turns both off.",
    )
    order: str | None = Field(
        default=None,
        description="Validate forward in time, along this column. By default a time column, "
        "if rows that are close in time resemble each other; none turns that off.",
    )
    weight: str | None = Field(default=None, description="A column of sample weights.")
    keep_extremes: bool = Field(
        default=False,
        description="Take a number such as 9.97e36 as it is, though it lies far from all others "
        "in its column. By default it counts as missing.",
    )

"""The options of a new sweep as form fields, made from the spec, and the values given in them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from layersweep_engine.errors import InputError
from layersweep_engine.spec import FileOptions, Spec
from layersweep_engine.spec.axes import TrainingOptions
from layersweep_engine.spec.sweep import SearchOptions, ValidationOptions

COLUMN_USES = {
    "ignore": "Ignore it",
    "keep": "Keep as a feature",
    "number": "Read as numbers",
    "category": "Read as categories",
    "target": "Predict it too",
    "group": "Group rows by it",
    "order": "Order rows by it",
    "weight": "Weight rows by it",
}
"""The options that name a column. They are chosen in its row of the table."""

_LABELS = {"arch": "Exact architectures", "header": "Header row", "missing": "Missing markers"}


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    label: str
    help: str
    default: str
    choices: tuple[str, ...]
    """Empty for a field that is typed in."""


def _field(name: str) -> Field:
    info = Spec.model_fields[name]
    default = ", ".join(info.default) if isinstance(info.default, tuple) else info.default
    if isinstance(default, bool):
        default = "on" if default else "off"
    return Field(
        name,
        _LABELS.get(name, name.replace("_", " ").capitalize()),
        (info.description or "").removesuffix(" May repeat."),
        "" if default is None else str(default),
        _choices(info.annotation),
    )


def _choices(annotation: Any) -> tuple[str, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    if annotation is bool:
        return "on", "off"
    kinds = [kind for kind in get_args(annotation) if kind is not type(None)]
    return _choices(kinds[0]) if len(kinds) == 1 else ()


class Section:
    def __init__(self, title: str, summary: str, names: Iterable[str]) -> None:
        self.title, self.summary = title, summary
        self.fields = [_field(name) for name in names]


SECTIONS = [
    Section("Search", "Layers, sizes and budget", SearchOptions.model_fields),
    Section("Validation", "Folds, metric and test file", [*ValidationOptions.model_fields, "task"]),
    Section("Training", "A list like relu,tanh is searched", TrainingOptions.model_fields),
    Section(
        "File format", "For a file that was misread", [*FileOptions.model_fields, "keep_extremes"]
    ),
]


class FormValues:
    """What was typed and chosen, still as text. The spec alone judges it."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        given = [(name, value) for name, value in pairs if value.strip()]
        self._values = {name: value.strip() for name, value in given}
        self.markers = list(dict.fromkeys(v.strip() for name, v in given if name == "missing"))
        uses = (value.partition(":") for name, value in given if name == "use")
        self.uses = {column: use for use, _, column in uses if use in COLUMN_USES}

    def get(self, name: str) -> str:
        return self._values.get(name, "")

    def touch(self, section: Section) -> bool:
        return any(field.name in self._values for field in section.fields)

    def options(self, names: Iterable[str] = Spec.model_fields) -> dict[str, Any]:
        options = {name: self._columns(name) or self.get(name) for name in names}
        if "missing" in options:
            options["missing"] = self.markers
        return {name: value for name, value in options.items() if value}

    def _columns(self, use: str) -> list[str] | str:
        target = self.get("target")
        columns = [name for name, given in self.uses.items() if given == use]
        if use not in ("number", "category"):  # A target has no other role.
            columns = [name for name in columns if name != target]
        if use == "target":
            return [target, *columns] if target else []
        if Spec.model_fields[use].default == ():
            return columns
        if len(columns) > 1:
            raise InputError(
                f"Only one column can be the {use}. Choose {columns[0]!r} or {columns[1]!r}."
            )
        return "".join(columns)

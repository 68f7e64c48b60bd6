"""The flags that commands share. Those of a sweep are made from the fields of the spec."""

import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from layersweep.files import open_input
from layersweep.wording import flag_of
from layersweep_engine.errors import InputError
from layersweep_engine.spec import ReadingOptions, Spec, parse_spec
from layersweep_engine.spec.axes import TrainingOptions
from layersweep_engine.spec.reading import FileOptions
from layersweep_engine.spec.sweep import SearchOptions, ValidationOptions

Function = TypeVar("Function", bound=Callable[..., Any])

FILE_FIELDS = list(FileOptions.model_fields)
READING_FIELDS = list(ReadingOptions.model_fields)
SWEEP_FIELDS = [name for name in Spec.model_fields if name != "added"]

_SECTIONS = {
    "Options": [],
    "Columns": [name for name in READING_FIELDS if name not in FILE_FIELDS],
    "Search": list(SearchOptions.model_fields),
    "Validation": [*ValidationOptions.model_fields, "test"],
    "Training": list(TrainingOptions.model_fields),
    "File format": FILE_FIELDS,
}
_PLACEHOLDERS = {
    "COL": ("target", "ignore", "keep", "number", "category", "group", "order", "weight"),
    "N": ("header", "trials", "folds", "repeats", "seed", "patience"),
    "DURATION": ("time",),
    "MARKER": ("missing",),
    "ARCH": ("arch",),
}

json_flag = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
sweep_argument = click.argument("sweep", metavar="ID")
data_argument = click.argument("data", type=Path)
threads_flag = click.option(
    "--threads",
    type=click.IntRange(1),
    metavar="N",
    help="The cores to use: all that this process is given, unless set. No score depends on it.",
)
pick_flag = click.option(
    "--pick",
    metavar="best|simplest|TRIAL",
    help="Which model: best unless set. Any other trial is trained again from its seed.",
)


class Command(click.Command):
    """Its help lists the flags in sections, and ends with examples."""

    def __init__(self, *arguments: Any, examples: Iterable[str], **settings: Any) -> None:
        lines = "\n".join(f"  layersweep {example}" for example in examples)
        super().__init__(*arguments, **settings)
        self.epilog = f"\b\nExamples:\n{lines}"

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in _SECTIONS}
        for flag in self.get_params(ctx):
            if isinstance(flag, click.Option) and (record := flag.get_help_record(ctx)):
                titles = (title for title, names in _SECTIONS.items() if flag.name in names)
                sections[next(titles, "Options")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records, col_max=26)


def command(name: str, *examples: str) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, Command, examples=examples)


def spec_flags(names: list[str]) -> Callable[[Function], Function]:
    """A flag for each of these fields. Values stay text, for the spec alone to judge."""

    def decorate(function: Function) -> Function:
        for name in reversed(names):
            function = _flag_for(name, Spec.model_fields[name])(function)
        return function

    return decorate


def given_options(flags: dict[str, Any], spec_file: Path | None = None) -> dict[str, Any]:
    """The checked options of the file and the flags. A flag wins."""
    options = _read_spec_file(spec_file) if spec_file else {}
    options |= {name: value for name, value in flags.items() if value not in (None, ())}
    parse_spec(options)
    return options


def _flag_for(name: str, field: FieldInfo) -> Callable[[Function], Function]:
    flag, text = flag_of(name), field.description
    if bool in get_args(field.annotation):
        return click.option(f"{flag}/{flag_of(f'no_{name}')}", default=None, help=text)
    listed = get_origin(field.annotation) is tuple
    if field.default not in (None, ()):
        text = f"{text}  [default: {','.join(field.default) if listed else field.default}]"
    return click.option(flag, multiple=listed, metavar=_placeholder(name, field), help=text)


def _placeholder(name: str, field: FieldInfo) -> str:
    for placeholder, names in _PLACEHOLDERS.items():
        if name in names:
            return placeholder
    if get_origin(field.annotation) is tuple:
        return "LIST"
    kinds = [kind for kind in get_args(field.annotation) if kind is not type(None)]
    kind = kinds[0] if len(kinds) == 1 else field.annotation
    return "|".join(get_args(kind)) if get_origin(kind) is Literal else "TEXT"


def _read_spec_file(path: Path) -> dict[str, Any]:
    with open_input(path) as file:
        content = file.read()
    try:
        options = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(
            f'{path} is not TOML in UTF-8: {error}. Write lines like layers = "1-3".'
        ) from None
    return {name.replace("-", "_"): value for name, value in options.items()}

"""Checking the part of a spec that a call needs, with the spec's own messages."""

from collections.abc import Mapping, Sequence
from typing import Any

from layersweep_engine.errors import InputError
from layersweep_engine.spec import ReadingOptions, Spec, parse_spec
from layersweep_engine.spec.reading import FileOptions


def parse_reading(options: Mapping[str, Any]) -> ReadingOptions:
    return _parse_only(options, ReadingOptions)


def parse_file_options(options: Mapping[str, Any]) -> FileOptions:
    return _parse_only(options, FileOptions)


def parse_architectures(names: Sequence[str]) -> tuple[str, ...]:
    return parse_spec({"arch": names}).arch


def _parse_only(options: Mapping[str, Any], group: type[FileOptions]) -> Spec:
    spec = parse_spec(options)
    if others := sorted(options.keys() - group.model_fields.keys()):
        raise InputError(f"{others[0]!r} does not apply to reading this table. Leave it out.")
    return spec

"""Lists, ranges and durations as people type them."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from layersweep_engine.limits import MAX_TRIALS

_RANGE = re.compile(r"([0-9]+)\s*-\s*([0-9]+)(?::([1-9][0-9]*))?")
_DURATION = re.compile(r"([0-9]*\.?[0-9]+)\s*(s|m|min|h|d)")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class Options(BaseModel):
    """A frozen group of options that refuses unknown names."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def one_of(names: Iterable[str]) -> Any:
    """The type of an option that names an entry of a catalogue."""
    return Literal[*names]


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def split_commas(value: Any) -> list[Any]:
    items: list[Any] = []
    for item in as_list(value):
        items += [part.strip() for part in item.split(",")] if isinstance(item, str) else [item]
    return items


def expand_ranges(value: Any) -> list[Any]:
    """Turn `1-3` into 1, 2, 3 and `8-24:8` into 8, 16, 24."""
    items: list[Any] = []
    for item in split_commas(value):
        match = _RANGE.fullmatch(item) if isinstance(item, str) else None
        if match is None:
            items.append(item)
            continue
        low, high, step = int(match[1]), int(match[2]), int(match[3] or 1)
        if low > high:
            raise ValueError(f"the range {item} runs backwards; write {high}-{low}")
        if len(items) + (high - low) // step >= MAX_TRIALS:
            raise ValueError(f"the range {item} holds more than {MAX_TRIALS:,} values; narrow it")
        items += range(low, high + 1, step)
    return items


def parse_duration(value: Any) -> Any:
    """Turn `90s`, `5m` or `2h` into seconds."""
    match = _DURATION.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    return float(match[1]) * _SECONDS[match[2]] if match else value


# Column names may hold commas, so they are repeated and never split.
Repeated = BeforeValidator(as_list)
Listed = BeforeValidator(split_commas)
Ranged = BeforeValidator(expand_ranges)

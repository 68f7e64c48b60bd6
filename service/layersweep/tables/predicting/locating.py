"""Which of the new rows' columns are a model's inputs, and which name the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from layersweep.tables.columns.roles import has_identifier_name, names_a_kind
from layersweep.tables.names import NameIndex, is_numbered, unique_names
from layersweep.wording import count, listing
from layersweep_engine.data.schema import Schema
from layersweep_engine.errors import InputError

LEADING = ""
"""In an order of columns: an identifier that the training table did not have."""


@dataclass(frozen=True)
class Places:
    wanted: list[int]
    identifiers: dict[str, int]

    @classmethod
    def in_order(cls, schema: Schema, wanted: list[str], order: Sequence[str]) -> "Places":
        places = {name: position for position, name in enumerate(order)}
        identifiers = {
            name or "id": position
            for name, position in places.items()
            if name == LEADING or name in identifiers_of(schema)
        }
        return cls([places[name] for name in wanted], identifiers)


def locate(schema: Schema, wanted: list[str], headings: list[str]) -> Places:
    """By name, or by position if either side has no names."""
    if places := locate_by_name(schema, wanted, headings):
        return places
    for order in usual_orders(schema, wanted):
        if len(order) == len(headings):
            return Places.in_order(schema, wanted, order)
    raise wrong_width(len(headings), wanted)


def locate_by_name(schema: Schema, wanted: list[str], headings: list[str]) -> Places | None:
    """None if they must be matched by position."""
    if not any(headings):
        return None
    index = NameIndex(unique_names(headings))
    found = [index.get(name) for name in wanted]
    absent = [name for name, position in zip(wanted, found, strict=True) if position is None]
    if not absent and len(set(found)) == len(found):
        positions = [position for position in found if position is not None]
        return Places(positions, _identifiers(schema, index, set(positions)))
    if (schema.named and not is_numbered(headings)) or len(absent) < len(wanted):
        absent = absent or [name for name in wanted if name not in index.names]
        unused = NameIndex(sorted(set(index.names) - set(wanted)))
        raise InputError(
            f"The rows lack {count(len(absent), 'column')} that the model needs: "
            f"{listing(absent)}. {unused.suggest(absent[0], 'Add what is missing.')}"
        )
    return None


def usual_orders(schema: Schema, wanted: list[str]) -> list[list[str]]:
    """All the training columns, those without the targets, and the wanted ones alone."""
    without_targets = [name for name in schema.columns if name not in schema.targets]
    orders = (list(schema.columns), without_targets, wanted)
    return [order for order in orders if set(order) >= set(wanted)]


def other_orders(schema: Schema, wanted: list[str]) -> list[list[str]]:
    """The usual ones with an identifier put first, or with theirs taken out."""
    known = identifiers_of(schema).difference(wanted)
    bare = [[name for name in each if name not in known] for each in usual_orders(schema, wanted)]
    return [*bare, *([LEADING, *order] for order in bare)]


def identifiers_of(schema: Schema) -> set[str]:
    return {*(schema.identifiers or ()), *filter(None, [schema.group])}


def wrong_width(width: int, wanted: list[str]) -> InputError:
    return InputError(
        f"The rows have {count(width, 'column')} and no names to match them by, but the "
        f"model needs {len(wanted)}: {listing(wanted)}. Give these in order, or add a header."
    )


def _identifiers(schema: Schema, index: NameIndex, used: set[int]) -> dict[str, int]:
    """Those of the training table, those named like one, and a first column that is new."""
    found = {index.get(name) for name in identifiers_of(schema)}
    targets = {index.get(name) for name in schema.targets}
    for position, name in enumerate(index.names):
        if position not in used and position not in targets:
            is_new = schema.identifiers is None or name not in schema.columns
            is_named_so = has_identifier_name(name) and not names_a_kind(name)
            if is_named_so or (position == 0 and is_new):
                found.add(position)
    return {name: position for position, name in enumerate(index.names) if position in found}

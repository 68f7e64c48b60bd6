"""A table read whole, with each column typed and given its role."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from layersweep.tables.cells import filled_span, is_blank
from layersweep.tables.columns import roles
from layersweep.tables.columns.gathering import Gathered, gather
from layersweep.tables.columns.kinds import Column, Forced
from layersweep.tables.columns.roles import NamedColumns
from layersweep.tables.columns.targets import Target, read_target
from layersweep.tables.inspection import Role, SourceForm
from layersweep.tables.names import unique_names
from layersweep.tables.raw import RawTable
from layersweep_engine.arrays import Indices
from layersweep_engine.errors import InputError
from layersweep_engine.spec import ReadingOptions

ASKED = "as asked"


@dataclass
class TypedTable:
    columns: dict[int, Column]
    """By position in the source, and without the rows that lack a target."""
    targets: dict[int, Target]
    named_columns: NamedColumns
    rows: Indices
    """The source's numbers of the rows that are used."""
    dropped_rows: int
    form: SourceForm
    named: bool
    notes: list[str]
    left_out: dict[int, str] = field(default_factory=dict)
    """Why each ignored column is so."""
    group: int | None = None

    def role(self, index: int) -> Role:
        if index in self.targets:
            return "target"
        if index == self.group:
            return "group"
        if index == self.named_columns.order:
            return "order"
        if index == self.named_columns.weight:
            return "weight"
        return "ignored" if index in self.left_out else "feature"

    @property
    def features(self) -> list[Column]:
        return [
            column
            for index, column in self.columns.items()
            if self.role(index) == "feature"
            or (index in self.named_columns.kept and index not in self.left_out)
        ]


def type_table(table: RawTable, options: ReadingOptions) -> TypedTable:
    names = unique_names(table.headings)
    named_columns = NamedColumns.resolve(options, names)
    forced = _forced_kinds(table, names, named_columns)
    gathered = gather(table, names, forced, named_columns.special, options)
    targets = _read_targets(gathered, names, forced, named_columns, options)

    used = np.ones(len(gathered.rows), bool)
    for target in targets.values():
        used &= ~np.isnan(target.values.values)
    if not used.any():
        raise InputError("No row has a value for every target. Choose other targets.")
    rows = gathered.rows[used]
    if len(rows) < len(used):
        for index, cells in enumerate(gathered.columns):
            gathered.columns[index] = cells.filter(used)
        targets = {index: target.of_rows(used) for index, target in targets.items()}

    margins = _margins(table, gathered.columns) - named_columns.special
    columns = {}
    for index, (name, cells) in enumerate(zip(names, gathered.columns, strict=True)):
        if index in targets:
            columns[index] = targets[index].column
        elif index not in margins:
            columns[index] = gathered.reader.column(name, cells, rows, forced.get(index))
        gathered.columns[index] = cells.clear()

    form = table.form.model_copy(update={"decimal": gathered.reader.notation.decimal})
    dropped = len(used) - len(rows)
    typed = TypedTable(
        columns, targets, named_columns, rows, dropped, form, table.named, table.notes
    )
    _assign_roles(typed, table)
    return typed


def _margins(table: RawTable, columns: list[pl.Series]) -> set[int]:
    """Columns with neither a name nor a cell, as a trailing separator leaves."""
    if table.form.format == "array":
        return set()
    if table.named:
        return {i for i, name in enumerate(table.headings) if not name and is_blank(columns[i])}
    # Without names a column is known by its place, so one among the others must stay.
    return set(range(len(columns))) - set(filled_span(columns))


def _forced_kinds(
    table: RawTable, names: list[str], named_columns: NamedColumns
) -> dict[int, Forced]:
    unused = {index for index, name in enumerate(names) if roles.has_identifier_name(name)}
    unused = (unused | named_columns.ignored) - named_columns.special
    if named_columns.group is not None:
        unused.add(named_columns.group)
    forced: dict[int, Forced] = dict.fromkeys(unused, "unchecked")
    forced |= dict.fromkeys(table.categories, "declared")
    forced |= dict.fromkeys(named_columns.numbers, "number")
    forced |= dict.fromkeys(named_columns.categories, "category")
    return forced


def _read_targets(
    gathered: Gathered,
    names: list[str],
    forced: dict[int, Forced],
    named_columns: NamedColumns,
    options: ReadingOptions,
) -> dict[int, Target]:
    task = options.task
    if len(named_columns.targets) > 1:
        if task == "classification":
            raise InputError("Classification takes one --target. Run a sweep for each.")
        task = "regression"
    return {
        index: read_target(
            names[index],
            gathered.columns[index],
            gathered.rows,
            gathered.reader,
            forced.get(index),
            task,
        )
        for index in named_columns.targets
    }


def _assign_roles(typed: TypedTable, table: RawTable) -> None:
    named_columns, columns = typed.named_columns, typed.columns
    vouched_for = named_columns.kept | named_columns.numbers | named_columns.categories
    free = sorted(columns.keys() - named_columns.special - named_columns.ignored)
    typed.group = named_columns.group
    if named_columns.finds_group:
        subjects = (i for i in free if i not in named_columns.kept and roles.is_subject(columns[i]))
        typed.group = next(subjects, None)
    typed.left_out = dict.fromkeys(named_columns.ignored & columns.keys(), ASKED)

    naming = {}
    for index in free:
        column = columns[index]
        if index == typed.group or (table.form.format == "array" and column.kind == "number"):
            continue  # Whoever builds an array of numbers has chosen its columns.
        if reason := roles.lacks_information(column):
            typed.left_out[index] = reason
        elif index not in vouched_for:
            leads_unnamed = index == 0 and not table.headings[0]
            others = [columns[other] for other in columns if other] if leads_unnamed else []
            if reason := roles.only_names_rows(column, leads_unnamed, others):
                naming[index] = reason
    # A count from 1 that is all there is to learn from is the x of a curve.
    if len(typed.features) == 1 and list(naming.values()) == [roles.ROW_NUMBER]:
        return
    typed.left_out |= naming
    for index in naming:
        if columns[index].kind == "category":
            columns[index] = replace(columns[index], kind="text", notes=())

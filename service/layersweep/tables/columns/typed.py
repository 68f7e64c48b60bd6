"""A table read whole, with each column typed and given its role."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from layersweep.tables.cells import filled_span, is_blank
from layersweep.tables.columns import roles
from layersweep.tables.columns.features import describe, describe_cycles
from layersweep.tables.columns.fill_values import blank_fill_values, find_fill_values
from layersweep.tables.columns.gathering import Gathered, gather
from layersweep.tables.columns.kinds import Column, Forced
from layersweep.tables.columns.repeats import Repeats, find_repeats
from layersweep.tables.columns.roles import NamedColumns
from layersweep.tables.columns.subjects import Evidence, find_subjects
from layersweep.tables.columns.targets import Target, read_one_hot, read_target
from layersweep.tables.columns.timeline import Timeline, find_timeline
from layersweep.tables.inspection import Role, SourceForm
from layersweep.tables.names import unique_names
from layersweep.tables.raw import RawTable
from layersweep_engine.arrays import Indices
from layersweep_engine.data.schema import Feature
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
    captions: tuple[str, ...]
    left_out: dict[int, str] = field(default_factory=dict)
    """Why each ignored column is so."""
    fill_values: dict[str, tuple[float, ...]] = field(default_factory=dict)
    group: int | None = None
    evidence: Evidence | None = None
    """For a group that the user did not name."""
    timeline: Timeline | None = None
    """For an order that the user did not name."""
    repeats: Repeats | None = None

    @property
    def order(self) -> int | None:
        return self.timeline.index if self.timeline else self.named_columns.order

    @property
    def subjects(self) -> Indices | None:
        """Codes from 0. A row without a group is a group of its own."""
        if self.group is None:
            return None
        values = self.columns[self.group].values
        return np.unique(values, return_inverse=True, equal_nan=False)[1].astype(np.int64)

    def role(self, index: int) -> Role:
        if index in self.targets:
            return "target"
        if index == self.group:
            return "group"
        if index == self.order:
            return "order"
        if index == self.named_columns.weight:
            return "weight"
        return "ignored" if index in self.left_out else "feature"

    @property
    def features(self) -> list[Column]:
        return list(self.features_by_index.values())

    @property
    def features_by_index(self) -> dict[int, Column]:
        kept = self.named_columns.kept
        if self.timeline and self.describe(self.timeline.index):
            kept = kept | {self.timeline.index}
        return {
            index: column
            for index, column in self.columns.items()
            if self.role(index) == "feature" or (index in kept and index not in self.left_out)
        }

    @property
    def identifiers(self) -> tuple[str, ...]:
        """The columns that name rows or their groups, whatever was done with them."""
        return tuple(
            column.name
            for index, column in self.columns.items()
            if index not in self.targets
            and (
                self.left_out.get(index) in (roles.IDENTIFIER, roles.ROW_NUMBER)
                or (roles.has_identifier_name(column.name) and not roles.names_a_kind(column.name))
                or (self.left_out.get(index) == ASKED and roles.only_names_rows(column, False, []))
            )
        )

    def describe(self, index: int) -> list[Feature]:
        column, timeline = self.columns[index], self.timeline
        is_drift = timeline and index == timeline.index and not timeline.keeps_trend
        if is_drift and index not in self.named_columns.kept:
            return describe_cycles(column)
        return describe(column, self.fill_values.get(column.name, ()))


def type_table(table: RawTable, options: ReadingOptions, lenient: bool = False) -> TypedTable:
    """If `lenient`, no stray cell is an error."""
    names = unique_names(table.headings)
    named_columns = NamedColumns.resolve(options, names)
    forced = _forced_kinds(table, names, named_columns)
    if lenient:
        forced = {index: forced.get(index, "unchecked") for index in range(len(names))}
    gathered = gather(table, names, forced, named_columns.special, options)
    targets = _read_targets(gathered, names, forced, named_columns, options)

    fill_values = {}

    def without_fill_values(column: Column, rows: Indices) -> Column:
        if options.keep_extremes or not (found := find_fill_values(column)):
            return column
        fill_values[column.name] = found
        return blank_fill_values(column, found, rows)

    for index, target in targets.items():
        if target.labels is None:
            column = without_fill_values(target.column, gathered.rows)
            targets[index] = replace(target, column=column)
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
        columns,
        targets,
        named_columns,
        rows,
        dropped,
        form,
        table.named,
        table.notes,
        table.captions,
    )
    _assign_roles(typed, table)
    for index, column in typed.features_by_index.items():
        if typed.role(index) == "feature":
            columns[index] = without_fill_values(column, rows)
    typed.fill_values = fill_values
    _find_dependence(typed)
    return typed


def _margins(table: RawTable, columns: list[pl.Series]) -> set[int]:
    """Columns with neither a name nor a cell, as a trailing separator leaves."""
    if table.form.is_matrix:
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
    # The number of a product or a place is a label, and not a quantity.
    codes = {index for index in unused if roles.names_a_kind(names[index])} - named_columns.ignored
    forced |= dict.fromkeys({*table.categories, *codes}, "declared")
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
        cells = {index: gathered.columns[index] for index in named_columns.targets}
        if task != "regression" and (one_hot := read_one_hot(cells, names, gathered.reader)):
            return one_hot
        if task == "classification":
            raise InputError(
                "Classification takes one --target, or one-hot columns with a single 1 in each "
                "row. Run a sweep for each."
            )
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
    unassigned = sorted(columns.keys() - named_columns.special)
    if table.form.is_matrix:  # Whoever builds a matrix of numbers has chosen its columns.
        unassigned = [
            index
            for index in unassigned
            if columns[index].kind != "number" or roles.has_identifier_name(columns[index].name)
        ]
    typed.left_out = dict.fromkeys(named_columns.ignored & columns.keys(), ASKED)

    naming, candidates = {}, {}
    for index in unassigned:
        column = columns[index]
        if reason := roles.lacks_information(column):
            typed.left_out.setdefault(index, reason)
            continue
        if index not in named_columns.kept:
            candidates[index] = column
        if index not in vouched_for:
            leads_unnamed = index == 0 and not table.headings[0]
            others = [columns[other] for other in columns if other] if leads_unnamed else []
            if reason := roles.only_names_rows(column, leads_unnamed, others):
                naming[index] = reason
    identifiers = {index for index, reason in naming.items() if reason == roles.IDENTIFIER}
    targets = [target.values for target in typed.targets.values()]
    subjects = find_subjects(candidates, identifiers, candidates.keys() - vouched_for, targets)
    typed.group = named_columns.group
    if named_columns.finds_group and subjects:
        typed.group, typed.evidence = next(iter(subjects.items()))
    naming |= dict.fromkeys(subjects.keys() - vouched_for, roles.IDENTIFIER)
    naming = {i: why for i, why in naming.items() if i not in typed.left_out and i != typed.group}
    # A count from 1 that is all there is to learn from is the x of a curve.
    if len(typed.features) == 1 and list(naming.values()) == [roles.ROW_NUMBER]:
        return
    typed.left_out |= naming
    for index in naming:
        if columns[index].kind == "category":
            columns[index] = replace(columns[index], kind="text", notes=())


def _find_dependence(typed: TypedTable) -> None:
    named_columns, subjects = typed.named_columns, typed.subjects
    if named_columns.finds_order:
        candidates = {
            index: column
            for index, column in typed.columns.items()
            if typed.role(index) in ("feature", "ignored")
        }
        targets = [target.values for target in typed.targets.values()]
        typed.timeline = find_timeline(candidates, typed.features_by_index, targets, subjects)
    # Forward in time, a row that comes again later is as new as any other.
    if not named_columns.independent and typed.order is None:
        typed.repeats = find_repeats(typed.features, subjects)

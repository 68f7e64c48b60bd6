"""A table read whole, with each column typed and given its role."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from layersweep.tables.cells import filled_span, is_blank
from layersweep.tables.columns import roles
from layersweep.tables.columns.gathering import Gathered, gather
from layersweep.tables.columns.kinds import Column, Forced
from layersweep.tables.columns.roles import Choices
from layersweep.tables.columns.targets import Target, read_target
from layersweep.tables.inspection import Form, Role
from layersweep.tables.names import unique_names
from layersweep.tables.raw import RawTable
from layersweep_engine.arrays import Indices
from layersweep_engine.errors import InputError
from layersweep_engine.spec import ReadingOptions

ASKED = "as asked"


@dataclass
class Survey:
    columns: dict[int, Column]
    """By position in the source, and without the rows that lack a target."""
    targets: dict[int, Target]
    choices: Choices
    rows: Indices
    """The source's numbers of the rows that are used."""
    dropped_rows: int
    form: Form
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
        if index == self.choices.order:
            return "order"
        if index == self.choices.weight:
            return "weight"
        return "ignored" if index in self.left_out else "feature"

    @property
    def features(self) -> list[Column]:
        return [
            column
            for index, column in self.columns.items()
            if self.role(index) == "feature"
            or (index in self.choices.kept and index not in self.left_out)
        ]


def survey_table(table: RawTable, options: ReadingOptions) -> Survey:
    names = unique_names(table.headings)
    choices = Choices.resolve(options, names)
    forced = _forced_kinds(table, names, choices)
    gathered = gather(table, names, forced, choices.special, options)
    targets = _read_targets(gathered, names, forced, choices, options)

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

    margins = _margins(table, gathered.columns) - choices.special
    columns = {}
    for index, (name, cells) in enumerate(zip(names, gathered.columns, strict=True)):
        if index in targets:
            columns[index] = targets[index].column
        elif index not in margins:
            columns[index] = gathered.typist.column(name, cells, rows, forced.get(index))
        gathered.columns[index] = cells.clear()

    form = table.form.model_copy(update={"decimal": gathered.typist.notation.decimal})
    dropped = len(used) - len(rows)
    survey = Survey(columns, targets, choices, rows, dropped, form, table.named, table.notes)
    _assign_roles(survey, table)
    return survey


def _margins(table: RawTable, columns: list[pl.Series]) -> set[int]:
    """Columns with neither a name nor a cell, as a trailing separator leaves."""
    if table.form.format == "array":
        return set()
    if table.named:
        return {i for i, name in enumerate(table.headings) if not name and is_blank(columns[i])}
    # Without names a column is known by its place, so one among the others must stay.
    return set(range(len(columns))) - set(filled_span(columns))


def _forced_kinds(table: RawTable, names: list[str], choices: Choices) -> dict[int, Forced]:
    unused = {index for index, name in enumerate(names) if roles.has_identifier_name(name)}
    unused = (unused | choices.ignored) - choices.special
    if choices.group is not None:
        unused.add(choices.group)
    forced: dict[int, Forced] = dict.fromkeys(unused, "unchecked")
    forced |= dict.fromkeys(table.categories, "declared")
    forced |= dict.fromkeys(choices.numbers, "number")
    forced |= dict.fromkeys(choices.categories, "category")
    return forced


def _read_targets(
    gathered: Gathered,
    names: list[str],
    forced: dict[int, Forced],
    choices: Choices,
    options: ReadingOptions,
) -> dict[int, Target]:
    task = options.task
    if len(choices.targets) > 1:
        if task == "classification":
            raise InputError("Classification takes one --target. Run a sweep for each.")
        task = "regression"
    return {
        index: read_target(
            names[index],
            gathered.columns[index],
            gathered.rows,
            gathered.typist,
            forced.get(index),
            task,
        )
        for index in choices.targets
    }


def _assign_roles(survey: Survey, table: RawTable) -> None:
    choices, columns = survey.choices, survey.columns
    vouched_for = choices.kept | choices.numbers | choices.categories
    free = sorted(columns.keys() - choices.special - choices.ignored)
    survey.group = choices.group
    if choices.finds_group:
        subjects = (i for i in free if i not in choices.kept and roles.is_subject(columns[i]))
        survey.group = next(subjects, None)
    survey.left_out = dict.fromkeys(choices.ignored & columns.keys(), ASKED)

    naming = {}
    for index in free:
        column = columns[index]
        if index == survey.group or (table.form.format == "array" and column.kind == "number"):
            continue  # Whoever builds an array of numbers has chosen its columns.
        if reason := roles.lacks_information(column):
            survey.left_out[index] = reason
        elif index not in vouched_for:
            leads_unnamed = index == 0 and not table.headings[0]
            others = [columns[other] for other in columns if other] if leads_unnamed else []
            if reason := roles.only_names_rows(column, leads_unnamed, others):
                naming[index] = reason
    # A count from 1 that is all there is to learn from is the x of a curve.
    if len(survey.features) == 1 and list(naming.values()) == [roles.ROW_NUMBER]:
        return
    survey.left_out |= naming
    for index in naming:
        if columns[index].kind == "category":
            columns[index] = replace(columns[index], kind="text", notes=())

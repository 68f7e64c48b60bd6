"""From a source to a dataset to train on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from layersweep.tables.columns.features import assemble
from layersweep.tables.columns.summary import ask_for_task, make_inspection
from layersweep.tables.columns.typed import TypedTable, type_table
from layersweep.tables.formats.frames import is_pandas, read_frame, to_series
from layersweep.tables.formats.sources import open_table
from layersweep.tables.inspection import Inspection
from layersweep.tables.names import unique_names
from layersweep.tables.raw import Batch, Source
from layersweep.wording import count, listing, quote
from layersweep_engine.arrays import Doubles
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.schema import Schema
from layersweep_engine.errors import InputError
from layersweep_engine.spec import ReadingOptions

_DEFAULTS = ReadingOptions()


@dataclass(frozen=True)
class Table:
    dataset: Dataset
    inspection: Inspection


def inspect_table(
    source: Source, options: ReadingOptions = _DEFAULTS, lenient: bool = False
) -> Inspection:
    """How a source would be read. It needs no target. If `lenient`, no stray cell is an error."""
    with open_table(source, options) as table:
        return make_inspection(type_table(table, options, lenient))


def read_table(source: Source, options: ReadingOptions) -> Table:
    with open_table(source, options) as table:
        if not options.target:
            names = listing(unique_names(table.headings))
            raise InputError(f"Name the column to predict with --target. The columns are {names}.")
        typed = type_table(table, options)
    return Table(_build_dataset(typed, options), make_inspection(typed))


def read_arrays(
    X: Source,
    y: Any,
    options: ReadingOptions = _DEFAULTS,
    *,
    groups: Any = None,
    weights: Any = None,
) -> Table:
    """Read features, targets, groups and weights that come apart, as scikit-learn has them."""
    if options.samples == "columns":
        raise InputError("X and y take a row for each sample. Give X.T and y.T, without samples.")
    table = read_frame(X)
    batch, named = next(table.batches), table.named
    names = unique_names(table.headings)
    given = {"target": _split_targets(y), "group": [groups], "weight": [weights]}
    columns, update = list(batch.columns), {}
    for role, arrays in given.items():
        if arrays[0] is None:
            continue
        start = len(columns)
        for values in arrays:
            columns.append(to_series(values))
            if len(columns[-1]) != len(batch.rows):
                raise InputError(
                    f"X has {count(len(batch.rows), 'row')}, but the {role} has "
                    f"{count(len(columns[-1]), 'value')}. Give one for each row."
                )
            table.headings.append(role)
        added = unique_names(table.headings)[start:]
        update[role] = tuple(added) if role == "target" else added[0]
    # Text that is given as labels is labels, whatever it looks like.
    if (
        options.task != "regression"
        and len(update["target"]) == 1
        and not columns[len(names)].dtype.is_numeric()
    ):
        update["category"] = (*options.category, *update["target"])
    options = options.model_copy(update=update)
    table.batches = iter([Batch(columns, batch.rows)])
    typed = type_table(table, options)
    dataset = _build_dataset(typed, options)
    schema = dataset.schema.model_copy(update={"columns": tuple(names), "named": named})
    return Table(replace(dataset, schema=schema), make_inspection(typed))


def _split_targets(y: Any) -> list[Any]:
    if y is None:
        raise InputError("There is nothing to predict. Give y, with a value for each row.")
    is_column = (is_pandas(y) and y.ndim == 1) or hasattr(y, "to_physical")
    if not is_column and np.ndim(y) == 2:
        return next(read_frame(y).batches).columns
    return [y if is_column or isinstance(y, list) else np.asarray(y)]


def _build_dataset(typed: TypedTable, options: ReadingOptions) -> Dataset:
    targets = list(typed.targets.values())
    task, labels = targets[0].task, targets[0].labels
    if task is None:
        raise InputError(ask_for_task(targets[0]))
    features = tuple(
        feature for index in typed.features_by_index for feature in typed.describe(index)
    )
    if not features:
        reasons = [f"{quote(typed.columns[i].name)} ({why})" for i, why in typed.left_out.items()]
        remedy = (
            f"Left out: {', '.join(reasons[:8])}. Add rows or columns, or give --keep COLUMN."
            if reasons
            else "If the table has more columns, give its --separator."
        )
        raise InputError(f"No column is left to learn from. {remedy}")
    joined = typed.repeats.groups if typed.repeats else None
    schema = Schema(
        task=task,
        features=features,
        targets=tuple(target.column.name for target in targets),
        classes=labels.levels if labels else (),
        label_type=targets[0].label_type,
        columns=tuple(column.name for column in typed.columns.values()),
        named=typed.named,
        missing=options.missing,
        decimal=typed.form.decimal or ".",
        identifiers=typed.identifiers,
        captions=typed.captions,
        encoding=typed.form.legacy_encoding,
        samples=typed.form.samples or "rows",
        group=None if typed.group is None else typed.columns[typed.group].name,
        order=None if typed.order is None else typed.columns[typed.order].name,
        repeated_rows=typed.repeats.rows if typed.repeats and joined is not None else 0,
        target_fill_values=tuple(
            (target.column.name, value)
            for target in targets
            for value in typed.fill_values.get(target.column.name, ())
        ),
    )
    values = {column.name: column.values for column in typed.features}
    weight = typed.named_columns.weight
    outputs = [labels] if labels else [target.column for target in targets]
    return Dataset(
        schema,
        assemble(schema.features, values, len(typed.rows)),
        np.column_stack([column.values for column in outputs]).astype(np.float64),
        groups=typed.subjects if joined is None else joined,
        order=_times(typed),
        weights=None if weight is None else _weights(typed, weight),
    )


def _times(typed: TypedTable) -> Doubles | None:
    if typed.timeline:
        return typed.timeline.times
    return None if typed.order is None else _complete(typed, typed.order, "order")


def _complete(typed: TypedTable, index: int, option: str) -> Doubles:
    column = typed.columns[index]
    if column.kind != "number" and (option, column.kind) != ("order", "date"):
        needed = "numbers or dates" if option == "order" else "numbers"
        raise InputError(f"--{option} needs {needed}, which {quote(column.name)} does not hold.")
    if column.missing:
        row = typed.rows[np.isnan(column.values).argmax()]
        raise InputError(
            f"--{option} needs a value in every row, but {quote(column.name)} has none in "
            f"row {row}. Fill it in, or delete the row."
        )
    return column.values.astype(np.float64)


def _weights(typed: TypedTable, index: int) -> Doubles:
    weights, name = _complete(typed, index, "weight"), quote(typed.columns[index].name)
    if weights.min() < 0:
        row = typed.rows[(weights < 0).argmax()]
        raise InputError(f"The weight {name} is negative in row {row}. Weights start at zero.")
    if not weights.any():
        raise InputError(f"The weight {name} is zero in every row. Give some rows a weight.")
    return weights

"""A typed table in words: the inspection, and the lines that are shown before training."""

from collections import Counter

import numpy as np

from layersweep.tables.columns import roles
from layersweep.tables.columns.dates import TIME_OF_DAY
from layersweep.tables.columns.kinds import Column
from layersweep.tables.columns.subjects import Evidence
from layersweep.tables.columns.targets import ONE_HOT, Target
from layersweep.tables.columns.typed import ASKED, TypedTable
from layersweep.tables.inspection import ColumnReport, Inspection
from layersweep.wording import count, flag, listing, quote, shorten

_MOST_ROWS_TO_COUNT = 100_000
_MOST_COLUMN_NOTES = 5
_SENTINELS = (-9999.0, -999.0, -200.0, -99.0, 999.0, 9999.0, 99999.0)


def make_inspection(typed: TypedTable) -> Inspection:
    target = next(iter(typed.targets.values()), None)
    return Inspection(
        rows=len(typed.rows),
        dropped_rows=typed.dropped_rows,
        task=target.task if target else None,
        columns=[_report(typed, index) for index in typed.columns],
        form=typed.form,
        notes=[
            _overview(typed),
            *_form_notes(typed),
            *_target_notes(typed),
            *_role_notes(typed),
            *_column_notes(typed),
        ],
    )


def ask_for_task(target: Target) -> str:
    return (
        f"The target {quote(target.column.name)} could be classes or a quantity: {target.reason}. "
        "Give --task classification or --task regression."
    )


def _report(typed: TypedTable, index: int) -> ColumnReport:
    column, role = typed.columns[index], typed.role(index)
    shown = column
    reason = "" if role == "feature" else typed.left_out.get(index, ASKED)
    if target := typed.targets.get(index):
        shown = column if target.reason == ONE_HOT else target.values
        reason = target.reason or ASKED
    elif role == "group" and typed.evidence is not None:
        by_values = typed.evidence == Evidence.VALUES
        reason = "rows that share a value are alike" if by_values else "an identifier that repeats"
    elif role == "order" and typed.timeline:
        reason = "rows that are close in time are alike"
    is_countable = shown.levels or len(shown.values) <= _MOST_ROWS_TO_COUNT
    return ColumnReport(
        name=column.name,
        kind=column.kind,
        role=role,
        missing=shown.missing,
        distinct=shown.distinct if is_countable else None,
        reason=reason,
        examples=_examples(shown),
    )


def _examples(column: Column) -> list[str]:
    values = list(dict.fromkeys(column.present[:200].tolist()))[:3]
    if column.levels:
        return [shorten(column.levels[int(value)]) for value in values]
    if column.kind == "number":
        digits = 7 if column.values.dtype == np.float32 else 12
        return [f"{value:.{digits}g}" for value in values]
    moments = [str(np.datetime64(round(value), "s")).replace("T", " ") for value in values]
    is_clock = column.date_format == TIME_OF_DAY
    return [each[11:] if is_clock else each.removesuffix(" 00:00:00") for each in moments]


def _overview(typed: TypedTable) -> str:
    kinds = Counter(column.kind for column in typed.features)
    parts = [
        count(kinds[kind], kind, "categories" if kind == "category" else None)
        for kind in ("number", "category", "date")
        if kinds[kind]
    ]
    sentence = f"{count(len(typed.rows), 'row')} and {count(kinds.total(), 'feature')}"
    return f"{sentence}: {', '.join(parts)}." if parts else f"{sentence}."


def _form_notes(typed: TypedTable) -> list[str]:
    notes = list(typed.notes)
    if typed.form.header == 0:
        notes.append(
            "There is no header, so the columns are column_1, column_2 and so on; "
            "--header 1 takes the first row as names."
        )
    if typed.form.samples == "columns":
        notes.append("Each column is read as a sample; --samples rows reads each row as one.")
    if encoding := typed.form.legacy_encoding:
        texts = (text for each in typed.columns.values() for text in (each.name, *each.levels))
        word = next((f", as in {quote(text)}" for text in texts if not text.isascii()), "")
        notes.append(f"The text is read as {encoding}{word}; --encoding names another encoding.")
    return notes


def _target_notes(typed: TypedTable) -> list[str]:
    if not typed.targets:
        return []
    target = next(iter(typed.targets.values()))
    names = listing([each.column.name for each in typed.targets.values()])
    because = f", as {target.reason}" if target.reason else ""
    if target.task is None:
        notes = [ask_for_task(target)]
    elif target.labels is None:
        notes = [f"Regression on {names}{because}."]
    else:
        classes = count(len(target.labels.levels), "class", "classes")
        may_be_numbers = "whole" in target.reason or target.reason == ONE_HOT
        hint = "; --task regression predicts a quantity" if may_be_numbers else ""
        notes = [f"Classification of {names} into {classes}{because}{hint}."]
    if typed.dropped_rows:
        notes.append(f"Dropped {count(typed.dropped_rows, 'row')} without a target.")
    return notes


def _role_notes(typed: TypedTable) -> list[str]:
    notes = []
    by_reason: dict[str, list[str]] = {}
    for index, reason in sorted(typed.left_out.items()):
        if typed.role(index) == "ignored":
            by_reason.setdefault(reason, []).append(typed.columns[index].name)
    if by_reason:
        parts = [f"{listing(names)} ({reason})" for reason, names in by_reason.items()]
        is_judgement = by_reason.keys() - {ASKED, roles.EMPTY, roles.CONSTANT}
        hint = " --keep COLUMN makes one a feature." if is_judgement else ""
        notes.append(f"Left out: {'; '.join(parts)}.{hint}")
    if typed.group is not None:
        group = typed.columns[typed.group]
        hint = "; --group none turns that off" if typed.named_columns.group is None else ""
        notes.append(
            f"Rows with the same {quote(group.name)} ({count(group.distinct, 'group')}) "
            f"stay together in every split{hint}."
        )
    if typed.repeats and typed.repeats.groups is not None:
        notes.append(
            f"Rows with the same features ({count(typed.repeats.rows, 'repeat')}) "
            "stay together in every split; --group none turns that off."
        )
    elif typed.repeats and typed.group is None:
        notes.append(
            "The columns allow few different rows, so rows with the same features are taken as "
            "replicates, and split like any others."
        )
    if typed.order is not None:
        why = ", as rows close in time resemble each other; --order none turns that off"
        name = quote(typed.columns[typed.order].name)
        notes.append(f"Validated forward along {name}{why if typed.timeline else ''}.")
    if typed.named_columns.weight is not None:
        notes.append(
            f"Rows are weighted by {quote(typed.columns[typed.named_columns.weight].name)}."
        )
    return notes


def _column_notes(typed: TypedTable) -> list[str]:
    used = [*(target.column for target in typed.targets.values()), *typed.features]
    notes = [note for column in used for note in column.notes]
    if len(notes) > _MOST_COLUMN_NOTES:
        hidden = count(len(notes) - _MOST_COLUMN_NOTES, "more note")
        notes[_MOST_COLUMN_NOTES:] = [f"There are {hidden} like these."]
    for sentinel in _SENTINELS:
        if names := [column.name for column in used if _stands_apart(column, sentinel)]:
            notes.append(
                f"{sentinel:g} lies far from the other values of {listing(names)}. "
                f"If it marks a missing cell, give {flag('missing', f'{sentinel:g}')}."
            )
    return notes


def _stands_apart(column: Column, sentinel: float) -> bool:
    if column.kind != "number" or sentinel not in column.span:
        return False
    others = column.present[column.present != sentinel]
    return bool(len(others)) and np.abs(others - sentinel).min() > abs(sentinel) / 2

"""Putting a survey into words: the inspection, and the lines that are shown before training."""

from collections import Counter

import numpy as np

from layersweep.tables.columns import roles
from layersweep.tables.columns.dates import TIME_OF_DAY
from layersweep.tables.columns.kinds import Column
from layersweep.tables.columns.survey import ASKED, Survey
from layersweep.tables.columns.targets import Target
from layersweep.tables.inspection import ColumnReport, Inspection
from layersweep.wording import count, flag, listing, quote, shorten

_MOST_ROWS_TO_COUNT = 100_000
_MOST_COLUMN_NOTES = 5
_SENTINELS = (-9999.0, -999.0, -200.0, -99.0, 999.0, 9999.0, 99999.0)


def summarise(survey: Survey) -> Inspection:
    target = next(iter(survey.targets.values()), None)
    return Inspection(
        rows=len(survey.rows),
        dropped_rows=survey.dropped_rows,
        task=target.task if target else None,
        columns=[_report(survey, index) for index in survey.columns],
        form=survey.form,
        notes=[
            _overview(survey),
            *_form_notes(survey),
            *_target_notes(survey),
            *_role_notes(survey),
            *_column_notes(survey),
        ],
    )


def ask_for_task(target: Target) -> str:
    return (
        f"The target {quote(target.column.name)} could be classes or a quantity: {target.reason}. "
        "Give --task classification or --task regression."
    )


def _report(survey: Survey, index: int) -> ColumnReport:
    column, role = survey.columns[index], survey.role(index)
    shown = column
    reason = "" if role == "feature" else survey.left_out.get(index, ASKED)
    if target := survey.targets.get(index):
        shown, reason = target.values, target.reason or ASKED
    elif role == "group" and survey.choices.group is None:
        reason = "its name, and its values repeat"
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


def _overview(survey: Survey) -> str:
    kinds = Counter(column.kind for column in survey.features)
    parts = [
        count(kinds[kind], kind, "categories" if kind == "category" else None)
        for kind in ("number", "category", "date")
        if kinds[kind]
    ]
    sentence = f"{count(len(survey.rows), 'row')} and {count(kinds.total(), 'feature')}"
    return f"{sentence}: {', '.join(parts)}." if parts else f"{sentence}."


def _form_notes(survey: Survey) -> list[str]:
    notes = list(survey.notes)
    if survey.form.header == 0:
        notes.append(
            "There is no header, so the columns are column_1, column_2 and so on; "
            "--header 1 takes the first row as names."
        )
    if survey.form.encoding == "cp1252":
        notes.append("The text is read as Windows-1252; --encoding names another encoding.")
    return notes


def _target_notes(survey: Survey) -> list[str]:
    if not survey.targets:
        return []
    target = next(iter(survey.targets.values()))
    names = listing([each.column.name for each in survey.targets.values()])
    because = f", as {target.reason}" if target.reason else ""
    if target.task is None:
        notes = [ask_for_task(target)]
    elif target.labels is None:
        notes = [f"Regression on {names}{because}."]
    else:
        classes = count(len(target.labels.levels), "class", "classes")
        hint = "; --task regression predicts a quantity" if "whole" in target.reason else ""
        notes = [f"Classification of {names} into {classes}{because}{hint}."]
    if survey.dropped_rows:
        notes.append(f"Dropped {count(survey.dropped_rows, 'row')} without a target.")
    return notes


def _role_notes(survey: Survey) -> list[str]:
    notes = []
    by_reason: dict[str, list[str]] = {}
    for index, reason in sorted(survey.left_out.items()):
        if survey.role(index) == "ignored":
            by_reason.setdefault(reason, []).append(survey.columns[index].name)
    if by_reason:
        parts = [f"{listing(names)} ({reason})" for reason, names in by_reason.items()]
        is_judgement = by_reason.keys() - {ASKED, roles.EMPTY, roles.CONSTANT}
        hint = " --keep COLUMN makes one a feature." if is_judgement else ""
        notes.append(f"Left out: {'; '.join(parts)}.{hint}")
    if survey.group is not None:
        group = survey.columns[survey.group]
        hint = "; --group none turns that off" if survey.choices.group is None else ""
        notes.append(
            f"Rows with the same {quote(group.name)} ({count(group.distinct, 'group')}) "
            f"stay together in every split{hint}."
        )
    if survey.choices.order is not None:
        notes.append(f"Validated forward along {quote(survey.columns[survey.choices.order].name)}.")
    if survey.choices.weight is not None:
        notes.append(f"Rows are weighted by {quote(survey.columns[survey.choices.weight].name)}.")
    return notes


def _column_notes(survey: Survey) -> list[str]:
    used = [*(target.column for target in survey.targets.values()), *survey.features]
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

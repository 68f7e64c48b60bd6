"""Identifiers that repeat. Their rows are about one subject, so they are not independent."""

import re
from collections.abc import Sequence
from enum import IntEnum
from statistics import fmean

import numpy as np

from layersweep.tables.columns import resemblance, roles
from layersweep.tables.columns.kinds import Column

_FEWEST_GROUPS = 5
_FEWEST_UNNAMED_GROUPS = 10
_FEWEST_WORDS = 20
_SHORTEST_CODE = 10_000
_ALIKE = 0.25
_VERY_ALIKE = 0.6
_SAME = 0.95
_MOST_TRIED = 20
_SAMPLE_CELLS = 200


class Evidence(IntEnum):
    """That a column names subjects, from the strongest."""

    SUBJECT_NAME = 0
    IDENTIFIER_NAME = 1
    VALUES = 2


def find_subjects(
    candidates: dict[int, Column], identifiers: set[int], doubted: set[int], targets: list[Column]
) -> dict[int, Evidence]:
    """Each repeating identifier, the best one to group by first.

    `identifiers` are known to be such. Only the `doubted` columns are judged by their values.
    """
    found, unnamed = {}, []
    for index, column in candidates.items():
        if roles.has_subject_name(column.name):
            evidence = Evidence.SUBJECT_NAME
        elif index in identifiers or roles.has_identifier_name(column.name):
            evidence = Evidence.IDENTIFIER_NAME
        else:
            if index in doubted and _may_be_codes(column):
                unnamed.append(index)
            continue
        if roles.names_a_kind(column.name):
            unnamed += [index] * (index in doubted)
        elif _holds_labels(column) and _repeats(column, _FEWEST_GROUPS):
            found[index] = evidence
    # Among very many columns of whole numbers, such as counts of genes, an identifier is at an end.
    for index in dict.fromkeys(unnamed[: _MOST_TRIED // 2] + unnamed[-_MOST_TRIED // 2 :]):
        others = [column for i, column in candidates.items() if i != index and i not in found]
        if not found and _names_subjects(candidates[index], others, targets):
            found[index] = Evidence.VALUES
    return dict(sorted(found.items(), key=lambda item: (item[1], candidates[item[0]].distinct)))


def _holds_labels(column: Column) -> bool:
    return column.kind == "category" or (column.kind == "number" and column.is_whole)


def _repeats(column: Column, fewest: int) -> bool:
    return fewest <= column.distinct < len(column.present)


def _may_be_codes(column: Column) -> bool:
    if roles.has_measure_name(column.name) or roles.names_a_kind(column.name) or column.suffix:
        return False
    if not _holds_labels(column):
        return False
    return column.kind == "category" or _are_long_codes(column) or _are_serial(column)


def _are_long_codes(column: Column) -> bool:
    """Numbers of many digits, and nearly all of as many."""
    if column.span[0] < _SHORTEST_CODE:
        return False
    digits = np.log10(column.present).astype(np.int64)
    return bool(np.bincount(digits).max() > 0.9 * len(digits))


def _are_serial(column: Column) -> bool:
    """Numbers that were given out in turn, as from 1 to 80, each to about as many rows."""
    low, high = column.span
    if low not in (0, 1) and (low < 100 or low % 100 > 1):
        return False
    if not _FEWEST_UNNAMED_GROUPS <= high - low + 1 <= len(column.present) / 1.5:
        return False
    counts = np.bincount((column.present - low).astype(np.int64))
    return bool((counts > 0).mean() > 0.9 and counts.max() <= 4 * np.median(counts))


def _names_subjects(column: Column, others: Sequence[Column], targets: list[Column]) -> bool:
    """Whether rows that share a value are alike, for no reason that the value itself gives."""
    if not _repeats(column, _FEWEST_UNNAMED_GROUPS) or column.distinct > len(column.present) / 1.5:
        return False
    pairs = resemblance.neighbours([column.values])
    steps = column.values[pairs[1]] - column.values[pairs[0]]
    within, between = resemblance.those(pairs, steps == 0), resemblance.those(pairs, steps > 0)

    def mean_likeness(columns: Sequence[Column], among: resemblance.Pairs) -> float:
        each = [resemblance.column_likeness(one, among) for one in resemblance.some_of(columns)]
        return fmean(each or [0.0])

    alike = mean_likeness(others, within)
    if column.kind == "category":
        are_codes = all(re.search("[0-9]", level) for level in column.levels[:_SAMPLE_CELLS])
        # One other column may only be a property of the level, as a price is of a product.
        enough = len(others) > 1 and (are_codes or column.distinct >= _FEWEST_WORDS)
        return enough and resemblance.beyond_chance(
            alike, _ALIKE if are_codes else _VERY_ALIKE, within
        )
    # Where close values have like rows too, the column is a measurement.
    close = mean_likeness(others, between)
    if resemblance.beyond_chance(alike - max(close, 0), _ALIKE, within) and close < alike / 2:
        return column.span[0] < _SHORTEST_CODE or not _sets_target(column, targets)
    return mean_likeness(targets, within) > _SAME and not _sets_target(column, targets)


def _sets_target(column: Column, targets: list[Column]) -> bool:
    """Whether the target rises or falls with the column, from one of its values to another."""
    values, rows = np.unique(column.values, return_index=True)
    rows, places = rows[~np.isnan(values)], np.arange(column.distinct)
    for target in targets:
        for series in resemblance.as_numbers(target, rows).T:
            if np.ptp(series) and abs(np.corrcoef(places, series)[0, 1]) > 3.5 / len(rows) ** 0.5:
                return True
    return False

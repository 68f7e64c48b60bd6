"""Where a model errs, and which columns it leans on, from rows that it did not train on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from layersweep_engine.arrays import Doubles, Indices
from layersweep_engine.conclusion.findings import Importance, Residuals, Roc
from layersweep_engine.conclusion.scores import Scored, cross_validated, score_model
from layersweep_engine.control import Control
from layersweep_engine.data.outcome import Outcome
from layersweep_engine.data.schema import Schema
from layersweep_engine.networks.ensemble import Ensemble
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials import metrics

_PLOTTED_ROWS = 1000
_PLOTTED_SERIES = 12
_ROC_POINTS = 100
_SHUFFLED_ROWS = 1000
_SHUFFLED_COLUMNS = 200
_SHUFFLED_CELLS_AT_ONCE = 2_000_000


def diagnose(
    problem: Problem,
    folds: Sequence[tuple[Ensemble, Indices]],
    test: Scored | None,
    constant_loss: float,
    control: Control,
) -> dict[str, Any]:
    """Those fields of the findings, from each fold's model and its scoring rows."""
    schema, features = problem.dataset.schema, problem.dataset.features
    rows = np.concatenate([scoring for _, scoring in folds])
    fold_of = np.repeat(np.arange(len(folds)), [len(scoring) for _, scoring in folds])
    predicted = [model.predict(features[scoring], control.threads()) for model, scoring in folds]
    validation = cross_validated(problem, rows, fold_of, np.concatenate(predicted))
    outcome, weights = validation[0], problem.row_weights[rows]
    fields = score_model(problem, validation, test)
    fields["importance"] = _importance(problem, folds, constant_loss, control)
    if not problem.classifies:
        return fields | {"residuals": _residuals(schema, outcome)}
    curves = _roc_curves(schema, outcome, weights)
    return fields | {"classes": schema.classes, "confusion": _confusion(outcome), "roc": curves}


def _confusion(outcome: Outcome) -> list[list[int]]:
    classes = outcome.predicted.shape[1]
    cells = np.bincount(outcome.labels * classes + outcome.chosen, minlength=classes**2)
    return list(cells.reshape(classes, classes).tolist())


def _roc_curves(schema: Schema, outcome: Outcome, weights: Doubles) -> list[Roc]:
    """Of the second of two classes, or of the commonest of more."""
    totals = np.bincount(outcome.labels, weights, len(schema.classes))
    commonest = sorted(np.argsort(-totals, kind="stable")[:_PLOTTED_SERIES])
    curves = []
    for label in [1] if len(totals) == 2 else commonest:
        if not 0 < totals[label] < totals.sum():
            continue
        false_rate, true_rate = metrics.roc(outcome, weights[None], label)
        travelled = (false_rate + true_rate)[0]
        kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _ROC_POINTS)))
        curves.append(
            Roc(
                label=schema.classes[label],
                auc=metrics.area(false_rate, true_rate)[0],
                false_positive_rate=false_rate[0, kept].round(4).tolist(),
                true_positive_rate=true_rate[0, kept].round(4).tolist(),
            )
        )
    return curves


def _residuals(schema: Schema, outcome: Outcome) -> list[Residuals]:
    every = -(-len(outcome.targets) // _PLOTTED_ROWS)
    series = zip(
        schema.targets, outcome.targets[::every].T, outcome.predicted[::every].T, strict=True
    )
    return [
        Residuals(target=target, actual=actual.tolist(), predicted=predicted.tolist())
        for target, actual, predicted in list(series)[:_PLOTTED_SERIES]
    ]


def _importance(
    problem: Problem, folds: Sequence[tuple[Ensemble, Indices]], unit: float, control: Control
) -> list[Importance]:
    """The rise in loss, over `unit`, when a column is shuffled among a fold's scoring rows."""
    columns = _columns_to_shuffle(problem, folds[0][0])
    rises, total_weight = np.zeros(len(columns)), 0.0
    random = problem.random("importance")
    for model, scoring in folds:
        rows = scoring[: max(20, _SHUFFLED_ROWS // len(folds))]
        table, weights = problem.dataset.features[rows], problem.row_weights[rows]
        shuffled = table[random.permutation(len(rows))]
        # The first copy is left as it is.
        changes = [[], *columns.values()]
        at_once, losses = max(1, _SHUFFLED_CELLS_AT_ONCE // table.size), []
        for start in range(0, len(changes), at_once):
            control.checkpoint(1.0)
            copies = np.tile(table, (len(changes[start : start + at_once]), 1, 1))
            for copy, features in zip(copies, changes[start:], strict=False):
                copy[:, features] = shuffled[:, features]
            predicted = model.predict(copies.reshape(-1, table.shape[1]), control.threads())
            errors = problem.residuals(rows, predicted.reshape(len(copies), len(rows), -1))
            losses += np.einsum("crk,crk,r->c", errors, errors, weights).tolist()
        rises += np.array(losses[1:]) - losses[0]
        total_weight += weights.sum()
    shares = zip(columns, rises / (total_weight * unit or 1), strict=True)
    return [Importance(column=c, value=v) for c, v in sorted(shares, key=lambda pair: -pair[1])]


def _columns_to_shuffle(problem: Problem, model: Ensemble) -> dict[str, list[int]]:
    """Each column's features. Of a very wide table, the columns with the largest weights."""
    columns = defaultdict(list)
    for index, feature in enumerate(problem.dataset.schema.features):
        columns[feature.column].append(index)
    if len(columns) <= _SHUFFLED_COLUMNS:
        return columns
    network = model.networks[0].network
    squares = (network.weights[0] ** 2).sum(axis=1)
    strength = np.bincount(network.input_rules["column"], squares, network.columns)
    strongest = sorted(columns, key=lambda column: -strength[columns[column]].sum())
    return {column: columns[column] for column in strongest[:_SHUFFLED_COLUMNS]}

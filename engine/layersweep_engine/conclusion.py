"""From a sweep's results to its answer: the picks, their models, and how far to trust them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from layersweep_engine import assembly, blending, diagnostics
from layersweep_engine.architecture import format_architecture
from layersweep_engine.arrays import Doubles
from layersweep_engine.baselines import constant_baseline, linear_baseline
from layersweep_engine.control import Control
from layersweep_engine.dataset import Dataset
from layersweep_engine.findings import Baselines, Findings, Member
from layersweep_engine.fitting import decode, kept_rows
from layersweep_engine.metrics import Outcome
from layersweep_engine.model import Model, Voter
from layersweep_engine.problem import Problem
from layersweep_engine.records import FitResult, Trial
from layersweep_engine.remarks import remark_on_result
from layersweep_engine.selection import Finisher, find_simplest, full_fits, rank

Load = Callable[[Sequence[int]], Sequence[FitResult]]
"""Gives these trials' results with their byte strings."""

_MOST_RIVALS = 300
_MOST_PREDICTIONS = 8_000_000
_MOST_FOLDS = 25
"""With many folds or repeats, the model holds the networks of only the first."""


@dataclass(frozen=True, slots=True)
class Conclusion:
    findings: Findings
    models: dict[str, Model]


def conclude(
    problem: Problem,
    trials: Sequence[Trial],
    results: Sequence[FitResult],
    load: Load,
    control: Control,
    test: Dataset | None = None,
) -> Conclusion:
    schema, ranking = problem.dataset.schema, rank(problem.spec, trials, results)
    rivals = _with_bytes(problem, ranking[: _rival_count(problem)], load)
    rows = assembly.rows_of_kept_outputs(problem, rivals[0].results)
    chosen = blending.blend(problem, rows, np.array([_predictions(problem, r) for r in rivals]))
    members = [(rivals[index], share) for index, share in chosen.shares.items()]

    # A fold's model is its network of each member. It has seen none of the fold's scoring rows.
    voters = [
        [v.with_share(share) for v in assembly.fold_voters(problem, m.trial, m.results, control)]
        for m, share in members
    ]
    scoring = [problem.split(*result.fit[1:]).scoring for result in rivals[0].results]
    models = [Model(schema, fold_voters) for fold_voters in zip(*voters, strict=True)]
    folds = list(zip(models, scoring, strict=True))[: problem.spec.folds]
    rows = np.concatenate(scoring[: len(folds)])
    predicted = [
        model.predict(problem.dataset.features[own], control.threads()) for model, own in folds
    ]
    outcome, weights = problem.outcome(rows, np.concatenate(predicted)), problem.row_weights[rows]
    metrics = diagnostics.score_all(schema, outcome, weights)

    best, contents = _best_model(problem, members, voters, control)
    simplest = find_simplest(problem.spec, ranking).trial
    constant, constant_loss = constant_baseline(problem)
    score = metrics.get(problem.spec.metric or "", ranking[0].standing.score or 0.0)
    findings = Findings(
        best=ranking[0].trial.number,
        simplest=simplest.number,
        members=contents,
        estimate=blending.estimate(problem, score, chosen),
        baselines=Baselines(constant=constant, linear=linear_baseline(problem, ranking, control)),
        metrics=metrics,
        importance=diagnostics.importance(problem, folds, constant_loss, control),
        classes=list(schema.classes),
        confusion=diagnostics.confusion(outcome) if problem.classifies else [],
        roc=diagnostics.roc_curves(schema, outcome, weights) if problem.classifies else [],
        residuals=[] if problem.classifies else diagnostics.residuals(schema, outcome),
        test=None if test is None else _score_test(best, test, control),
    )
    notes = remark_on_result(problem, trials, ranking[0].trial, simplest, findings)
    single = assembly.train_model(problem, simplest, control, load([simplest.number]))
    return Conclusion(
        findings.model_copy(update={"notes": notes}), {"best": best, "simplest": single}
    )


def _folds_used(problem: Problem) -> int:
    return max(problem.spec.folds, min(_MOST_FOLDS, problem.spec.folds * problem.spec.repeats))


def _rival_count(problem: Problem) -> int:
    rows = min(kept_rows(problem), problem.dataset.rows // problem.spec.folds + 1)
    values = rows * _folds_used(problem) * max(problem.outputs, 2)
    return max(2, min(_MOST_RIVALS, _MOST_PREDICTIONS // values))


def _with_bytes(problem: Problem, finishers: Sequence[Finisher], load: Load) -> list[Finisher]:
    loaded = defaultdict(list)
    for result in load([finisher.trial.number for finisher in finishers]):
        loaded[result.fit.trial].append(result)
    used = _folds_used(problem)
    return [replace(f, results=full_fits(loaded[f.trial.number])[:used]) for f in finishers]


def _predictions(problem: Problem, finisher: Finisher) -> Doubles:
    raw = ((problem.split(*r.fit[1:]), assembly.kept_outputs(problem, r)) for r in finisher.results)
    return np.concatenate([decode(problem, finisher.trial, *each) for each in raw])


def _best_model(
    problem: Problem,
    members: list[tuple[Finisher, float]],
    voters: list[list[Voter]],
    control: Control,
) -> tuple[Model, list[Member]]:
    origin = "one from each fold"
    if problem.dataset.order is not None:
        # Folds forward in time never train on the latest rows, which matter most.
        origin = "trained on all rows"
        voters = [
            [
                assembly.train_voter(problem, m.trial, m.results, copy, control).with_share(share)
                for copy in range(3)
            ]
            for m, share in members
        ]
    count = min(len(voters[0]), _MOST_FOLDS)
    contents = [
        Member(
            trial=member.trial.number,
            architecture=format_architecture(member.trial.architecture),
            networks=count,
            share=share,
        )
        for member, share in members
    ]
    parts = [f"{m.architecture} (trial {m.trial}, {m.share:.0%})" for m in contents]
    description = (
        f"a blend of {', '.join(parts)}; {count} networks of each, {origin}"
        if len(parts) > 1
        else f"the average of {count} {contents[0].architecture} networks, {origin}"
    )
    kept = [voter.with_share(1 / count) for own in voters for voter in own[:count]]
    return Model(problem.dataset.schema, kept, description, problem.class_weights), contents


def _score_test(model: Model, test: Dataset, control: Control) -> dict[str, float]:
    predicted = model.predict(test.features, control.threads())
    outcome = Outcome(test.targets, predicted, model.class_weights)
    weights = np.ones(test.rows) if test.weights is None else test.weights
    return diagnostics.score_all(model.schema, outcome, weights)

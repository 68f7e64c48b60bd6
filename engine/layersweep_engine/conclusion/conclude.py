"""From a sweep's results to its answer: the picks, their models, and how far to trust them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from layersweep_engine.arrays import Indices
from layersweep_engine.conclusion import blending, bootstrap, diagnostics, models, selection
from layersweep_engine.conclusion.baselines import constant_baseline, linear_baseline
from layersweep_engine.conclusion.findings import Baselines, Findings, Member
from layersweep_engine.conclusion.notes import CUT_SHORT, notes_on_result
from layersweep_engine.conclusion.ranking import RankedTrial, find_simplest, full_fits, rank
from layersweep_engine.control import Control, in_background
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.outcome import Outcome
from layersweep_engine.networks.architecture import format_architecture
from layersweep_engine.networks.ensemble import Ensemble, ScaledNetwork
from layersweep_engine.solvers.descent import NO_ROWS
from layersweep_engine.sweep.fitting import kept_rows
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import FitResult, Trial

Load = Callable[[Sequence[int]], Sequence[FitResult]]
"""Gives these trials' results with their byte strings."""

_RIVAL_ERRORS = 4
_RIVAL_LOSS = 1.6
_MOST_RIVALS = 300
_MOST_PREDICTIONS = 8_000_000
_MOST_FOLDS = 25
"""With many folds or repeats, the model holds the networks of only the first."""
_COPIES = 3


@dataclass(frozen=True, slots=True)
class Conclusion:
    findings: Findings
    models: dict[str, Ensemble]


def conclude(
    problem: Problem,
    trials: Sequence[Trial],
    results: Sequence[FitResult],
    load: Load,
    control: Control,
    test: Dataset | None = None,
    cut_short: bool = False,
) -> Conclusion:
    ranking = rank(problem.spec, trials, results)
    simplest = find_simplest(problem.spec, ranking).trial
    own_results = load([simplest.number])

    def train_others(spare: Control) -> tuple[Ensemble, float | None]:
        single = models.train_model(problem, simplest, spare, own_results)
        return single, linear_baseline(problem, ranking, spare)

    with in_background(control, train_others) as others:
        rivals = _with_bytes(problem, _rivals(problem, ranking), load)
        members, blended = _blend(problem, rivals, _screened(problem, ranking, results))
        networks = [_fold_networks(problem, member, share, control) for member, share in members]
        constant, constant_loss = constant_baseline(problem)
        folds = _fold_models(problem, rivals[0], networks)
        diagnosis = diagnostics.diagnose(problem, folds, constant_loss, control)
        best, contents = _best_model(problem, members, networks, control)
        single, linear = others()

    score = diagnosis["metrics"].get(problem.spec.metric, ranking[0].standing.score)
    findings = Findings(
        best=ranking[0].trial.number,
        simplest=simplest.number,
        members=contents,
        estimate=bootstrap.estimate(problem, score, blended, constant),
        baselines=Baselines(constant=constant, linear=linear),
        test=None if test is None else _score_test(best, test, control),
        **diagnosis,
    )
    notes = notes_on_result(problem, trials, ranking[0].trial, simplest, findings)
    return Conclusion(
        findings.model_copy(update={"notes": [CUT_SHORT] * cut_short + notes}),
        {"best": best, "simplest": single},
    )


def _blend(
    problem: Problem, rivals: Sequence[RankedTrial], screened: Indices
) -> tuple[list[tuple[RankedTrial, float]], bootstrap.BlendScore]:
    """The members of the best model with their shares, and how that blend scores."""
    rows = models.rows_of_kept_outputs(problem, rivals[0].results)
    predictions = np.array([models.out_of_fold(problem, r.trial, r.results) for r in rivals])
    out_of_fold = selection.OutOfFold(rows, predictions, problem.residuals(rows, predictions))
    weightings = bootstrap.resample(problem, rows, screened)
    contenders = selection.select_contenders(problem, out_of_fold, weightings.choosing)
    blends = blending.blend(out_of_fold.residuals, contenders, weightings.choosing)
    chosen = len(rivals) > 1 or len(screened) > 0
    score = bootstrap.score_blends(problem, out_of_fold, blends, weightings.scoring, chosen)
    return [(rivals[index], share) for index, share in blends[0].members.items()], score


def _folds_used(problem: Problem) -> int:
    return max(problem.spec.folds, min(_MOST_FOLDS, problem.spec.folds * problem.spec.repeats))


def _rivals(problem: Problem, ranking: Sequence[RankedTrial]) -> list[RankedTrial]:
    """The trials that might have won on other rows, or may earn a place in the blend."""
    best = ranking[0].standing
    least_merit = (best.merit or 0.0) - _RIVAL_ERRORS * (best.error or 0.0)
    close = [
        ranked
        for ranked in ranking
        if (ranked.standing.merit or 0.0) >= least_merit
        or (ranked.standing.loss or 0.0) <= _RIVAL_LOSS * (best.loss or 0.0)
    ]
    rows = min(kept_rows(problem), problem.dataset.rows // problem.spec.folds + 1)
    values = rows * _folds_used(problem) * max(problem.outputs, 2)
    return close[: max(2, min(_MOST_RIVALS, _MOST_PREDICTIONS // values))]


def _screened(
    problem: Problem, ranking: Sequence[RankedTrial], results: Sequence[FitResult]
) -> Indices:
    """The rows on which most of the stopped trials were judged."""
    finished = {ranked.trial.number for ranked in ranking}
    stopped = (r.fit for r in results if r.state == "done" and r.fit.trial not in finished)
    splits = Counter(fit[1:] for fit in stopped).most_common(1)
    return problem.split(*splits[0][0]).scoring if splits else NO_ROWS


def _with_bytes(problem: Problem, finished: Sequence[RankedTrial], load: Load) -> list[RankedTrial]:
    loaded = defaultdict(list)
    for result in load([ranked.trial.number for ranked in finished]):
        loaded[result.fit.trial].append(result)
    used = _folds_used(problem)
    return [replace(f, results=full_fits(loaded[f.trial.number])[:used]) for f in finished]


def _fold_networks(
    problem: Problem, member: RankedTrial, share: float, control: Control
) -> list[ScaledNetwork]:
    networks = models.fold_networks(problem, member.trial, member.results, control)
    return [scaled.with_share(share) for scaled in networks]


def _all_rows_networks(
    problem: Problem, member: RankedTrial, share: float, control: Control
) -> list[ScaledNetwork]:
    train = partial(models.train_on_all_rows, problem, member.trial, member.results)
    return [train(copy, control).with_share(share) for copy in range(_COPIES)]


def _fold_models(
    problem: Problem, best: RankedTrial, networks: list[list[ScaledNetwork]]
) -> list[tuple[Ensemble, Indices]]:
    """For each fold, its network of every member, and the rows that none of them has seen."""
    return [
        (Ensemble(problem.dataset.schema, own), problem.split(*result.fit[1:]).scoring)
        for result, *own in zip(best.results[: problem.spec.folds], *networks, strict=False)
    ]


def _best_model(
    problem: Problem,
    members: list[tuple[RankedTrial, float]],
    networks: list[list[ScaledNetwork]],
    control: Control,
) -> tuple[Ensemble, list[Member]]:
    origin = "one from each fold"
    if problem.dataset.order is not None:
        # Folds forward in time never train on the latest rows, which matter most.
        origin = "trained on all rows"
        networks = [
            _all_rows_networks(problem, member, share, control) for member, share in members
        ]
    count = min(len(networks[0]), _MOST_FOLDS)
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
        else f"the average of {count} networks ({contents[0].architecture}), {origin}"
    )
    kept = [scaled.with_share(1 / count) for own in networks for scaled in own[:count]]
    return Ensemble(problem.dataset.schema, kept, description, problem.class_weights), contents


def _score_test(model: Ensemble, test: Dataset, control: Control) -> dict[str, float]:
    predicted = model.predict(test.features, control.threads())
    outcome = Outcome(test.targets, predicted, model.class_weights)
    weights = np.ones(test.rows) if test.weights is None else test.weights
    return diagnostics.score_all(model.schema, outcome, weights)

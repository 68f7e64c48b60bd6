"""From a sweep's results to its answer: the picks, their models, and how far to trust them."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from layersweep_engine.arrays import Indices
from layersweep_engine.conclusion import (
    blending,
    bootstrap,
    diagnostics,
    out_of_fold,
    scores,
    selection,
    size,
)
from layersweep_engine.conclusion.baselines import constant_baseline, linear_baseline
from layersweep_engine.conclusion.findings import (
    Baselines,
    Estimate,
    Findings,
    Member,
    Scope,
    SimplestModel,
)
from layersweep_engine.conclusion.models import Models
from layersweep_engine.conclusion.notes import CUT_SHORT, notes_on_result
from layersweep_engine.conclusion.ranking import RankedTrial, full_fits, rank
from layersweep_engine.conclusion.surprises import note_on_test
from layersweep_engine.control import Control, in_background
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.networks.architecture import format_architecture
from layersweep_engine.networks.ensemble import Ensemble, ScaledNetwork
from layersweep_engine.solvers.descent import NO_ROWS
from layersweep_engine.sweep.fitting import kept_rows
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import FitResult, Trial

_RIVAL_ERRORS = 4
_RIVAL_LOSS = 1.6
_MOST_RIVALS = 300
_MOST_SIZES = 16
_MOST_PREDICTIONS = 8_000_000
_MOST_FOLDS = 25
"""With many folds or repeats, the model holds the networks of only the first."""
_COPIES = 3


@dataclass(frozen=True, slots=True)
class Conclusion:
    findings: Findings
    models: dict[str, Ensemble]


def conclude(
    models: Models,
    trials: Sequence[Trial],
    results: Sequence[FitResult],
    control: Control,
    test: Dataset | None = None,
    cut_short: bool = False,
) -> Conclusion:
    problem = models.problem
    ranking = rank(problem, trials, results)
    sizes = size.find_sizes(ranking)
    simplest, size_answer = size.answer_size(problem, sizes, ranking[0].trial)

    def train_others(spare: Control) -> tuple[Ensemble, float | None]:
        return models.train_model(simplest.trial, spare), linear_baseline(models, ranking, spare)

    def score_test(model: Ensemble) -> scores.Scored | None:
        return scores.tested(model, test, control.threads()) if test else None

    with in_background(control, train_others) as others:
        rivals = _with_bytes(models, _rivals(problem, ranking))
        members, blended = _blend(problem, rivals, _screened(problem, ranking, results))
        networks = [_fold_networks(models, member, share, control) for member, share in members]
        constant, constant_loss = constant_baseline(problem)
        best, contents = _best_model(models, members, networks, control)
        folds, tested = _fold_models(problem, rivals[0], networks), score_test(best)
        diagnosis = diagnostics.diagnose(problem, folds, tested, constant_loss, control)
        score = diagnosis["metrics"].get(problem.spec.metric, ranking[0].standing.score)
        estimate = bootstrap.estimate(problem, score, blended, constant)
        sizes = _with_bytes(models, _nearest_sizes(problem, sizes, simplest))
        simplest = next(each for each in sizes if each.trial == simplest.trial)
        single, linear = others()

    findings = Findings(
        best=ranking[0].trial.number,
        simplest=simplest.trial.number,
        members=contents,
        estimate=estimate,
        baselines=Baselines(constant=constant, linear=linear),
        scope=_scope(problem.dataset),
        size=size_answer,
        simplest_model=_describe_simplest(
            problem, sizes, simplest, single, score_test(single), constant, estimate
        ),
        **diagnosis,
    )
    notes = [CUT_SHORT] * cut_short
    notes += notes_on_result(problem, [rivals[0], simplest], size_answer, findings)
    if test and tested:
        notes += note_on_test(problem, estimate, test, tested)
    findings = findings.model_copy(update={"notes": notes})
    return Conclusion(findings, {"best": best, "simplest": single})


def _scope(dataset: Dataset) -> Scope:
    # A dataset of an earlier version has groups, but not their column's name.
    subjects = dataset.schema.group or (
        dataset.groups is not None and not dataset.schema.repeated_rows
    )
    if dataset.order is None:
        return "new subjects" if subjects else "new rows"
    return "new subjects at later times" if subjects else "later times"


def _blend(
    problem: Problem, rivals: Sequence[RankedTrial], screened: Indices
) -> tuple[list[tuple[RankedTrial, float]], bootstrap.BlendScore]:
    """The members of the best model with their shares, and how that blend scores."""
    predicted = out_of_fold.gather(problem, rivals)
    weightings = bootstrap.resample(problem, predicted, screened)
    contenders = selection.select_contenders(problem, predicted, weightings.choosing)
    blends = blending.blend(predicted.residuals, contenders, weightings.choosing)
    chosen = len(rivals) > 1 or len(screened) > 0
    score = bootstrap.score_blends(problem, predicted, blends, weightings.scoring, chosen)
    return [(rivals[index], share) for index, share in blends[0].members.items()], score


def _describe_simplest(
    problem: Problem,
    sizes: list[RankedTrial],
    simplest: RankedTrial,
    model: Ensemble,
    tested: scores.Scored | None,
    constant: float,
    best: Estimate,
) -> SimplestModel:
    """Its estimate is made as the best model's is: the size is chosen anew on each resample."""
    predicted = out_of_fold.gather(problem, sizes)
    weightings = bootstrap.resample(problem, predicted, NO_ROWS)
    merits, losses = selection.judge(problem, predicted, weightings.choosing[1:])
    places = [sizes.index(simplest), *map(partial(size.choose, problem), merits.T, losses.T)]
    blends = [blending.Blend(np.array([place]), np.ones(1)) for place in places]
    blended = bootstrap.score_blends(problem, predicted, blends, weightings.scoring, len(sizes) > 1)
    calibrated = out_of_fold.calibrated_predictions(problem, simplest)
    validation = scores.cross_validated(problem, predicted.rows, predicted.folds, calibrated)
    scored = scores.score_model(problem, validation, tested)
    score = scored["metrics"].get(problem.spec.metric, simplest.standing.score)
    estimate, network = (
        bootstrap.estimate(problem, score, blended, constant),
        model.networks[0].network,
    )
    return SimplestModel(
        estimate=estimate,
        gap=problem.metric.sign * (best.value - estimate.value),
        inputs=network.sizes[0],
        multiply_adds=network.multiply_adds,
        bytes=network.flatten().nbytes,
        **scored,
    )


def _nearest_sizes(
    problem: Problem, sizes: list[RankedTrial], simplest: RankedTrial
) -> list[RankedTrial]:
    """Those that might have been chosen on other rows, in their order."""

    def distance(place: int) -> tuple[bool, float]:
        trial = sizes[place].trial
        return trial != simplest.trial, abs(math.log(trial.parameters / simplest.trial.parameters))

    nearest = sorted(range(len(sizes)), key=distance)[: min(_MOST_SIZES, _most_loaded(problem))]
    return [sizes[place] for place in sorted(nearest)]


def _folds_used(problem: Problem) -> int:
    return max(
        problem.spec.folds, min(_MOST_FOLDS, problem.spec.folds * problem.validation.repeats)
    )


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
    return close[: min(_MOST_RIVALS, _most_loaded(problem))]


def _most_loaded(problem: Problem) -> int:
    """The trials whose predictions fit in memory together."""
    rows = min(kept_rows(problem), problem.dataset.rows // problem.spec.folds + 1)
    values = rows * _folds_used(problem) * max(problem.outputs, 2)
    return max(2, _MOST_PREDICTIONS // values)


def _screened(
    problem: Problem, ranking: Sequence[RankedTrial], results: Sequence[FitResult]
) -> Indices:
    """The rows on which most of the stopped trials were judged."""
    finished = {ranked.trial.number for ranked in ranking}
    stopped = (r.fit for r in results if r.state == "done" and r.fit.trial not in finished)
    splits = Counter(fit[1:] for fit in stopped).most_common(1)
    return problem.split(*splits[0][0]).scoring if splits else NO_ROWS


def _with_bytes(models: Models, finished: Sequence[RankedTrial]) -> list[RankedTrial]:
    loaded = defaultdict(list)
    for result in models.load([ranked.trial.number for ranked in finished]):
        loaded[result.fit.trial].append(result)
    used = _folds_used(models.problem)
    return [replace(f, results=full_fits(loaded[f.trial.number])[:used]) for f in finished]


def _fold_networks(
    models: Models, member: RankedTrial, share: float, control: Control
) -> list[ScaledNetwork]:
    networks = models.fold_networks(member.trial, member.results, control)
    return [scaled.with_share(share) for scaled in networks]


def _all_rows_networks(
    models: Models, member: RankedTrial, share: float, control: Control
) -> list[ScaledNetwork]:
    train = partial(models.train_on_all_rows, member.trial, member.results)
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
    models: Models,
    members: list[tuple[RankedTrial, float]],
    networks: list[list[ScaledNetwork]],
    control: Control,
) -> tuple[Ensemble, list[Member]]:
    problem, origin = models.problem, "one from each fold"
    if problem.dataset.order is not None:
        # Folds forward in time never train on the latest rows, which matter most.
        origin = "trained on all rows"
        networks = [_all_rows_networks(models, member, share, control) for member, share in members]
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

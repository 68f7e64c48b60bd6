"""Rank the trials that finished, which gives `best`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from layersweep_engine.errors import InputError
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import FitResult, Trial
from layersweep_engine.trials.standings import Standing, summarise


@dataclass(frozen=True, slots=True)
class RankedTrial:
    trial: Trial
    standing: Standing
    results: list[FitResult]
    """Its fits on all of each fold's rows, by repeat and then fold."""


def rank(
    problem: Problem, trials: Sequence[Trial], results: Sequence[FitResult]
) -> list[RankedTrial]:
    """Best first."""
    by_trial = defaultdict(list)
    for result in results:
        by_trial[result.fit.trial].append(result)
    finished, validation = [], problem.validation
    for trial in trials:
        standing = summarise(validation, by_trial[trial.number])
        if standing.state == "done" and standing.merit is not None:
            finished.append(RankedTrial(trial, standing, full_fits(by_trial[trial.number])))
    if not finished:
        reasons = sorted(result.reason for result in results if result.reason)
        undefined = f"{problem.spec.metric} is undefined on every fold."
        fallback = f"{undefined} Use fewer --folds or another --metric."
        raise InputError(f"No trial finished. {reasons[0] if reasons else fallback}")
    return sorted(
        finished, key=lambda f: (-(f.standing.merit or 0.0), f.standing.loss, f.trial.number)
    )


def full_fits(results: Sequence[FitResult]) -> list[FitResult]:
    full = (result for result in results if not result.fit.sample and result.state == "done")
    return sorted(full, key=lambda result: (result.fit.repeat, result.fit.fold))

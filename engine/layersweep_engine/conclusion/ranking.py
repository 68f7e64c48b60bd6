"""Rank the trials that finished, which gives `best`, and find `simplest` among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from layersweep_engine.errors import InputError
from layersweep_engine.spec import Spec
from layersweep_engine.trials.records import FitResult, Trial
from layersweep_engine.trials.standings import Standing, standard_error, summarise


@dataclass(frozen=True, slots=True)
class RankedTrial:
    trial: Trial
    standing: Standing
    results: list[FitResult]
    """Its fits on all of each fold's rows, by repeat and then fold."""


def rank(spec: Spec, trials: Sequence[Trial], results: Sequence[FitResult]) -> list[RankedTrial]:
    """Best first."""
    by_trial = defaultdict(list)
    for result in results:
        by_trial[result.fit.trial].append(result)
    finished, validation = [], spec.validation
    for trial in trials:
        standing = summarise(validation, by_trial[trial.number])
        if standing.state == "done" and standing.merit is not None:
            finished.append(RankedTrial(trial, standing, full_fits(by_trial[trial.number])))
    if not finished:
        reasons = sorted(result.reason for result in results if result.reason)
        fallback = (
            f"{spec.metric} is undefined on every fold. Use fewer --folds or another --metric."
        )
        raise InputError(f"No trial finished. {reasons[0] if reasons else fallback}")
    return sorted(
        finished, key=lambda f: (-(f.standing.merit or 0.0), f.standing.loss, f.trial.number)
    )


def full_fits(results: Sequence[FitResult]) -> list[FitResult]:
    full = (result for result in results if not result.fit.sample and result.state == "done")
    return sorted(full, key=lambda result: (result.fit.repeat, result.fit.fold))


def find_simplest(spec: Spec, ranking: Sequence[RankedTrial]) -> RankedTrial:
    """The fewest parameters within one standard error of the best, compared fold by fold."""
    best = ranking[0]

    def is_close(other: RankedTrial) -> bool:
        pairs = [(a.score, b.score) for a, b in zip(best.results, other.results, strict=True)]
        gaps = [a - b for a, b in pairs if a is not None and b is not None]
        # One disastrous fold widens the paired error enough to excuse itself, hence the cap.
        margin = min(standard_error(gaps, spec.folds) or 0.0, best.standing.error or 0.0)
        return (best.standing.merit or 0.0) - (other.standing.merit or 0.0) <= margin

    return next(filter(is_close, sorted(ranking, key=lambda ranked: ranked.trial.parameters)))

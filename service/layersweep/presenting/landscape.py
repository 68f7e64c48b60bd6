"""How depth and width matter: one score for each pair, comparable though some trials stopped."""

from collections.abc import Sequence
from functools import cache
from math import inf
from statistics import fmean

from layersweep.backend import Backend
from layersweep_engine.trials.metrics import METRICS
from layersweep_workers.reports import SweepSummary, TrialQuery, TrialReport

DepthAndWidth = tuple[int, int]
"""Hidden layers, and the width of the widest."""

_YARDSTICKS = 10


def precedence(trial: TrialReport) -> tuple[float, bool, int, float]:
    """Which trial stands for a size: the best ranked, or else the one that came furthest."""
    return trial.rank or inf, trial.score is None, -trial.fits, trial.loss or 0


def leaders_by_size(trials: Sequence[TrialReport]) -> dict[DepthAndWidth, TrialReport]:
    scored = [
        each for each in trials if each.state in ("done", "stopped") and each.score is not None
    ]
    scored.sort(key=precedence)
    return {(each.layers, each.width): each for each in reversed(scored)}


def comparable_scores(
    backend: Backend, sweep: SweepSummary, trials: Sequence[TrialReport]
) -> dict[int, float]:
    """By trial id. A stopped trial's own score says more about its few folds than about it.

    So it gets a finished trial's score, plus its gap to that trial on the fits that they share.
    One that shares none is left out.
    """

    @cache
    def scores_of(trial: int) -> dict[tuple[int, int, int], float]:
        fits = backend.list_fits(sweep.id, trial)
        return {(f.sample, f.repeat, f.fold): f.score for f in fits if f.score is not None}

    metric = METRICS[sweep.metric]
    yardsticks = backend.list_trials(sweep.id, TrialQuery(state="done", limit=_YARDSTICKS)).trials
    comparable = {each.id: each.score for each in trials if each.rank and each.score is not None}
    for trial in (each for each in trials if each.state == "stopped"):
        for yardstick in yardsticks:
            own, other = scores_of(trial.id), scores_of(yardstick.id)
            if (shared := own.keys() & other.keys()) and yardstick.score is not None:
                gap = fmean(own[fit] - other[fit] for fit in shared)
                comparable[trial.id] = min(max(yardstick.score + gap, metric.low), metric.high)
                break
    return comparable

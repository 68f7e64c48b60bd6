"""The size answer: the smallest network that is enough, and the sizes that do about as well."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from layersweep_engine.conclusion.findings import Cell, SizeAnswer
from layersweep_engine.conclusion.ranking import RankedTrial
from layersweep_engine.networks.architecture import Architecture, format_architecture
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import Trial
from layersweep_engine.trials.settings import Settings
from layersweep_engine.trials.sizes import LOWEST
from layersweep_engine.trials.standings import standard_error

_DOUBT = 1.5
"""The standard errors by which a size may miss or pass the mark, and still be in doubt."""
_SEED_DOUBT = 0.02


def find_sizes(ranking: Sequence[RankedTrial]) -> list[RankedTrial]:
    """The trials to compare, one for each architecture, from the fewest parameters up.

    They are those that share the commonest settings, as the size stage's or a grid's do. If there
    are none such, each architecture's trial of lowest loss has to stand for it.
    """
    by_loss = sorted(ranking, key=_loss)
    by_settings: dict[Settings, list[RankedTrial]] = defaultdict(list)
    leaders: dict[Architecture, RankedTrial] = {}
    for ranked in by_loss:
        leaders.setdefault(ranked.trial.architecture, ranked)
        if ranked.trial.architecture:
            by_settings[ranked.trial.settings].append(ranked)
    if by_settings:
        # Of equals, the first holds the lowest loss.
        usual = max(by_settings, key=lambda s: (len(by_settings[s]), bool(s.teachers), s.is_plain))
        alike = {ranked.trial.architecture: ranked for ranked in by_settings[usual]}
        if (usual.is_plain and len(alike) > 1) or leaders.keys() <= {(), *alike}:
            leaders = alike | {each: ranked for each, ranked in leaders.items() if not each}
    return sorted(leaders.values(), key=lambda ranked: (ranked.trial.parameters, _loss(ranked)))


def choose(problem: Problem, merits: Sequence[float], losses: Sequence[float]) -> int:
    """The place of the first size that is enough."""
    wanted, tolerance = _wanted_merit(problem, merits), problem.tolerance
    if wanted is not None:
        return next(place for place, merit in enumerate(merits) if merit >= wanted)
    limit = tolerance.limit(tolerance.level(losses))
    return next(place for place, loss in enumerate(losses) if loss <= limit)


def answer_size(
    problem: Problem, sizes: Sequence[RankedTrial], best: Trial
) -> tuple[RankedTrial, SizeAnswer]:
    merits = [ranked.standing.merit or 0.0 for ranked in sizes]
    losses = list(map(_loss, sizes))
    place, level = choose(problem, merits, losses), problem.tolerance.level(losses)
    # The trial with the top score is enough, whatever its loss.
    place = next((i for i in range(place) if sizes[i].trial == best), place)
    margins = _margins(problem, sizes, _wanted_merit(problem, merits), level)
    low = next(i for i, (margin, doubt) in enumerate(margins) if margin >= -doubt or i == place)
    sure = (i for i, (margin, doubt) in enumerate(margins) if i >= place and margin >= doubt)
    high = next(sure, max(range(place, len(sizes)), key=lambda i: margins[i][0]))

    # The map has one cell for each depth and width, which funnels may share.
    shown = {_place(sizes[i]): i for i in sorted(range(len(sizes)), key=lambda i: -losses[i])}
    shown |= {_place(sizes[i]): i for i in (low, high, place)}
    cells = [
        Cell(
            trial=sizes[i].trial.number,
            architecture=format_architecture(sizes[i].trial.architecture),
            parameters=sizes[i].trial.parameters,
            score=sizes[i].standing.score,
            loss=losses[i],
            training_loss=_training_loss(sizes[i]),
            excess=problem.tolerance.excess(losses[i], level),
            enough=margins[i][0] >= 0 or i == place,
        )
        for i in sorted(shown.values())
    ]
    hidden = {ranked.trial.settings for ranked in sizes if ranked.trial.architecture}
    answer = SizeAnswer(
        cells=cells,
        low=format_architecture(sizes[low].trial.architecture),
        high=format_architecture(sizes[high].trial.architecture),
        low_parameters=sizes[low].trial.parameters,
        high_parameters=sizes[high].trial.parameters,
        tolerance=problem.tolerance.share,
        good_enough=None if _wanted_merit(problem, merits) is None else problem.spec.good_enough,
        same_settings=len(hidden) <= 1,
    )
    return sizes[place], answer


def _wanted_merit(problem: Problem, merits: Sequence[float]) -> float | None:
    """That of --good-enough, if some size reaches it."""
    if problem.spec.good_enough is None:
        return None
    wanted = problem.metric.sign * problem.spec.good_enough
    return wanted if max(merits) >= wanted else None


def _margins(
    problem: Problem, sizes: Sequence[RankedTrial], wanted: float | None, level: float
) -> list[tuple[float, float]]:
    """By how much each size is enough, and by how much other folds might change that."""
    if wanted is not None:
        standings = (ranked.standing for ranked in sizes)
        return [((s.merit or 0.0) - wanted, _DOUBT * (s.error or 0.0)) for s in standings]
    lowest = [_fold_losses(ranked) for ranked in sorted(sizes, key=_loss)[:LOWEST]]
    reference, tolerance = list(map(fmean, zip(*lowest, strict=True))), problem.tolerance

    def log_ratio(loss: float, other: float) -> float:
        """In differences, one bad fold would cast doubt on a size that is worse on every fold."""
        return math.log1p(tolerance.excess(loss, other))

    margins = []
    for ranked in sizes:
        gaps = list(map(log_ratio, _fold_losses(ranked), reference))
        # Other teachers and starts would move a loss too, which the folds do not show.
        doubt = _DOUBT * (standard_error(gaps, problem.validation) or 0.0) + _SEED_DOUBT
        margins.append((log_ratio(tolerance.limit(level), _loss(ranked)), doubt))
    return margins


def _loss(ranked: RankedTrial) -> float:
    return ranked.standing.loss or 0.0


def _fold_losses(ranked: RankedTrial) -> list[float]:
    return [result.loss or 0.0 for result in ranked.results]


def _training_loss(ranked: RankedTrial) -> float | None:
    """None for the fits of earlier versions."""
    losses = [each.training_loss for each in ranked.results if each.training_loss is not None]
    return fmean(losses) if losses else None


def _place(ranked: RankedTrial) -> tuple[int, int]:
    architecture = ranked.trial.architecture
    return len(architecture), max(architecture, default=0)

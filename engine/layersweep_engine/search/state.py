"""What a search knows: the space, and the results so far by candidate."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from layersweep_engine.search.space import Candidate, Space
from layersweep_engine.trials.recipes import settings_on_sample
from layersweep_engine.trials.records import FitResult, Trial
from layersweep_engine.trials.standings import Standing, summarise

SplitKey = tuple[int, int, int]
"""A fit without its trial: fold, repeat and sample."""

# Rough speeds of one core. Only the size of packs and the first guess at time depend on them.
_MULTIPLY_ADDS_A_SECOND = 50e9
_SECONDS_A_UNIT = 0.6e-9
_SECONDS_A_FIT = 3e-4
_SECONDS_AN_ITERATION = 2e-4


@dataclass(frozen=True, slots=True)
class Stage:
    """A search asks for these fits, the most wanted candidates first, and waits for them."""

    candidates: Sequence[Candidate]
    splits: Sequence[SplitKey]
    later_cost: float = 0.0


Search = Iterator[Stage]
"""Replayed from its start at every round, so a stage may look only at the stages before it."""


class SearchState:
    def __init__(self, space: Space, trials: Sequence[Trial], results: Sequence[FitResult]) -> None:
        self.space, self.problem, self.spec = space, space.problem, space.problem.spec
        ordered = sorted(trials, key=lambda trial: trial.number)
        self.trials = {Candidate(trial.architecture, trial.settings): trial for trial in ordered}
        self._results: dict[int, dict[SplitKey, FitResult]] = defaultdict(dict)
        for result in results:
            self._results[result.fit.trial][result.fit[1:]] = result
        self.all_splits = [
            (fold, repeat, 0)
            for repeat in range(self.spec.repeats)
            # Forward in time the last fold has the most rows, so it is the one to judge by first.
            for fold in range(self.spec.folds)[:: 1 if self.problem.dataset.order is None else -1]
        ]

    def results(self, candidate: Candidate) -> dict[SplitKey, FitResult]:
        trial = self.trials.get(candidate)
        return self._results[trial.number] if trial else {}

    def missing(self, candidate: Candidate, splits: Sequence[SplitKey]) -> list[SplitKey]:
        """A trial that has diverged or failed gets no more fits."""
        results = self.results(candidate)
        if any(result.state != "done" for result in results.values()):
            return []
        return [split for split in splits if split not in results]

    def standing(self, candidate: Candidate, splits: Sequence[SplitKey] | None = None) -> Standing:
        results = self.results(candidate)
        wanted = results if splits is None else splits
        return summarise(self.spec, [results[split] for split in wanted if split in results])

    def losses(self, candidate: Candidate, splits: Sequence[SplitKey]) -> list[float]:
        """Infinite where the candidate has no result."""
        results = self.results(candidate)
        losses = [results[split].loss if split in results else None for split in splits]
        return [math.inf if loss is None else loss for loss in losses]

    def cost(self, candidate: Candidate, splits: Sequence[SplitKey]) -> float:
        """Rough seconds on one core."""
        sizes = self.problem.sizes(self.problem.whole, *candidate)
        parameters, total = self.space.parameters(candidate), 0.0
        for *_, sample in splits:
            rows, settings = sample or self.problem.training_rows, candidate.settings
            if sample:
                settings = settings_on_sample(settings, sample / self.problem.training_rows)
            batch = min(settings.batch_size or rows, rows)
            row_work = 3 * parameters / _MULTIPLY_ADDS_A_SECOND + sum(sizes) * _SECONDS_A_UNIT
            # A batch fills at least one vector, and its update costs as much as a few more rows.
            epoch = rows / batch * (max(batch, 16) + 6) * row_work
            if settings.solver == "lbfgs":
                epoch = rows * row_work + _SECONDS_AN_ITERATION
            total += _SECONDS_A_FIT + settings.epochs * epoch
        return total

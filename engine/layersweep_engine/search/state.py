"""What a search knows: its space, and the results so far by candidate."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from layersweep_engine.search.space import Candidate, Space
from layersweep_engine.solvers.catalogue import SOLVERS, Workload
from layersweep_engine.trials.recipes import settings_on_sample
from layersweep_engine.trials.records import FitResult, Trial
from layersweep_engine.trials.seeds import derive_seed
from layersweep_engine.trials.sizes import Tolerance
from layersweep_engine.trials.standings import Standing, Validation, summarise

SplitKey = tuple[int, int, int]
"""A fit without its trial: fold, repeat and sample."""

# Rough speeds of one core. Only the size of packs and the first guess at time depend on them.
_MULTIPLY_ADDS_A_SECOND = 50e9
_SECONDS_A_UNIT = 0.6e-9
_SECONDS_A_FIT = 3e-4


@dataclass(frozen=True, slots=True)
class Stage:
    """A search asks for these fits, the most wanted candidates first, and waits for them."""

    candidates: Sequence[Candidate]
    splits: Sequence[SplitKey]
    later_cost: float = 0.0


Stages = Iterator[Stage]
"""Replayed from its start at every round, so a stage may look only at the stages before it."""


@dataclass(frozen=True)
class Conditions:
    """What a search knows of its sweep, beside the space."""

    validation: Validation
    rows: int
    most_trials: int | None
    seconds: float | None
    seed: int
    tolerance: Tolerance


class SearchState:
    def __init__(
        self,
        space: Space,
        conditions: Conditions,
        trials: Sequence[Trial],
        results: Sequence[FitResult],
    ) -> None:
        self.space, self.conditions = space, conditions
        ordered = sorted(trials, key=lambda trial: trial.number)
        self.trials = {Candidate(trial.architecture, trial.settings): trial for trial in ordered}
        self._results: dict[int, dict[SplitKey, FitResult]] = defaultdict(dict)
        for result in results:
            self._results[result.fit.trial][result.fit[1:]] = result
        self.all_splits = [
            (fold, repeat, 0)
            for repeat in range(conditions.validation.repeats)
            # Forward in time the last fold has the most rows, so it is the one to judge by first.
            for fold in range(conditions.validation.folds)[
                :: -1 if conditions.validation.forward else 1
            ]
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
        return summarise(
            self.conditions.validation, [results[split] for split in wanted if split in results]
        )

    def losses(self, candidate: Candidate, splits: Sequence[SplitKey]) -> list[float]:
        """Infinite where the candidate has no result."""
        results = self.results(candidate)
        losses = [results[split].loss if split in results else None for split in splits]
        return [math.inf if loss is None else loss for loss in losses]

    def cost(self, candidate: Candidate, splits: Sequence[SplitKey]) -> float:
        """Rough seconds on one core."""
        parameters, all_rows = self.space.parameters(candidate), self.space.recipe.training_rows
        units = sum(self.space.layer_sizes(*candidate))
        row_seconds = 3 * parameters / _MULTIPLY_ADDS_A_SECOND + units * _SECONDS_A_UNIT
        solver, total = SOLVERS[candidate.settings.solver], 0.0
        for *_, sample in splits:
            settings = candidate.settings
            rows = settings.made_up_rows or sample or all_rows
            if sample:
                settings = settings_on_sample(settings, sample / all_rows)
            work = Workload(rows, min(settings.batch_size or rows, rows), parameters, row_seconds)
            total += _SECONDS_A_FIT + settings.epochs * solver.epoch_seconds(work)
        return total

    def seed(self, *identity: str | int) -> int:
        return derive_seed(self.conditions.seed, *identity)

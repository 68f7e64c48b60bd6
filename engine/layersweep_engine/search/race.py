"""Racing: look briefly at many trials, and finish only those that may win.

Heats on one fold find the settings, and then the architectures, that do well. The leaders go on
fold by fold, and those that fall behind stop. Last, small trials that kept close are finished
too, since one of them may be `simplest`. Trials are compared by loss, which is less noisy than
a count of errors.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from statistics import fmean

from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.search.sampling import thin
from layersweep_engine.search.space import Candidate, Choice
from layersweep_engine.search.state import SearchState, SplitKey, Stage, Stages
from layersweep_engine.trials.recipes import FOR_LARGE, FOR_SMALL, SMALL_UNITS

_REFERENCE = (64, 64)
"""Settings are compared on the architecture of the space that is most like this one."""
_FREE_SECONDS = 0.2
"""A fit that is expected to take less than this is not worth saving."""
_WIDENING = 4.0
"""Architectures enter if they cost up to this many times as much as the leader."""
_WIDENINGS = 2
_PRICE = 0.01
"""To go on, a trial that costs twice as much must have a loss 2 ** _PRICE times lower."""
_CROSSED_CHOICES = 3
_FIELD_SIZES = (5, 4, 3)
"""The most trials that go on to the next fold, the one after it, and the rest."""
_SIMPLER_SHARE = 0.15
"""Of the leaders' cost, what may be spent on finishing simpler trials."""
_SAMPLE_ROWS = 10_000
_SAMPLE_SHARE = 1 / 16


def race(state: SearchState) -> Stages:
    return _Race(state).run()


class _Race:
    def __init__(self, state: SearchState) -> None:
        self.state, self.space, self.splits = state, state.space, state.all_splits
        rows = state.space.recipe.training_rows
        sample = max(_SAMPLE_ROWS, round(rows * _SAMPLE_SHARE))
        self.heat: list[SplitKey] = [(*self.splits[0][:2], sample if 2 * sample < rows else 0)]
        self.entered: dict[Candidate, Choice] = {}

    def run(self) -> Stages:
        space = self.space
        reference = min(space.architectures, key=_distance_from_reference)
        choices = [choice for choice in space.choices if choice.variant in FOR_LARGE]
        yield self._heat(product([reference], choices), share=1 / 3)
        choices.sort(key=lambda choice: self._heat_loss(reference, choice))

        # The default space grows only as far as its leader calls for.
        hidden, allowed = [reference], _FREE_SECONDS if space.is_default else math.inf
        costs = {a: self._cost(space.candidate(a, choices[0])) for a in space.architectures}
        for _ in range(_WIDENINGS + 1):
            allowed = max(allowed, _WIDENING * costs[hidden[0]])
            within = [architecture for architecture in costs if costs[architecture] <= allowed]
            yield self._heat(product(within, choices[:1]), share=0.8)
            hidden = sorted(filter(None, within), key=lambda a: self._heat_loss(a, choices[0]))
            if not hidden or _WIDENING * costs[hidden[0]] <= allowed:
                break

        crossed = product(hidden[:1], choices[1:_CROSSED_CHOICES])
        yield self._heat([*crossed, *self._small_entries(hidden, choices[0])], share=1)

        field, seen = list(self.entered), self.heat
        for rung, size in enumerate(_FIELD_SIZES, 1 if self.heat[0][2] else 2):
            field = self._leaders(field, seen)[:size]
            seen = self.splits if size == _FIELD_SIZES[-1] else self.splits[:rung]
            rest = sum(
                self.state.cost(c, self.splits[len(seen) :]) for c in field[: _FIELD_SIZES[-1]]
            )
            yield Stage(field, seen, rest)
        if not any(self._loss(candidate, self.splits) < math.inf for candidate in field):
            # The leaders diverged on later folds, so fall back on whatever is left.
            field = list(self.entered)
            yield Stage(field, self.splits)
        yield Stage(self._named() + self._simpler(field), self.splits)

    def _heat(self, entries: Iterable[tuple[Architecture, Choice]], share: float) -> Stage:
        """`share` is how much of what is left of `--trials` this heat may use."""
        choices = {self.space.candidate(*entry): entry[1] for entry in entries}
        fresh = [candidate for candidate in choices if candidate not in self.entered]
        if most := self.state.conditions.most_trials:
            fresh = thin(fresh, math.ceil((most - len(self.entered)) * share))
        self.entered |= {candidate: choices[candidate] for candidate in fresh}
        largest = self.space.candidate(
            max(self.space.architectures, key=sum), self.space.choices[0]
        )
        return Stage(fresh, self.heat, later_cost=2 * self.state.cost(largest, self.splits))

    def _small_entries(
        self, ranked: list[Architecture], choice: Choice
    ) -> Iterable[tuple[Architecture, Choice]]:
        """What suits a large network may not suit a small one, so these get a second chance."""
        small = [a for a in ranked if len(a) < 3 and sum(a) <= SMALL_UNITS]
        if not small or self._heat_loss(small[0], choice) > 2 * self._heat_loss(ranked[0], choice):
            return []
        variants = [variant for variant in FOR_SMALL if variant in self.space.variants]
        return product(small, [Choice(variant, choice.given) for variant in variants])

    def _loss(self, candidate: Candidate, splits: Sequence[SplitKey]) -> float:
        return fmean(self.state.losses(candidate, splits))

    def _heat_loss(self, architecture: Architecture, choice: Choice) -> float:
        candidate = self.space.candidate(architecture, choice)
        return self._priced_loss(candidate, self.heat) if candidate in self.entered else math.inf

    def _cost(self, candidate: Candidate) -> float:
        return self.state.cost(candidate, self.splits[:1])

    def _priced_loss(self, candidate: Candidate, splits: Sequence[SplitKey]) -> float:
        """Of two trials that are all but tied, the much quicker one goes on."""
        handicap = math.pow(self._cost(candidate) + _FREE_SECONDS, _PRICE)
        return self._loss(candidate, splits) * handicap

    def _leaders(self, field: list[Candidate], splits: Sequence[SplitKey]) -> list[Candidate]:
        """Those still in the race. Each variant's best comes first: unlike trials blend well."""
        ranked = sorted(field, key=lambda candidate: self._priced_loss(candidate, splits))
        leader = min(field, key=lambda candidate: self._loss(candidate, splits))
        limit = self._hopeless_above(self._loss(leader, splits), splits)
        alive = [candidate for candidate in ranked if self._loss(candidate, splits) <= limit]
        first_of_kind = {self.entered[candidate].variant: candidate for candidate in alive[::-1]}
        heads = set(first_of_kind.values())
        return sorted(alive, key=lambda candidate: (candidate != leader, candidate not in heads))

    def _hopeless_above(self, best_loss: float, splits: Sequence[SplitKey]) -> float:
        """The best loss, plus a generous guess at what chance does to it on so few rows."""
        conditions, classifies = self.state.conditions, self.space.recipe.classifies
        rows = len(splits) * min(
            splits[0][2] or math.inf, conditions.rows / conditions.validation.folds
        )
        # A classifier's loss comes from the few rows that it gets wrong.
        noise = math.sqrt(best_loss / rows) if classifies else best_loss / math.sqrt(rows)
        return 1.1 * best_loss + 3 * noise

    def _named(self) -> list[Candidate]:
        """The best trial of each architecture that the user named, and of the linear baseline."""
        ranked = sorted(self.entered, key=lambda candidate: -self._loss(candidate, self.heat))
        best_of = {candidate.architecture: candidate for candidate in ranked}
        return [best_of[name] for name in [*self.space.exact, ()] if name in best_of]

    def _simpler(self, field: list[Candidate]) -> list[Candidate]:
        """Smaller than the winner, close to it in the heat, and beaten by nothing smaller still."""
        state, parameters = self.state, self.space.parameters
        winner = min(field, key=lambda candidate: self._loss(candidate, self.splits))
        allowance = _SIMPLER_SHARE * sum(state.cost(candidate, self.splits) for candidate in field)
        limit = self._hopeless_above(self._loss(winner, self.heat), self.heat)
        chosen: list[Candidate] = []
        for candidate in sorted(self.entered, key=parameters):
            loss = self._loss(candidate, self.heat)
            if parameters(candidate) < parameters(winner) and loss < limit:
                allowance -= state.cost(candidate, self.splits)
                if allowance < 0 and chosen:
                    break
                chosen.append(candidate)
                limit = min(limit, 1.02 * loss)
        return chosen


def _distance_from_reference(architecture: Architecture) -> float:
    if not architecture:
        return math.inf
    width = abs(math.log2(fmean(architecture) / fmean(_REFERENCE)))
    return width + abs(len(architecture) - len(_REFERENCE)) / 2

"""Racing: look briefly at many trials, and finish only those that may win.

Heats on one fold find the settings, and then the architectures, that do well. The leaders go on
fold by fold, and those that fall behind stop. Trials are compared by loss, which is less noisy
than a count of errors. The size stage comes last, and learns from the winners.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from statistics import fmean

from layersweep_engine.networks.architecture import Architecture
from layersweep_engine.search import smooth
from layersweep_engine.search.sampling import thin
from layersweep_engine.search.size_stage import compare_sizes
from layersweep_engine.search.space import Candidate, Choice
from layersweep_engine.search.state import SearchState, SplitKey, Stage, Stages
from layersweep_engine.trials.recipes import FOR_LARGE, SMOOTH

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
_REPEATED = 2
"""The most that go on to the folds' repeats."""
_SMOOTH_CHANCE = 1.1
"""Levenberg–Marquardt tries more architectures if its first is within this of the lowest loss."""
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
        yield self._heat([*crossed, *self._smooth_probe(choices[0])], share=1)
        yield self._heat(self._smooth_entries(choices[0]), share=1)

        field, seen = list(self.entered), self.heat
        folds = self.state.conditions.validation.folds
        for rung, size in enumerate(_FIELD_SIZES, 1 if self.heat[0][2] else 2):
            field = self._leaders(field, seen)[:size]
            seen = self.splits[: folds if size == _FIELD_SIZES[-1] else rung]
            rest = sum(
                self.state.cost(c, self.splits[len(seen) :]) for c in field[: _FIELD_SIZES[-1]]
            )
            yield Stage(field, seen, 2 * rest)
        if len(seen) < len(self.splits):
            field = self._leaders(field, seen)[:_REPEATED]
            yield Stage(field, self.splits, sum(self.state.cost(c, self.splits) for c in field))
        if not any(self._loss(candidate, self.splits) < math.inf for candidate in field):
            # The leaders diverged on later folds, so fall back on whatever is left.
            field = list(self.entered)
            yield Stage(field, self.splits)
        named = self._named()
        yield Stage(named, self.splits, sum(self.state.cost(c, self.splits) for c in field))
        if not self.state.conditions.most_trials:
            yield from compare_sizes(self.state, {c: self.entered[c] for c in field + named})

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

    def _smooth_probe(self, choice: Choice) -> list[tuple[Architecture, Choice]]:
        lowest = min(self._loss(candidate, self.heat) for candidate in self.entered)
        if not smooth.is_worth_trying(self.state, lowest):
            return []
        architecture = smooth.probe(self.state, self.space.architectures, choice)
        return [(architecture, Choice(SMOOTH, choice.given))] if architecture else []

    def _smooth_entries(self, choice: Choice) -> list[tuple[Architecture, Choice]]:
        losses = {candidate: self._loss(candidate, self.heat) for candidate in self.entered}
        probes = [loss for c, loss in losses.items() if self.entered[c].variant == SMOOTH]
        linear = min((loss for c, loss in losses.items() if not c.architecture), default=math.inf)
        probe = min(probes, default=math.inf)
        if probe > _SMOOTH_CHANCE * min(losses.values()) or not smooth.wins(probe, linear):
            return []
        shallow = [each for each in self.space.architectures if len(each) < 3]
        within = smooth.affordable(self.state, shallow, choice)
        return [(architecture, Choice(SMOOTH, choice.given)) for architecture in within]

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


def _distance_from_reference(architecture: Architecture) -> float:
    if not architecture:
        return math.inf
    width = abs(math.log2(fmean(architecture) / fmean(_REFERENCE)))
    return width + abs(len(architecture) - len(_REFERENCE)) / 2

"""What a process keeps in memory of each sweep, so that it reads nothing twice."""

import threading
import time
from collections.abc import Sequence
from functools import partial
from weakref import WeakValueDictionary

from layersweep_engine.conclusion.models import Models
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.records import FitResult, Trial
from layersweep_engine.trials.standings import Validation
from layersweep_workers.store import Store, history

_KEPT_SWEEPS = 8
_KEPT_SECONDS = 60.0

_datasets: WeakValueDictionary[str, Dataset] = WeakValueDictionary()


def load_dataset(store: Store, hash: str) -> Dataset:
    """Sweeps of one dataset share one copy, for as long as any of them holds it."""
    dataset = _datasets.get(hash)
    if dataset is None:
        dataset = _datasets[hash] = Dataset.from_bytes(history.get_file(store, hash))
    return dataset


def offer_dataset(hash: str, dataset: Dataset) -> None:
    _datasets[hash] = dataset


def _read_trial(store: Store, sweep_id: int, number: int) -> Trial:
    return history.get_trials(store, sweep_id, number, number)[0]


class SweepCache:
    """One revision of a sweep. Each part is read when it is first needed."""

    def __init__(self, store: Store, sweep_id: int, inputs: history.SweepInputs) -> None:
        self.spec = inputs.spec
        self._store = store
        self._sweep_id = sweep_id
        self._inputs = inputs
        self._lock = threading.Lock()
        self._problem: Problem | None = None
        self._models: Models | None = None
        self._trials: list[Trial] = []
        self._results: list[FitResult] = []
        self._rounds_read = 0

    def adopt(self, problem: Problem, trials: Sequence[Trial]) -> None:
        """Start from what the sweep's creator has in hand."""
        self._problem, self._trials = problem, list(trials)

    def problem(self) -> Problem:
        with self._lock:
            if self._problem is None:
                dataset = load_dataset(self._store, self._inputs.dataset)
                self._problem = Problem(dataset, self.spec, self._inputs.method)
            return self._problem

    def models(self) -> Models:
        problem, load = (
            self.problem(),
            partial(history.get_whole_results, self._store, self._sweep_id),
        )
        with self._lock:
            if self._models is None:
                read = partial(_read_trial, self._store, self._sweep_id)
                self._models = Models(problem, read, load)
            return self._models

    @property
    def validation(self) -> Validation:
        """It does not load the dataset, which may be what has been killing workers."""
        return self._problem.validation if self._problem else self.spec.validation

    def test(self) -> Dataset | None:
        hash = self._inputs.test_dataset
        return None if hash is None else load_dataset(self._store, hash)

    def trials(self, count: int) -> Sequence[Trial]:
        """At least the first `count`, in order."""
        with self._lock:
            if (known := len(self._trials)) < count:
                new = history.get_trials(self._store, self._sweep_id, known + 1, count)
                self._trials = self._trials + new
            return self._trials

    def results(self, rounds: int) -> Sequence[FitResult]:
        """Of at least that many rounds, which must be complete."""
        with self._lock:
            if self._rounds_read < rounds:
                new = history.get_rounds(self._store, self._sweep_id, self._rounds_read + 1, rounds)
                self._results, self._rounds_read = self._results + new, rounds
            return self._results


class SweepCaches:
    """The caches in use, and a few that were lately."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._alive: WeakValueDictionary[str, SweepCache] = WeakValueDictionary()
        self._last_used: dict[SweepCache, float] = {}

    def get(
        self, sweep_id: int, revision: str, inputs: history.SweepInputs | None = None
    ) -> SweepCache:
        cache = self._alive.get(revision)
        if cache is None:
            inputs = inputs or history.get_inputs(self._store, sweep_id)
            cache = self._alive[revision] = SweepCache(self._store, sweep_id, inputs)
        with self._lock:
            self._last_used[cache] = time.monotonic()
        return cache

    def trim(self) -> None:
        lately = time.monotonic() - _KEPT_SECONDS
        with self._lock:
            newest = sorted(self._last_used.items(), key=lambda item: -item[1])[:_KEPT_SWEEPS]
            self._last_used = {cache: used for cache, used in newest if used > lately}

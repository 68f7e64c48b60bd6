"""Running a claimed pack: train its fits, record them, and go on to whatever follows its round."""

import itertools
import logging
import threading
from collections import deque
from collections.abc import Callable
from functools import partial

from layersweep_engine.conclusion.conclude import conclude
from layersweep_engine.control import Control
from layersweep_engine.errors import InputError, NewerVersionError
from layersweep_engine.sweep.fitting import run_fit
from layersweep_engine.sweep.planning import plan_round
from layersweep_engine.trials.records import Fit, FitResult
from layersweep_workers.cache import SweepCache
from layersweep_workers.errors import StoreError
from layersweep_workers.packing import pack_round
from layersweep_workers.store import Store, history, monitoring, recording
from layersweep_workers.store.claims import MAX_DEATHS, Claim
from layersweep_workers.store.files import File

logger = logging.getLogger(__name__)

_DEADLY = (
    f"Its worker died {MAX_DEATHS} times while running it, most likely for lack of memory. "
    "Use smaller layers, or workers with more memory."
)


class AbandonedError(Exception):
    """The work was cancelled or taken over, or the process is stopping."""


_NOT_THE_SWEEPS_FAULT = (AbandonedError, NewerVersionError, StoreError)


class Job:
    """A claimed pack. Any number of threads may each take a step from `steps` and `run` it."""

    def __init__(
        self, store: Store, claim: Claim, cache: SweepCache, on_round: Callable[[int], object]
    ) -> None:
        self.claim = claim
        self.steps: deque[Fit | None] = deque(claim.fits or [None])
        """The fits not yet started, or None for the work between rounds."""
        self._store = store
        self._cache = cache
        self._on_round = on_round
        self._abandoned = False
        self._shares: dict[Fit, float] = {}
        self._finished: list[FitResult] = []
        self._finishers = itertools.count(1)
        self._recording = threading.Lock()
        self._recorded = 0
        self._pack_state: recording.PackState = "held"

    @property
    def cost_unrecorded(self) -> float:
        return sum(self.claim.fits[fit] * share for fit, share in self._shares.copy().items())

    def abandon(self) -> None:
        self._abandoned = True
        self.steps.clear()

    def run(self, step: Fit | None, threads: Callable[[], int]) -> None:
        control = Control(threads, partial(self._checkpoint, step))
        if step is None and self.claim.deaths >= MAX_DEATHS:
            recording.record_failure(self._store, self.claim, _DEADLY)
        elif step is None or self._finish(self._train(step, control)):
            self._go_on(Control(threads, partial(self._checkpoint, None)))

    def record(self) -> None:
        """Record the fits that have finished since the last call."""
        with self._recording:
            if results := self._finished[self._recorded :]:
                self._pack_state = recording.record_fits(
                    self._store, self.claim, self._cache.validation, results
                )
                self._recorded += len(results)
        for result in results:
            del self._shares[result.fit]
        if self._pack_state == "over":
            self.abandon()

    def _checkpoint(self, fit: Fit | None, share: float) -> None:
        if self._abandoned:
            raise AbandonedError
        if fit is not None:
            self._shares[fit] = share

    def _train(self, fit: Fit, control: Control) -> FitResult:
        if self.claim.deaths >= MAX_DEATHS:
            return FitResult(fit, "failed", reason=_DEADLY)
        try:
            trial = self._cache.trials(self.claim.trials)[fit.trial - 1]
            models = self._cache.models()
            return run_fit(models.problem, trial, fit, control, models.teach)
        except _NOT_THE_SWEEPS_FAULT:
            raise
        except Exception as error:
            return FitResult(fit, "failed", reason=self._explain(error))

    def _finish(self, result: FitResult) -> bool:
        """Return True, in one thread only, if that was the last fit of the whole round."""
        self._shares[result.fit] = 1.0
        self._finished.append(result)
        if next(self._finishers) < len(self.claim.fits):
            return False
        self.record()
        return self._pack_state == "last"

    def _go_on(self, control: Control) -> None:
        try:
            self._plan_or_conclude(control)
        except _NOT_THE_SWEEPS_FAULT:
            raise
        except Exception as error:
            recording.record_failure(self._store, self.claim, self._explain(error))

    def _plan_or_conclude(self, control: Control) -> None:
        store, claim, cache = self._store, self.claim, self._cache
        problem = cache.problem()
        trials, results = cache.trials(claim.trials), cache.results(claim.round)
        elapsed = history.get_worked_seconds(store, claim.sweep_id)
        round = plan_round(problem, trials, results, elapsed)
        if round.fits:
            workers = 1 if claim.local else monitoring.count_workers(store)
            if recording.record_round(store, claim, pack_round(round, workers)):
                self._on_round(claim.sweep_id)
            return
        conclusion = conclude(
            cache.models(), trials, results, control, cache.test(), round.cut_short
        )
        models = {pick: File.of(model.to_bytes()) for pick, model in conclusion.models.items()}
        recording.record_conclusion(store, claim, conclusion.findings, models)
        logger.info("Sweep %d is concluded.", claim.sweep_id)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, InputError):
            return str(error)
        if isinstance(error, MemoryError):
            return "There was not enough memory. Use smaller layers, or fewer threads."
        logger.error("Sweep %d met an unexpected error.", self.claim.sweep_id, exc_info=error)
        return f"{type(error).__name__}: {error}"

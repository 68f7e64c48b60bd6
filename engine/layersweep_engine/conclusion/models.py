"""Build models from trials: from their fold networks, or by training on all rows."""

import statistics
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from layersweep_engine.conclusion.out_of_fold import calibrate_trial
from layersweep_engine.conclusion.ranking import full_fits
from layersweep_engine.control import Control
from layersweep_engine.errors import InputError
from layersweep_engine.networks.architecture import format_architecture
from layersweep_engine.networks.ensemble import Ensemble, ScaledNetwork
from layersweep_engine.solvers.descent import Examples
from layersweep_engine.sweep.fitting import (
    WATCHED_ROWS,
    has_diverged,
    scaled_network,
    train_network,
)
from layersweep_engine.sweep.made_up import make_up_rows
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.sweep.splits import Split
from layersweep_engine.trials.records import FitResult, Trial
from layersweep_engine.trials.seeds import all_rows_seed
from layersweep_engine.trials.settings import Settings

Load = Callable[[Sequence[int]], Sequence[FitResult]]
"""Gives these trials' results with their byte strings."""

_MOST_LESSON_BYTES = 400_000_000
_FINAL_LESSON = 3
_MOST_STARTS = 4
_UNLUCKY = 0.1
_CHECKED_ROWS = 4096


class Models:
    """The networks of one sweep's trials. Safe to share between threads."""

    def __init__(self, problem: Problem, trial_of: Callable[[int], Trial], load: Load) -> None:
        self.problem, self.load, self._trial_of = problem, load, trial_of
        self._lock = threading.Lock()
        self._making: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._lessons: dict[object, Examples] = {}
        self._teachers: dict[int, list[FitResult]] = {}

    def train_model(self, trial: Trial, control: Control) -> Ensemble:
        """One network, trained on all rows. The trial's fits calibrate it and set its epochs."""
        problem, dataset = self.problem, self.problem.dataset
        results = full_fits(self.load([trial.number]))
        description = (
            f"one network ({format_architecture(trial.architecture)}, trial {trial.number}), "
            f"trained on all {dataset.rows:,} rows"
        )
        # A start that ends clearly above the folds' own training loss was unlucky.
        usual = [result.training_loss for result in results if result.training_loss is not None]
        level = statistics.median(usual or [0.0])
        rows, tried = problem.whole.training[:_CHECKED_ROWS], []
        for copy in range(_MOST_STARTS):
            scaled = self.train_on_all_rows(trial, results, copy, control)
            model = Ensemble(dataset.schema, [scaled], description, problem.class_weights)
            tried.append((problem.loss(rows, model.predict(dataset.features[rows])), model))
            if not usual or problem.tolerance.excess(tried[-1][0], level) <= _UNLUCKY:
                break
        return min(tried, key=lambda pair: pair[0])[1]

    def train_on_all_rows(
        self, trial: Trial, results: Sequence[FitResult], copy: int, control: Control
    ) -> ScaledNetwork:
        problem, settings = self.problem, trial.settings
        if settings.teachers:  # This one network is worth a longer lesson than each fold's was.
            longer = replace(settings, made_up_rows=_FINAL_LESSON * settings.made_up_rows)
            trial = replace(trial, settings=longer)
        elif problem.spec.early_stopping and results:
            # No rows are left to stop on, so train for as long as the folds found best.
            ended = [result.epochs for result in results]
            best = [n if n == settings.epochs else max(1, n - problem.spec.patience) for n in ended]
            epochs = round(statistics.median(best))
            trial = replace(trial, settings=replace(settings, epochs=epochs, retries=0))
        seed = all_rows_seed(trial, copy)
        network, curve = train_network(problem, trial, problem.whole, seed, control, self.teach)
        if has_diverged(network, curve):
            raise InputError(
                f"Trial {trial.number} diverged on all rows. Try a lower --learning-rate."
            )
        calibration = calibrate_trial(problem, results)
        return scaled_network(problem, trial, problem.whole, network.flatten(), calibration)

    def fold_networks(
        self,
        trial: Trial,
        results: Sequence[FitResult],
        control: Control,
        wanted: Callable[[FitResult], bool] = lambda result: True,
    ) -> list[ScaledNetwork]:
        """One for each result. One without its weights is trained again, from its stored seed."""
        problem, networks = self.problem, []
        calibration = calibrate_trial(problem, results)
        for result in filter(wanted, results):
            split = problem.split(*result.fit[1:])
            if result.weights is None:
                network, _ = train_network(problem, trial, split, result.seed, control, self.teach)
                parameters = network.flatten()
            else:
                parameters = np.frombuffer(result.weights, "<f4")
            networks.append(scaled_network(problem, trial, split, parameters, calibration))
        return networks

    def teach(self, settings: Settings, split: Split, control: Control) -> Examples:
        """Every student of a split has the same lesson, so it is made once."""
        key = settings.teachers, settings.made_up_rows, split.key
        with self._lock:
            making = self._making[key]
        with making:
            if (lesson := self._lessons.get(key)) is None:
                lesson = self._make_lesson(settings, split, control)
                if len(self._lessons) * lesson.features.nbytes < _MOST_LESSON_BYTES:
                    self._lessons[key] = lesson
        return lesson

    def _make_lesson(self, settings: Settings, split: Split, control: Control) -> Examples:
        problem, dataset = self.problem, self.problem.dataset
        random = problem.random("made up", *split.key or ())
        rows, origins = make_up_rows(dataset, split.training, settings.made_up_rows, random)
        teachers = [self._teacher_networks(n, split, control) for n in settings.teacher_numbers]
        # Where all rows train, the folds take turns, and the student averages them as it learns.
        turns = random.integers(len(teachers[0]), size=len(rows))
        predicted = np.empty((len(rows), len(dataset.schema.classes) or problem.outputs))
        for turn, networks in enumerate(zip(*teachers, strict=True)):
            blend = Ensemble(dataset.schema, [n.with_share(1 / len(networks)) for n in networks])
            predicted[turns == turn] = blend.predict(rows[turns == turn], control.threads())
        watched = split.scoring[:WATCHED_ROWS]  # With their real targets, only to draw the curve.
        actual = dataset.targets[watched]
        if problem.classifies:
            if problem.class_weights is not None:  # As training with them would tilt it.
                predicted *= problem.class_weights
                predicted /= predicted.sum(axis=1, keepdims=True)
            labels = actual == np.arange(predicted.shape[1])
            targets = np.vstack([predicted, labels])[:, -problem.outputs :]
        else:
            targets = split.targets(settings.loss).scaled(np.vstack([predicted, actual]))
        weights = problem.row_weights[np.concatenate([origins, watched])]
        features = np.vstack([rows, dataset.features[watched]])
        return Examples(features, targets, weights / (weights.mean() or 1))

    def _teacher_networks(self, number: int, split: Split, control: Control) -> list[ScaledNetwork]:
        """A fold's student learns only from that fold's network, which never saw what scores it."""
        with self._lock:
            if number not in self._teachers:
                self._teachers[number] = full_fits(self.load([number]))
        trial, results = self._trial_of(number), self._teachers[number]
        if split.key:
            return self.fold_networks(trial, results, control, lambda r: r.fit[1:] == split.key)
        if self.problem.validation.forward:
            return [self.train_on_all_rows(trial, results, 0, control)]
        return self.fold_networks(trial, results, control)

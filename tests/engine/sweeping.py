"""Run a sweep with the engine alone, and make the datasets to run it on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from layersweep_engine.conclusion.conclude import conclude
from layersweep_engine.conclusion.models import Models
from layersweep_engine.control import Control
from layersweep_engine.data.dataset import Dataset
from layersweep_engine.data.schema import Feature, Schema
from layersweep_engine.spec import parse_spec
from layersweep_engine.sweep.fitting import run_fit
from layersweep_engine.sweep.planning import plan_round
from layersweep_engine.sweep.problem import Problem
from layersweep_engine.trials.standings import summarise


def levels_of(codes):
    return [str(code) for code in range(int(np.nanmax(codes, initial=0)) + 1)]


def make_dataset(features, targets, classes=0, categories=(), **columns):
    features = np.asarray(features, np.float32)
    targets = np.asarray(targets, np.float64).reshape(len(features), -1)
    schema = Schema(
        task="classification" if classes else "regression",
        features=[
            Feature(column=f"x{i}", kind="category", levels=levels_of(features[:, i]))
            if i in categories
            else Feature(column=f"x{i}")
            for i in range(features.shape[1])
        ],
        targets=[f"y{i}" for i in range(targets.shape[1])],
        classes=[f"c{i}" for i in range(classes)],
    )
    return Dataset(schema, features, targets, **columns)


@dataclass
class Sweep:
    problem: Problem
    trials: list
    results: list

    def search(self, seconds_per_cost=0.0):
        """The clock is the planned cost, so that a time budget can be tested without timing."""
        elapsed = 0.0
        while (planned := plan_round(self.problem, self.trials, self.results, elapsed)).fits:
            self.trials += planned.trials
            for fit, cost in planned.fits.items():
                trial = self.trials[fit.trial - 1]
                self.results.append(run_fit(self.problem, trial, fit, Control(), self.models.teach))
                elapsed += cost * seconds_per_cost
        self.elapsed, self.cut_short = elapsed, planned.cut_short
        return self

    @cached_property
    def models(self):
        return Models(self.problem, lambda number: self.trials[number - 1], self.load)

    def load(self, numbers):
        return [result for result in self.results if result.fit.trial in numbers]

    def standing(self, trial):
        return summarise(self.problem.validation, self.load([trial.number]))

    def conclude(self, test=None):
        return conclude(self.models, self.trials, self.results, Control(), test)


def sweep(dataset, seconds_per_cost=0.0, **options):
    return Sweep(Problem(dataset, parse_spec(options)), [], []).search(seconds_per_cost)


def product_of_two(rows=400, seed=0, **columns):
    """Two classes that depend on x0 * x1, which needs a hidden layer. x2 is noise."""
    features = np.random.default_rng(seed).normal(size=(rows, 3))
    return make_dataset(features, features[:, 0] * features[:, 1] > 0, classes=2, **columns)


def plane(rows=300, seed=0, **columns):
    """A linear function, with noise of standard deviation 0.5."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, 3))
    return make_dataset(features, random.normal(features @ [3, -2, 0] + 100, 0.5), **columns)

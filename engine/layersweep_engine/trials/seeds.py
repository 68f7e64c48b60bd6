"""Seeds. Each is made from a few named numbers, and never from a record that may gain a field."""

import hashlib

from layersweep_engine.networks.architecture import Architecture, format_architecture
from layersweep_engine.trials.records import Fit, Trial


def derive_seed(seed: int, *identity: str | int) -> int:
    """The same in every process and version: stored sweeps find their folds again by it."""
    digest = hashlib.blake2b(repr((seed, *identity)).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1


def trial_seed(sweep_seed: int, architecture: Architecture) -> int:
    """Not from its number, so that a trial scores the same in any sweep that holds it.

    Nor from its settings, so that trials which differ only in those start alike.
    """
    return derive_seed(sweep_seed, "trial", format_architecture(architecture))


def fit_seed(trial: Trial, fit: Fit) -> int:
    return derive_seed(trial.seed, "fit", fit.fold, fit.repeat, fit.sample)


def all_rows_seed(trial: Trial, copy: int) -> int:
    return derive_seed(trial.seed, "copy", copy) if copy else trial.seed

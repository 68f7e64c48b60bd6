"""Estimators for scikit-learn: one network, or a whole sweep.

mlp         MLPClassifier and MLPRegressor: what their targets mean
base        what those two share: the course of `fit` and `predict`
parameters  their parameters, and the record of their training
solvers     when training slows down and when it stops
rows        dense or sparse rows, in the pieces that the engine takes
weights     `coefs_` and `intercepts_` as a network
sweep       SweepClassifier and SweepRegressor
sweep_state what their pickles hold
"""

from layersweep.estimators.mlp import MLPClassifier, MLPRegressor
from layersweep.estimators.sweep import SweepClassifier, SweepRegressor

__all__ = ["MLPClassifier", "MLPRegressor", "SweepClassifier", "SweepRegressor"]

"""The tables that the benchmarks run on: a folder of CSV files, or scikit-learn's own."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets

_MOST_CLASSES = 30
_FOLDS = 5
_SMALL_ROWS = 2500


class Table(NamedTuple):
    name: str
    features: pd.DataFrame
    target: pd.Series
    classifies: bool

    @property
    def frame(self) -> pd.DataFrame:
        return self.features.assign(target=self.target)

    @property
    def task(self) -> str:
        return "classification" if self.classifies else "regression"

    def splits(self) -> Iterator[tuple["Table", "Table"]]:
        """Training and test rows: each of five folds in turn, or of a large table the first."""
        rows = len(self.target)
        fold_of = np.random.RandomState(0).permutation(rows) % _FOLDS
        for fold in range(_FOLDS if rows <= _SMALL_ROWS else 1):
            yield self._rows(fold_of != fold), self._rows(fold_of == fold)

    def _rows(self, chosen: np.ndarray) -> "Table":
        return self._replace(features=self.features[chosen], target=self.target[chosen])


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", type=Path, help="a folder of CSV files that end in the target")
    return result


def make_table(name: str, features: object, target: object) -> Table:
    labels = pd.Series(target, name="target")
    classifies = labels.dtype.kind != "f" and labels.nunique() <= _MOST_CLASSES
    return Table(name, pd.DataFrame(features).rename(columns=str), labels, classifies)


def read(path: Path) -> Table:
    frame = pd.read_csv(path)
    return make_table(path.stem, frame.iloc[:, :-1], frame.iloc[:, -1])


def load(folder: Path | None) -> list[Table]:
    if folder:
        return [read(path) for path in sorted(folder.glob("*.csv"))]
    bundled = {
        name: getattr(datasets, f"load_{name}")(return_X_y=True)
        for name in ("wine", "breast_cancer", "digits", "diabetes")
    }
    generated = {
        "make_classification": datasets.make_classification(10_000, 40, random_state=0),
        "make_friedman1": datasets.make_friedman1(10_000, noise=1, random_state=0),
    }
    return [make_table(name, *arrays) for name, arrays in (bundled | generated).items()]

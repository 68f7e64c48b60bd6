"""`MLPClassifier.fit` and `MLPRegressor.fit` against scikit-learn's, with default arguments.

Both sides get the same standardised, one-hot table and the same seed, and are scored on a fifth of
the rows that they did not see. scikit-learn is timed with one BLAS thread and with all, and the
shorter time counts.
"""

import statistics
import warnings

import numpy as np
import pandas as pd
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import layersweep
from benchmarks import tables
from benchmarks.measuring import timed

REPEAT_SECONDS = 1.0
"""A quick fit is repeated for about this long, and its shortest time is taken."""


def time_fit(estimator, X: np.ndarray, y: np.ndarray) -> float:
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS and len(times) < 5:
        times.append(timed(lambda: estimator.fit(X, y)))
    return min(times)


def compare(name: str, frame: pd.DataFrame, target: pd.Series, classifies: bool) -> float:
    """Print a line of the table, and return how many times faster layersweep was."""
    X = np.nan_to_num(scale(pd.get_dummies(frame.dropna(axis=1, how="all")).to_numpy(float)))
    y = target.factorize()[0] if classifies else scale(target)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    kind = "MLPClassifier" if classifies else "MLPRegressor"
    getattr(layersweep, kind)(max_iter=1).fit(X, y)  # Loads the kernels, as an import would.
    both = [getattr(library, kind)(random_state=0) for library in (neural_network, layersweep)]
    with threadpool_limits(1, "blas"):
        seconds = [time_fit(estimator, X, y) for estimator in both]
    seconds[0] = min(seconds[0], time_fit(both[0], X, y))
    results = "".join(
        f"{taken:10.3f}{estimator.n_iter_:7}{estimator.score(X_test, y_test):7.3f}"
        for estimator, taken in zip(both, seconds, strict=True)
    )
    print(f"{name:22}{len(X):7}{X.shape[1]:7}{results}{seconds[0] / seconds[1]:8.1f}×", flush=True)
    return seconds[0] / seconds[1]


def main() -> None:
    folder = tables.parser(__doc__).parse_args().data
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'':36}{'scikit-learn':>24}{'layersweep':>24}")
    print(f"{'':22}{'rows':>7}{'inputs':>7}" + "   seconds epochs  score" * 2 + "    ratio")
    ratios = [compare(*each) for each in tables.load(folder)]
    print(f"Geometric mean {statistics.geometric_mean(ratios):.1f}×, lowest {min(ratios):.1f}×")


if __name__ == "__main__":
    main()

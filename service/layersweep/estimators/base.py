"""What MLPClassifier and MLPRegressor share: how they fit and predict."""

import sys
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import (
    _check_sample_weight,
    check_is_fitted,
    check_random_state,
    validate_data,
)

from layersweep import pickles
from layersweep.estimators import solvers
from layersweep.estimators.parameters import MLPParameters
from layersweep.estimators.rows import Matrix, Rows, predict
from layersweep.estimators.weights import Weights, draw_weights, sizes_of
from layersweep.wording import COMPILING
from layersweep_engine import kernels
from layersweep_engine.arrays import Floats
from layersweep_engine.errors import InputError
from layersweep_engine.networks.network import Network

_AS_KERNELS_READ = {"accept_sparse": "csr", "dtype": np.float32, "order": "C"}


class BaseMLP(MLPParameters):
    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Train from new weights or, with `warm_start`, from the present ones."""
        self._validate_params()
        resumes = self.warm_start and self.__sklearn_is_fitted__()
        rows, random = self._prepare(X, y, sample_weight, resumes, partial=False)
        self._optimiser: solvers.Optimiser | None = None
        if self.solver == "lbfgs":
            solvers.minimise(self, self._weights, rows)
        else:
            self._optimiser = solvers.Optimiser(self._weights, solvers.describe_descent(self))
            self._optimiser.fit(self, rows, random)
        return self

    @abstractmethod
    def _read_targets(
        self, y: Any, weights: Floats, resumes: bool, partial: bool
    ) -> tuple[Floats, Floats]:
        """The targets and weights to train on. Sets `n_outputs_` and `out_activation_`."""

    def _is_stochastic(self) -> bool:
        if self.solver == "lbfgs":
            raise AttributeError("partial_fit needs solver='adam' or 'sgd'.")
        return True

    def _fit_partly(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Self:
        if self.early_stopping:
            raise InputError("partial_fit does not support early_stopping=True. Turn it off.")
        self._validate_params()
        resumes = self.__sklearn_is_fitted__()
        rows, random = self._prepare(X, y, sample_weight, resumes, partial=True)
        wanted = self._weights, solvers.describe_descent(self)
        if self._optimiser is None or (self._optimiser.weights, self._optimiser.descent) != wanted:
            self._optimiser = solvers.Optimiser(*wanted)
        self._optimiser.partial_fit(self, rows, random)
        return self

    def _prepare(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, resumes: bool, partial: bool
    ) -> tuple[Rows, np.random.RandomState]:
        """Check the data, and leave the network ready to train on them."""
        hidden = np.atleast_1d(self.hidden_layer_sizes).tolist()
        if not all(isinstance(units, int) and units > 0 for units in hidden):
            raise InputError(f"hidden_layer_sizes must be whole numbers > 0, not {hidden}.")
        X, y = validate_data(self, X, y, reset=not resumes, multi_output=True, **_AS_KERNELS_READ)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float32, ensure_non_negative=True)
        rows = Rows(X, *self._read_targets(y, weights, resumes, partial))
        if not 0 < rows.weight < np.inf:
            raise InputError("class_weight leaves the rows no weight. Give weights above zero.")
        sizes = (X.shape[1], *hidden, self.n_outputs_)
        random = check_random_state(self.random_state)
        if not resumes:
            self.coefs_, self.intercepts_ = draw_weights(sizes, self.activation, random)
        elif (present := sizes_of(self.coefs_, self.intercepts_)) != sizes:
            raise InputError(
                f"The network has layers of {present}, but these data and hidden_layer_sizes "
                f"need {sizes}. Fit it afresh, without warm_start."
            )
        if not (resumes and hasattr(self, "_weights")):
            self._weights = Weights(Network(sizes, self.activation, self.out_activation_))
            self._forget_training()
            self._optimiser = None
        self.n_layers_, self.n_iter_ = len(sizes), 0
        self._adopt_weights()
        kernels.warm_up(_announce_compiling)
        return rows, random

    def _adopt_weights(self) -> None:
        """Make `coefs_` and `intercepts_` views of the estimator's own network."""
        shape = sizes_of(self.coefs_, self.intercepts_), self.activation, self.out_activation_
        if not hasattr(self, "_weights") or self._weights.shape != shape:
            self._weights = Weights(Network(*shape))
        self._weights.assign(self.coefs_, self.intercepts_)
        self.coefs_, self.intercepts_ = list(self._weights.coefs), list(self._weights.intercepts)

    def _network(self) -> Network:
        """The network that the attributes describe now, whatever has been assigned to them."""
        own: Weights | None = getattr(self, "_weights", None)
        units = self.activation, self.out_activation_
        if own and own.shape[1:] == units and own.are(self.coefs_, self.intercepts_):
            return own.network
        # Built for each call, as the arrays are the user's, who may yet edit them.
        assigned = Weights(Network(sizes_of(self.coefs_, self.intercepts_), *units))
        assigned.assign(self.coefs_, self.intercepts_)
        return assigned.network

    def _outputs(self, X: Any, raw: bool = False) -> Floats:
        self._check_fitted()
        network = self._network()
        features = self._read_quickly(X, network.columns)
        if features is None:
            features = validate_data(self, X, reset=False, **_AS_KERNELS_READ)
        kernels.warm_up(_announce_compiling)
        return predict(network, features, raw)

    def _read_quickly(self, X: Any, columns: int) -> Matrix | None:
        """Plainly valid rows. None for the rest: scikit-learn's checks outlast a prediction."""
        if (names := getattr(self, "feature_names_in_", None)) is not None:
            if not (hasattr(X, "to_numpy") and list(getattr(X, "columns", ())) == names.tolist()):
                return None
            X = X.to_numpy()
        if type(X) is not np.ndarray or X.shape[1:] != (columns,) or X.dtype.kind not in "fiub":
            return None
        with np.errstate(over="ignore"):
            features = np.ascontiguousarray(X, np.float32)
        return features if len(features) and np.isfinite(features).all() else None

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():  # Asking scikit-learn first would be far slower.
            check_is_fitted(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The network is left out, as `coefs_` and `intercepts_` say all of it."""
        state = pickles.MLP.write(super().__getstate__())
        state.pop("_weights", None)
        if optimiser := state.get("_optimiser"):
            state["_optimiser"] = optimiser.to_state()
        return state

    def __setstate__(self, stored: dict[str, Any]) -> None:
        state = pickles.MLP.read(stored)
        super().__setstate__(state)
        if "_optimiser" in state:  # It has been trained, and not only had weights assigned.
            self._adopt_weights()
            saved = state["_optimiser"]
            self._optimiser = saved and solvers.Optimiser.from_state(self._weights, saved)


def in_precision_of(X: Any, outputs: Floats) -> NDArray[np.floating]:
    """As in scikit-learn, float32 rows give float32 answers, and all others float64."""
    return outputs if getattr(X, "dtype", None) == np.float32 else outputs.astype(np.float64)


def _announce_compiling() -> None:
    print(f"layersweep: {COMPILING}", file=sys.stderr)

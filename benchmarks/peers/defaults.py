"""What a careful person gets from other tools, with no tuning of their own."""

import numpy as np
import pandas as pd
from sklearn import ensemble, neural_network
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.tables import Table


def sklearn_grid(train: Table, new: pd.DataFrame) -> np.ndarray:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=categories
    )
    kind = neural_network.MLPClassifier if train.classifies else neural_network.MLPRegressor
    network = kind(max_iter=300, early_stopping=len(train.target) > 2000, random_state=0)
    sizes = [(width,) * depth for depth in (1, 2, 3) for width in (16, 64, 128)]
    model = make_pipeline(encoder, GridSearchCV(network, {"hidden_layer_sizes": sizes}, cv=5))
    if not train.classifies:
        return (
            TransformedTargetRegressor(model, transformer=StandardScaler())
            .fit(train.features, train.target)
            .predict(new)
        )
    codes, labels = train.target.factorize()
    return np.asarray(labels)[model.fit(train.features, codes).predict(new)]


def boosted_trees(train: Table, new: pd.DataFrame) -> np.ndarray:
    kinds = ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier
    known, new = _with_categories(train.features, new)
    return kinds[train.classifies](random_state=0).fit(known, train.target).predict(new)


def realmlp(train: Table, new: pd.DataFrame) -> np.ndarray:
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    medians = train.features.median(numeric_only=True)
    known, new = _with_categories(train.features.fillna(medians), new.fillna(medians))
    kind = RealMLP_TD_Classifier if train.classifies else RealMLP_TD_Regressor
    model = kind(random_state=0, n_threads=1, device="cpu", verbosity=0)
    return model.fit(known, train.target.to_numpy()).predict(new)


def _with_categories(known: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    known = known.dropna(axis=1, how="all")
    text = known.select_dtypes(exclude="number")
    types = {name: pd.CategoricalDtype(text[name].dropna().unique()) for name in text}
    return known.astype(types), new[known.columns].astype(types)

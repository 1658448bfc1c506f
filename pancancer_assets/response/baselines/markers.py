"""Published markers and plain learners, on the same folds and inputs as the BDVAE."""

import warnings

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV

from pancancer_assets.response.features.markers import marker_vector
from pancancer_assets.response.fold import FoldData
from pancancer_assets.response.model.boosting import Trees
from pancancer_assets.response.model.markers_with_latents import Linear, fit_markers, inner_splits
from pancancer_assets.study.response import Boosting

MARKER_BASELINES: dict[str, dict[str, float]] = {
    "response_rate": {},
    "tmb": {"tmb": 0.5},
    "gep": {"gep": 0.5},
    "gep_tmb": {"gep": 0.4, "tmb": 0.4},
    "ifng": {"ifng": 0.5},
    "cytolytic": {"cytolytic": 0.5},
    "pd_l1": {"pd_l1": 0.5},
    "impres": {"impres": 0.5},
}
"""Each one's starting log-odds per standard deviation. Training patients only set the overall slope."""

_COMPONENTS = 30
_PROBABILITY_RANGE = (0.01, 0.99)


def fit_marker_baselines(data: FoldData) -> dict[str, Linear]:
    training = data.take(data.patients.training)
    return {
        name: fit_markers(training.patients, training.markers, marker_vector(weights))
        for name, weights in MARKER_BASELINES.items()
    }


def marker_probabilities(models: dict[str, Linear], markers: np.ndarray) -> dict[str, np.ndarray]:
    """Without the baselines that need a marker which none of these patients has."""
    absent = np.isnan(markers).all(axis=0)
    return {
        name: model.probability(markers, np.empty(0))
        for name, model in models.items()
        if not model.markers[absent].any()
    }


def predict_baselines(data: FoldData, boosting: Boosting, seed: int) -> pd.DataFrame:
    """The rows of `response_baselines`."""
    probabilities = marker_probabilities(fit_marker_baselines(data), data.markers)
    if data.patients.held_out.any():
        inputs = np.nan_to_num(data.inputs)
        probabilities["elastic_net"] = _elastic_net(data, inputs, seed)
        probabilities["pca_lightgbm"] = _pca_lightgbm(data, inputs, boosting, seed)
    return data.patients.predictions(probabilities, "baseline")


def _elastic_net(data: FoldData, inputs: np.ndarray, seed: int) -> np.ndarray:
    """Least squares on the 0/1 label, whose whole path is quicker than one logistic fit on so many genes."""
    rows = data.patients.training
    _, splits = inner_splits(data.patients.take(rows), seed)
    model = ElasticNetCV(l1_ratio=0.5, alphas=6, eps=0.15, cv=splits, tol=1e-3, precompute=False)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(inputs[rows], data.patients.labels[rows])
    return np.clip(model.predict(inputs).astype(float), *_PROBABILITY_RANGE)


def _pca_lightgbm(data: FoldData, inputs: np.ndarray, boosting: Boosting, seed: int) -> np.ndarray:
    rows = data.patients.training
    pca = PCA(min(_COMPONENTS, *inputs[rows].shape), iterated_power=2, random_state=seed).fit(inputs[rows])
    scores = pca.transform(inputs)
    return Trees.fit(scores[rows], data.patients.labels[rows], boosting, seed).probability(scores)

"""Layer-aware SHAP: what each hidden unit contributes to the outcome, by an XGBoost surrogate."""

import numpy as np
import pandas as pd

from pancancer_assets.methods.kernels.concordance import mean_c
from pancancer_assets.methods.statistics import auc
from pancancer_assets.methods.surrogate import fit_surrogate
from pancancer_assets.mortality.fold import Fold, SurvivalSplit
from pancancer_assets.mortality.model.activations import Layers
from pancancer_assets.mortality.model.network import FEATURE_LAYER, Dann
from pancancer_assets.mortality.outcomes import NO_PAIRS
from pancancer_assets.study.mortality import Explainer


def explain_layer(
    fold: SurvivalSplit, activation: np.ndarray, risk: np.ndarray, explainer: Explainer, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Every patient's SHAP values and surrogate prediction. Only training patients fit the surrogate."""
    rows = fold.training
    if explainer.target == "vital_status":
        model = fit_surrogate(activation[rows], fold.outcome.event[rows], "binary", explainer, seed)
    else:
        model = fit_surrogate(activation[rows], fold.centred(risk), "regression", explainer, seed)
    return model.unit_shap(activation), model.predict(activation)


def explain_features(
    fold: Fold, network: Dann, explainer: Explainer, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The feature layer's SHAP values, and the network's risks."""
    features = network.read(fold, (FEATURE_LAYER,))[FEATURE_LAYER]
    risk = network.risk_of_features(features)
    return explain_layer(fold, features, risk, explainer, seed)[0], risk


def explain_layers(
    fold: SurvivalSplit, network: Dann, activations: Layers, explainer: Explainer, seed: int
) -> tuple[Layers, pd.DataFrame]:
    """Each layer's SHAP values, and how well its surrogate predicts in-sample and held out."""
    risk = network.risk_of_features(activations[FEATURE_LAYER])
    shap, rows = {}, []
    for layer, activation in activations.items():
        shap[layer], prediction = explain_layer(fold, activation, risk, explainer, seed)
        for sample, members in fold.samples.items():
            outcome, values = fold.outcome[members], prediction[members]
            area = auc(outcome.event, values)
            concordance = mean_c(outcome.time, outcome.event, values, outcome.types)
            reason = NO_PAIRS if np.isnan(concordance) else "one outcome only" if np.isnan(area) else None
            rows.append((layer, sample, area, concordance, reason))
    return shap, pd.DataFrame(
        rows, columns=["layer", "sample", "vital_status_auc", "within_type_c", "reason"]
    )

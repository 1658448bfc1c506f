"""Each gene's contribution to the network's risk."""

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.lake.vectors import to_vectors
from pancancer_assets.methods.networks.attribution import integrated_gradients
from pancancer_assets.mortality.fold import Fold, at_most
from pancancer_assets.mortality.model.network import Dann

IG = "integrated_gradients"
SHOWN_GENES = 20
_BACKGROUND_PATIENTS, _BACKGROUND_STEPS = 12, 8


def attribute(network: Dann, x: np.ndarray, baseline: np.ndarray, steps: int = 50) -> np.ndarray:
    """Integrated Gradients of the risk from one baseline."""
    layer = network.first_layer
    return integrated_gradients(layer.weight, layer.bias, network.risk_from, x, baseline, steps)


def expected_gradients(network: Dann, x: np.ndarray, background: np.ndarray) -> np.ndarray:
    """SHAP values as SHAP's GradientExplainer defines them: Integrated Gradients averaged over baselines."""
    total = np.zeros(x.shape, np.float32)
    for baseline in background:
        total += attribute(network, x, baseline, _BACKGROUND_STEPS)
    return total / len(background)


def attribute_fold(
    fold: Fold, network: Dann, limit: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The attributions of up to `limit` patients, the genes' ranks, and the leading genes' values."""
    rows = at_most(fold.test if len(fold.test) else fold.training, limit, seed)
    x, keys = fold.x[rows], fold.keys.iloc[rows]
    in_training = np.isin(np.arange(len(fold.x)), fold.training)
    mean = fold.x.mean(axis=0, where=in_training[:, None], dtype=float).astype(np.float32)
    background = fold.x[at_most(fold.training, _BACKGROUND_PATIENTS, seed)]
    # A few patients' mean is far from everyone's, and would shift every attribution by the difference.
    background += mean - background.mean(axis=0)
    methods = {"shap": expected_gradients(network, x, background), IG: attribute(network, x, mean)}
    vectors, rankings, points = [], [], []
    for method, values in methods.items():
        ranking = _rank(values, x - mean).assign(method=method)
        vectors.append(keys.assign(method=method, attribution=to_vectors(values)))
        rankings.append(ranking.assign(gene=fold.genes[ranking.index]))
        points += [
            keys[PATIENT_KEY].assign(
                method=method,
                gene=fold.genes[column],
                rank=rank,
                attribution=values[:, column],
                expression=x[:, column],
            )
            for column, rank in ranking["rank"].head(SHOWN_GENES).items()
        ]
    return pd.concat(vectors), pd.concat(rankings), pd.concat(points)


def _rank(values: np.ndarray, change: np.ndarray) -> pd.DataFrame:
    """Genes by importance, indexed by column. The effect is the slope of attribution on expression."""
    effect = np.einsum("ij,ij->j", values, change) / (np.einsum("ij,ij->j", change, change) + 1e-12)
    frame = pd.DataFrame({"importance": np.abs(values).mean(axis=0), "effect": effect})
    return frame.sort_values("importance", ascending=False, kind="stable").assign(
        rank=np.arange(len(frame)) + 1
    )

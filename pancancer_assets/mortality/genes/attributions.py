"""Each gene's contribution to the network's risk."""

import numpy as np
import pandas as pd
import torch

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.lake.vectors import to_vectors
from pancancer_assets.methods.networks.attribution import integrated_gradients
from pancancer_assets.methods.resampling import at_most
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.network import Dann

IG = "integrated_gradients"
SHOWN_GENES = 20
_SHAP_SAMPLES = 64


def attribute(network: Dann, x: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Integrated Gradients of the risk from one baseline."""
    layer = network.first_layer
    return integrated_gradients(layer.weight, layer.bias, network.risk_from, x, baseline)


class _Risk(torch.nn.Module):
    def __init__(self, network: Dann) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.network.risk_from(self.network.first_layer(x))[:, None]


def expected_gradients(network: Dann, x: np.ndarray, background: np.ndarray, seed: int) -> np.ndarray:
    """SHAP values of the risk, by the shap package."""
    from shap import GradientExplainer

    x_rows, background_rows = (
        torch.tensor(rows, device=network.first_layer.weight.device) for rows in (x, background)
    )
    explainer = GradientExplainer(_Risk(network), background_rows, batch_size=_SHAP_SAMPLES)
    return explainer.shap_values(x_rows, _SHAP_SAMPLES, rseed=seed)[..., 0].astype(np.float32)


def attribute_fold(
    fold: Fold, network: Dann, limit: int, with_shap: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The attributions of up to `limit` patients, the genes' ranks, and the leading genes' values."""
    rows = at_most(fold.held_out if len(fold.held_out) else fold.training, limit, seed)
    x, keys = fold.x[rows], fold.keys.iloc[rows]
    in_training = np.isin(np.arange(len(fold.x)), fold.training)
    mean = fold.x.mean(axis=0, where=in_training[:, None], dtype=float).astype(np.float32)
    methods = {IG: attribute(network, x, mean)}
    if with_shap:
        methods["shap"] = expected_gradients(
            network, x, fold.x[at_most(fold.training, _SHAP_SAMPLES, seed)], seed
        )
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

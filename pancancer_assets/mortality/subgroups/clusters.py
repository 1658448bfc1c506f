"""Leiden clusters of the feature layer's SHAP values."""

import numpy as np
import pandas as pd

from pancancer_assets.methods.clustering import assign, leiden, leiden_stability
from pancancer_assets.mortality.explanation.layer_shap import explain_features
from pancancer_assets.mortality.explanation.maps import anchor_of, map_patients, with_map
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.network import Dann
from pancancer_assets.study.analysis import Umap
from pancancer_assets.study.mortality import Clusters, Explainer


def find_clusters(
    fold: Fold, network: Dann, explainer: Explainer, settings: Clusters, umap: Umap, seed: int, final: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every patient's cluster, and a row for each cluster. They are numbered by rising training risk."""
    shap, risk = explain_features(fold, network, explainer, seed)
    if network.aligned:
        # The last units hold the risk that no program carries, and would only cut the patients by risk.
        shap = shap[:, : len(network.aligned.weights)]
    position = map_patients(fold, shap, umap, seed, anchor_of(fold, seed))
    points, rows = position if settings.space == "map" else shap, fold.training
    found = leiden(points[rows], settings.leiden, seed)

    members = pd.DataFrame({"event": fold.outcome.event[rows], "risk": fold.centred(risk)})
    summary = members.groupby(found).agg(
        patients=("risk", "size"), events=("event", "sum"), mean_risk=("risk", "mean")
    )
    summary = summary.sort_values("mean_risk", kind="stable").assign(cluster=np.arange(len(summary)))

    labels = np.empty(len(points), np.int64)
    labels[rows] = summary["cluster"].loc[found]
    others = np.setdiff1d(np.arange(len(points)), rows)
    if len(others):
        labels[others] = assign(points[rows], labels[rows], points[others])
    sizes = summary["patients"].to_numpy()
    order = (sizes.cumsum() - sizes / 2) / len(rows)
    patients = with_map(fold.keys, position).assign(
        cluster=labels,
        risk_order=order[labels],
        risk_third=_thirds(fold, risk),
        time=fold.outcome.time,
        event=np.where(fold.outcome.known, fold.outcome.event, np.nan),
    )
    stability = leiden_stability(points[rows], found, settings.leiden, seed) if final else np.nan
    why = "one cluster" if len(summary) == 1 else "stability is measured in the final fold, if asked for"
    return patients, summary.assign(stability=stability, reason=why if np.isnan(stability) else None)


def _thirds(fold: Fold, risk: np.ndarray) -> np.ndarray:
    """Each patient's third of the risk, as the training patients of their type divide it."""
    types, training = pd.Series(fold.outcome.types), pd.Series(risk).iloc[fold.training]
    cuts = (
        types.map(training.groupby(types).quantile(share)).fillna(training.quantile(share))
        for share in (1 / 3, 2 / 3)
    )
    return np.array(["low", "middle", "high"])[sum((risk > cut).to_numpy(int) for cut in cuts)]

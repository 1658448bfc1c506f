"""Each gene's contribution to the network's risk."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.lake.vectors import to_vectors
from pancancer_assets.methods.networks.attribution import Integrator, by_captum, integrated_gradients
from pancancer_assets.methods.resampling import at_most, members
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.network import Dann

IG = "integrated_gradients"
SHOWN_GENES = 20
_SHAP_SAMPLES = 64
_VALUES_IN_A_CASE = 2**14


def attribute(
    network: Dann, data: Fold, baseline: np.ndarray, integrate: Integrator = by_captum
) -> np.ndarray:
    """Integrated Gradients of the risk from one baseline."""

    def within(x: np.ndarray, risk: _Risk) -> np.ndarray:
        return integrated_gradients(*network.gene_weights, risk.from_projection, x, baseline, integrate)

    return _by_alignment(network, data, within)


def expected_gradients(network: Dann, data: Fold, background: np.ndarray, seed: int) -> np.ndarray:
    """SHAP values of the risk, by the shap package.

    It takes its cases one by one, so each case is several patients, whose risks are summed. Each
    has the background in another order, so that they draw different baselines.
    """
    from shap import GradientExplainer

    def within(x: np.ndarray, risk: _Risk) -> np.ndarray:
        patients, others = (torch.tensor(each, device=risk.reference.device) for each in (x, background))
        cases = patients.split(max(1, _VALUES_IN_A_CASE // x.shape[1]))
        explainers = {
            size: GradientExplainer(
                risk,
                others[(torch.arange(len(others))[:, None] + torch.arange(size)) % len(others)],
                batch_size=_SHAP_SAMPLES,
            )
            for size in set(map(len, cases))
        }
        found = [
            explainers[len(case)].shap_values(case[None], _SHAP_SAMPLES, rseed=seed + number)[0, ..., 0]
            for number, case in enumerate(cases)
        ]
        return np.concatenate(found)

    return _by_alignment(network, data, within)


class _Risk(torch.nn.Module):
    """The network's risk for patients who share an alignment."""

    def __init__(self, network: Dann, reference: torch.Tensor) -> None:
        super().__init__()
        self.network, self.reference = network, reference

    def from_projection(self, first: torch.Tensor) -> torch.Tensor:
        return self.network.risk_from(first, self.reference.expand(len(first)))

    def forward(self, cases: torch.Tensor) -> torch.Tensor:
        risks = self.from_projection(self.network.project(cases.flatten(0, 1)))
        return risks.view(len(cases), -1).sum(dim=1, keepdim=True)


def _by_alignment(
    network: Dann, data: Fold, explain: Callable[[np.ndarray, _Risk], np.ndarray]
) -> np.ndarray:
    references, values = network.reference_of(data.outcome.types), np.empty(data.x.shape, np.float32)
    for rows in members(references.cpu(), len(values)):
        values[rows] = explain(data.x[rows], _Risk(network, references[rows[0]]))
    return values


def attribute_fold(
    fold: Fold, network: Dann, limit: int, with_shap: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The attributions of up to `limit` patients, the genes' ranks, and the leading genes' values."""
    rows = at_most(fold.held_out if len(fold.held_out) else fold.training, limit, seed)
    shown, keys = fold.take(rows), fold.keys.iloc[rows]
    x = shown.x
    in_training = np.isin(np.arange(len(fold.x)), fold.training)
    mean = fold.x.mean(axis=0, where=in_training[:, None], dtype=float).astype(np.float32)
    methods = {IG: attribute(network, shown, mean)}
    if with_shap:
        methods["shap"] = expected_gradients(
            network, shown, fold.x[at_most(fold.training, _SHAP_SAMPLES, seed)], seed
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

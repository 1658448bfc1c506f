"""The genes that mark each cluster, from a classifier of cluster by expression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import classification_report

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.methods.resampling import at_most
from pancancer_assets.methods.surrogate import fit_surrogate
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.study.mortality import ClusterGenes

RANKED_GENES, SHOWN_GENES = 100, 10
LEAST_DIFFERENCE = 0.2
"""A classifier also uses a gene that is middling in a cluster. A marker is this many SDs high or low."""

_PARTS = 3
_EXPLAINED_PATIENTS = 1500


@dataclass(frozen=True)
class _Explained:
    """SHAP values, by patient, cluster and screened gene, of patients whom the classifier did not see."""

    rows: np.ndarray
    columns: np.ndarray
    shap: np.ndarray

    def of(self, cluster: int, column: int) -> np.ndarray:
        return self.shap[:, cluster, self.columns == column].sum(axis=1)


def _unseen_parts(fold: Fold, labels: np.ndarray, share: float | None, seed: int) -> list[np.ndarray]:
    """Masks over the training patients. Dealing along a sorted line balances even a cluster of one."""
    strata = labels if share is None else fold.outcome.event[fold.training]
    place = np.argsort(np.lexsort((np.random.default_rng(seed).random(len(strata)), strata)))
    if share is None:
        return [place % _PARTS == part for part in range(_PARTS)]
    return [np.ceil((place + 1) * share) == np.ceil(place * share)]


def explain_clusters(
    fold: Fold, clusters: np.ndarray, settings: ClusterGenes, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The classification report, each cluster's ranked genes, and the leading genes' SHAP values."""
    rows, labels = fold.training, clusters[fold.training]
    count = int(labels.max()) + 1
    if count == 1:
        unscored = dict.fromkeys(["precision", "recall", "f1"], np.nan)
        report = {"label": "macro avg", **unscored, "support": len(rows), "reason": "one cluster"}
        return pd.DataFrame([report]), pd.DataFrame(), pd.DataFrame()
    guesses, explained = np.full(len(rows), -1), []
    parts = _unseen_parts(fold, labels, settings.training_share, seed)
    for unseen in parts:
        model = fit_surrogate(fold.x[rows[~unseen]], labels[~unseen], "multiclass", settings, seed, count)
        guesses[unseen] = model.predict(fold.x[rows[unseen]]).argmax(axis=1)
        shown = at_most(rows[unseen], _EXPLAINED_PATIENTS // len(parts), seed)
        explained.append(_Explained(shown, model.columns, model.class_shap(fold.x[shown])))
    scored = guesses >= 0
    return _report(labels[scored], guesses[scored], count), *_genes(fold, clusters, count, explained)


def _report(labels: np.ndarray, guesses: np.ndarray, count: int) -> pd.DataFrame:
    report = classification_report(labels, guesses, labels=range(count), output_dict=True, zero_division=0)
    table = pd.DataFrame(
        {label: report[label] for label in [*map(str, range(count)), "macro avg", "weighted avg"]}
    ).T
    return table.rename(columns={"f1-score": "f1"}).rename_axis("label").reset_index().assign(reason=None)


def _genes(
    fold: Fold, clusters: np.ndarray, count: int, explained: list[_Explained]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    shown = np.concatenate([part.rows for part in explained])
    importance = np.zeros((count, len(fold.genes)))
    for part in explained:
        importance[:, part.columns] += np.abs(part.shap).sum(axis=0) / len(shown)
    keys, rankings, points = fold.patients[PATIENT_KEY].iloc[shown], [], []
    for cluster in range(count):
        member = clusters[fold.training] == cluster
        contrast = np.zeros(len(fold.x), np.float32)
        contrast[fold.training] = np.where(member, 1 / member.sum(), -1 / (~member).sum())
        difference = contrast @ fold.x
        columns = np.argsort(-importance[cluster], kind="stable")
        marks = (importance[cluster] > 0) & (np.abs(difference) >= LEAST_DIFFERENCE)
        columns = columns[marks[columns]][:RANKED_GENES]
        ranking = {
            "cluster": cluster,
            "gene": fold.genes[columns],
            "rank": np.arange(len(columns)) + 1,
            "expression": np.where(difference[columns] > 0, "high", "low"),
            "importance": importance[cluster, columns],
            "mean_difference": difference[columns],
        }
        rankings.append(pd.DataFrame(ranking))
        points += [
            keys.assign(
                cluster=cluster,
                gene=fold.genes[column],
                rank=rank,
                member=clusters[shown] == cluster,
                shap=np.concatenate([part.of(cluster, column) for part in explained]),
                expression=fold.x[shown, column],
            )
            for rank, column in enumerate(columns[:SHOWN_GENES], start=1)
        ]
    return pd.concat(rankings), pd.concat(points) if points else pd.DataFrame()

"""UMAPs of a fold's patients, and how well vital status and cancer type separate in them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY, Cohort
from pancancer_assets.lake.vectors import to_matrix
from pancancer_assets.methods.manifolds import pca, separation_scores, umap
from pancancer_assets.methods.neighbours import with_the_rest
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.mortality.scaling import gene_moments
from pancancer_assets.study.analysis import Umap
from pancancer_assets.study.mortality import Endpoint

INPUT_COMPONENTS = 50
_INPUT_GENES = 10_000
_ANCHOR_GENES = 500


def map_input(cohort: Cohort, settings: Umap, seed: int) -> pd.DataFrame:
    """All patients' log expression. The components come from the 10,000 genes that vary most."""
    _, means, variation = gene_moments(cohort.expression, np.arange(len(cohort.patients)))
    kept = np.sort(np.argsort(-variation, kind="stable")[:_INPUT_GENES])
    values = cohort.expression.take(kept, axis=1)
    values -= means[kept].astype(np.float32)
    values[np.isnan(values)] = 0
    return with_map(cohort.patients[PATIENT_KEY], umap(pca(values, INPUT_COMPONENTS, seed), settings, seed))


def with_map(keys: pd.DataFrame, position: np.ndarray) -> pd.DataFrame:
    return keys.assign(x=position[:, 0], y=position[:, 1])


def anchor_of(fold: Fold, seed: int) -> np.ndarray:
    """A fixed map of the training patients' input, which turns every epoch's map the same way up."""
    return pca(fold.x[:, :: len(fold.genes) // _ANCHOR_GENES + 1][fold.training], 2, seed)


def map_patients(
    fold: Fold, values: np.ndarray, settings: Umap, seed: int, anchor: np.ndarray | None = None
) -> np.ndarray:
    """The training patients are laid out. The others are placed among their nearest, and move nobody."""
    return with_the_rest(values, fold.training, umap(values[fold.training], settings, seed, anchor))


def separation(
    spaces: dict[str, np.ndarray], outcome: Outcome, samples: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Silhouette and Calinski-Harabasz scores for each space, sample of patients, and grouping."""
    rows: list[Sequence[object]] = []
    for sample, members in samples.items():
        groupings = {"vital_status": outcome.event[members], "cancer_type": outcome.types[members]}
        for space, values in spaces.items():
            for grouping, scores in separation_scores(values[members], groupings).items():
                reason = "needs two groups, with spread within them" if np.isnan(scores).any() else None
                rows.append((sample, space, grouping, *scores, reason))
    return pd.DataFrame(
        rows, columns=["sample", "space", "grouping", "silhouette", "calinski_harabasz", "reason"]
    )


def map_attributions(
    attributions: pd.DataFrame, patients: pd.DataFrame, endpoint: Endpoint, settings: Umap, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each method's map of one fold's attributed patients, and its scores."""
    maps, scores = [], []
    for method, frame in attributions.groupby("method", sort=False):
        values, keys = to_matrix(frame["attribution"]), frame[[*PATIENT_KEY, "split"]]
        outcome = Outcome.of(keys.merge(patients, "left", PATIENT_KEY), endpoint)
        position = umap(values, settings, seed)
        sample = "held_out" if (keys["split"] == "test").all() else "training"
        maps.append(with_map(keys, position).assign(method=method))
        spaces = {"map": position, "full": values}
        scores.append(
            separation(spaces, outcome, {sample: np.flatnonzero(outcome.known)}).assign(method=method)
        )
    return pd.concat(maps), pd.concat(scores)

"""Each pathway's activity, and how any set of values differs between the clusters."""

from itertools import combinations

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.methods.statistics import mann_whitney
from pancancer_assets.response.clusters.names import NON_RESPONDING, RESPONDING
from pancancer_assets.response.fold import FoldLatents
from pancancer_assets.response.latents.associations import exploratory

MIN_DIFFERENCE = 0.03
ONE_CLUSTER = "there is only one cluster"


def activity_latents(associations: pd.DataFrame) -> np.ndarray:
    """Which latents stand for their pathway: its clustered ones, or else its first."""
    unclustered = ~associations.groupby("pathway")["clustered"].transform("any")
    return (associations["clustered"] | (unclustered & ~associations["pathway"].duplicated())).to_numpy(bool)


def by_cluster(values: np.ndarray, clusters: np.ndarray) -> pd.DataFrame:
    """For each column: its median in each kind of cluster, and Cliff's delta between the two ends."""

    def median(rows: np.ndarray) -> np.ndarray:
        return np.median(values[rows], axis=0) if rows.any() else np.full(values.shape[1], np.nan)

    names = np.unique(clusters)
    ends = np.isin(clusters, [NON_RESPONDING, RESPONDING])
    return pd.DataFrame(
        {
            "median_nr": median(clusters == NON_RESPONDING),
            "median_mixed": median(~ends),
            "median_r": median(clusters == RESPONDING),
            "leading_cluster": names[np.argmax([median(clusters == name) for name in names], axis=0)],
            "cliffs_delta": _delta(values, clusters, RESPONDING, NON_RESPONDING) if ends.any() else np.nan,
        }
    )


def _delta(values: np.ndarray, clusters: np.ndarray, first: str, second: str) -> np.ndarray:
    rows = np.isin(clusters, [first, second])
    return mann_whitney(values[rows], clusters[rows] == first)["cliffs_delta"].to_numpy()


def measure_activity(
    latents: FoldLatents, masks: pd.DataFrame, associations: pd.DataFrame, clusters: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of `pathway_activity` and, from the training patients, of `pathway_contrasts`."""
    chosen, training = activity_latents(associations), latents.training
    pathways = associations["pathway"].to_numpy()[chosen]
    medians = pd.DataFrame(latents.values[:, chosen].T).groupby(pathways, sort=False).median().to_numpy().T
    activity = (medians - medians[training].mean(axis=0)) / np.maximum(medians[training].std(axis=0), 1e-6)
    long = masks[["pathway"]].merge(latents.patients[PATIENT_KEY], how="cross")

    values, names = activity[training], clusters["cluster"].to_numpy(str)[training]
    deltas = [np.abs(_delta(values, names, *pair)) for pair in combinations(np.unique(names), 2)]
    centres = pd.DataFrame(values).groupby(names).median()
    table = masks[["pathway", "category"]].join(by_cluster(values, names))
    table["clustered"] = associations.groupby("pathway", sort=False)["clustered"].any().to_numpy()
    table["max_abs_delta"] = np.max(deltas, axis=0) if deltas else np.nan
    table["retained"] = table["clustered"] & (centres.max() - centres.min() > MIN_DIFFERENCE)
    table["reason"] = exploratory(associations) if deltas else ONE_CLUSTER
    return long.assign(activity=activity.T.ravel()), table

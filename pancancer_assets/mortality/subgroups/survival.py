"""Whether the clusters differ in survival, and whether they are free of cancer type."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.evaluation.cluster_survival import cluster_hazards, curves, difference, trend
from pancancer_assets.mortality.clinical import covariates
from pancancer_assets.study.base import FINAL_FOLD

ALL_FOLDS = "cv"
RISK_GROUPS = np.array(["low", "middle", "high"])


def cluster_survival(
    clusters: pd.DataFrame, patients: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The clusters' tests, Kaplan-Meier curves, hazard ratios and counts by type."""
    frame = clusters.merge(patients[[*PATIENT_KEY, "cancer_type", "age", "stage"]], "left", PATIENT_KEY)
    frame["in_sample"] = frame["split"] != "test"
    frame["sample"] = np.where(frame["in_sample"], "training", "held_out")
    counts = (
        frame.groupby(["fold", "sample", "cluster", "cancer_type"]).size().rename("patients").reset_index()
    )
    followed = frame[frame["time"].notna()].assign(stratum=frame["cancer_type"], order=frame["risk_order"])
    tests, lines, hazards = [], [], []
    for fold, sample, part in _parts(followed):
        keys = {"fold": fold, "sample": sample}
        tests.append(_tests(part).assign(**keys))
        lines.append(curves(part).assign(**keys))
        if fold in (ALL_FOLDS, FINAL_FOLD):
            hazards.append(cluster_hazards(part).assign(adjusted=False, **keys))
            hazards.append(cluster_hazards(part, _age_and_stage(part)).assign(adjusted=True, **keys))
    drawn, ratios = (pd.concat(parts).rename(columns={"group": "risk_group"}) for parts in (lines, hazards))
    return pd.concat(tests), drawn, ratios, counts


def _parts(frame: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The held-out patients of all folds together, then each fold's own."""
    pooled = frame[(frame["sample"] == "held_out") & (frame["fold"] != FINAL_FOLD)]
    yield ALL_FOLDS, "held_out", pooled.assign(group=RISK_GROUPS[(3 * pooled["order"]).astype(int)])
    for (fold, sample), part in frame.groupby(["fold", "sample"]):
        yield fold, sample, part.assign(group="cluster " + part["cluster"].astype(str))


def _tests(part: pd.DataFrame) -> pd.DataFrame:
    tests = {
        "trend": trend(part),
        "logrank": difference(part),
        "logrank_unstratified": difference(part, False),
    }
    tests["type_ami"] = tests["trend"] | {"statistic": np.nan, "p_value": np.nan, "reason": "one cancer type"}
    if part["cancer_type"].nunique() > 1:
        folds = [
            adjusted_mutual_info_score(rows["cancer_type"], rows["cluster"])
            for _, rows in part.groupby("fold")
        ]
        tests["type_ami"] |= {"statistic": np.mean(folds), "reason": None}
    return pd.DataFrame(tests.values()).assign(test=list(tests))


def _age_and_stage(part: pd.DataFrame) -> pd.DataFrame:
    values = covariates(part).drop(columns="male")
    return values.fillna(values.mean().fillna(0)).join(values[["age", "II"]].isna().add_prefix("no "))

"""Whether the clusters differ in survival, and whether they are free of cancer type."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special
from sklearn.metrics import adjusted_mutual_info_score

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.evaluation.pooling import POOLING_VARIANCE, widened
from pancancer_assets.methods.cox import hazard_ratios
from pancancer_assets.methods.survival import Test, kaplan_meier, log_rank, trend_test
from pancancer_assets.mortality.clinical import covariates
from pancancer_assets.study.base import FINAL_FOLD

POOLED = "cv"
RISK_GROUPS = np.array(["low", "middle", "high"])


def cluster_survival(
    clusters: pd.DataFrame, patients: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The clusters' tests, Kaplan-Meier curves, hazard ratios and counts by type."""
    frame = clusters.merge(patients[[*PATIENT_KEY, "cancer_type", "age", "stage"]], "left", PATIENT_KEY)
    frame["sample"] = np.where(frame["split"] == "test", "held_out", "training")
    frame["stratum"] = frame.groupby(["fold", "cancer_type"]).ngroup()
    counts = (
        frame.groupby(["fold", "sample", "cluster", "cancer_type"]).size().rename("patients").reset_index()
    )
    tests, curves, hazards = [], [], []
    for fold, sample, part in _parts(frame[frame["time"].notna()]):
        keys, inflation = {"fold": fold, "sample": sample}, POOLING_VARIANCE if fold == POOLED else 1.0
        tests.append(_tests(part, inflation).assign(**keys))
        curve = kaplan_meier(part["time"], part["event"], part["risk_group"])
        curves.append(curve.rename(columns={"group": "risk_group"}).assign(**keys))
        if fold in (POOLED, FINAL_FOLD):
            hazards += [_hazards(part, adjusted, inflation).assign(**keys) for adjusted in (False, True)]
    return pd.concat(tests), pd.concat(curves), pd.concat(hazards), counts


def _parts(frame: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The held-out patients of all folds together, then each fold's own. Groups come in order of risk."""
    frame = frame.sort_values("risk_order", kind="stable")
    pooled = frame[(frame["sample"] == "held_out") & (frame["fold"] != FINAL_FOLD)]
    yield POOLED, "held_out", pooled.assign(risk_group=RISK_GROUPS[(3 * pooled["risk_order"]).astype(int)])
    for (fold, sample), part in frame.groupby(["fold", "sample"]):
        yield fold, sample, part.assign(risk_group="cluster " + part["cluster"].astype(str))


def _tests(part: pd.DataFrame, inflation: float) -> pd.DataFrame:
    time, event = part["time"], part["event"]
    tests = {"trend": widened(trend_test(time, event, part["risk_order"], part["stratum"]), inflation)}
    for name, strata in {"logrank": part["stratum"], "logrank_unstratified": None}.items():
        tests[name] = widened(log_rank(time, event, part["risk_group"], strata), inflation)
    tests["type_ami"] = Test(reason="one cancer type")
    if part["cancer_type"].nunique() > 1:
        folds = [
            adjusted_mutual_info_score(rows["cancer_type"], rows["cluster"])
            for _, rows in part.groupby("fold")
        ]
        tests["type_ami"] = Test(float(np.mean(folds)))
    table = pd.DataFrame(tests.values()).drop(columns="df")
    return table.assign(test=list(tests), n=len(part), events=int(event.sum()))


def _hazards(part: pd.DataFrame, adjusted: bool, inflation: float) -> pd.DataFrame:
    groups = part.groupby("risk_group", sort=False).agg(n=("event", "size"), events=("event", "sum"))
    design = pd.get_dummies(part["risk_group"])[groups.index[1:]].astype(float)
    if adjusted:
        values = covariates(part).drop(columns="male")
        design = design.join(values.fillna(values.mean().fillna(0))).join(
            values[["age", "II"]].isna().add_prefix("no ")
        )
    ratios = hazard_ratios(design, part["time"], part["event"], part["stratum"]).set_index("term")
    ratios = ratios.reindex(groups.index).astype({"reason": object})
    for end in ("ci_low", "ci_high"):
        ratios[end] = ratios["hazard_ratio"] * (ratios[end] / ratios["hazard_ratio"]) ** np.sqrt(inflation)
    ratios["p_value"] = special.chdtrc(1, special.chdtri(1, ratios["p_value"]) / inflation)
    ratios.loc[groups.index[0], ["hazard_ratio", "reason"]] = 1.0, "the reference group"
    return groups.join(ratios).reset_index().assign(adjusted=adjusted)

"""Whether clusters of patients differ in survival.

Each function takes a row for each patient, with `time`, `event`, `fold`, the cluster's name in `group`, its
place in the order of training risk in `order`, and the `stratum` that patients are compared within.
"""

import numpy as np
import pandas as pd
from scipy import special

from pancancer_assets.methods.cox import hazard_ratios
from pancancer_assets.methods.survival import Test, log_rank, trend_test

POOLING_VARIANCE = 2.0
"""Fold A's outcomes shape fold B's clusters and B's shape A's, so a chance likeness between two folds
counts twice in a pooled statistic. With no true signal, that up to doubles its variance."""


def trend(rows: pd.DataFrame) -> dict[str, object]:
    """The log-rank test for a trend over the clusters' order, as a row of a tests table."""
    return _row(rows, trend_test(rows["time"], rows["event"], rows["order"], _strata(rows)))


def difference(rows: pd.DataFrame, stratified: bool = True) -> dict[str, object]:
    """The log-rank test of any difference between the clusters, as a row of a tests table."""
    return _row(
        rows, log_rank(rows["time"], rows["event"], rows["group"], _strata(rows) if stratified else None)
    )


def cluster_hazards(rows: pd.DataFrame, covariates: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each cluster's hazard ratio against the first in order, adjusted for any covariates."""
    groups = rows.sort_values("order", kind="stable").groupby("group", sort=False)
    sizes = groups.agg(n=("event", "size"), events=("event", "sum"))
    design = pd.concat([pd.get_dummies(rows["group"])[sizes.index[1:]], covariates], axis=1).astype(float)
    ratios = hazard_ratios(design, rows["time"], rows["event"], _strata(rows)).set_index("term")
    ratios, variance = ratios.reindex(sizes.index).astype({"reason": object}), _variance(rows)
    for end in ("ci_low", "ci_high"):
        ratios[end] = ratios["hazard_ratio"] * (ratios[end] / ratios["hazard_ratio"]) ** np.sqrt(variance)
    ratios["p_value"] = _widened(ratios["p_value"], 1, variance)
    ratios.loc[sizes.index[0], ["hazard_ratio", "reason"]] = 1.0, "the reference group"
    return sizes.join(ratios).reset_index()


def _row(rows: pd.DataFrame, test: Test) -> dict[str, object]:
    return {
        "n": len(rows),
        "events": int(rows["event"].sum()),
        "statistic": test.statistic,
        "p_value": _widened(test.p_value, test.df, _variance(rows)),
        "reason": test.reason if len(rows) else "no patients with survival times",
    }


def _strata(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby(["fold", "stratum"]).ngroup()


def _variance(rows: pd.DataFrame) -> float:
    return POOLING_VARIANCE if rows["fold"].nunique() > 1 else 1.0


def _widened(p_value: float | pd.Series, df: float, variance: float) -> float | pd.Series:
    """A z or chi-squared test's p-value, if its null variance is this many times more."""
    return special.chdtrc(df, special.chdtri(df, p_value) / variance)

"""The paper's names for clusters, which let those of different folds be pooled."""

import pandas as pd

NON_RESPONDING, RESPONDING = "C1-NR", "C2-R"


def name_clusters(response_rates: pd.Series) -> pd.Series:
    """Each cluster's name, from its training response rate. Where the rates do not differ, all are mixed."""
    ranked = list(response_rates.sort_values(kind="stable").index)
    ends = {ranked.pop(0): NON_RESPONDING, ranked.pop(): RESPONDING} if response_rates.nunique() > 1 else {}
    return pd.Series(ends | {label: f"C{number}-Mixed" for number, label in enumerate(ranked, 3)})

"""A model's scores in validation cohorts."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pancancer_assets.report.charts.panels import draw_intervals
from pancancer_assets.report.charts.style import explained, label, panels
from pancancer_assets.report.colours import ROLES
from pancancer_assets.report.wording import reason_in


def draw_validation(cohorts: pd.DataFrame, scores: pd.DataFrame, metric: str) -> Figure:
    """Each cohort and their pool, beside the pooled paired differences, which are also the marks' key."""
    if scores.empty:
        return explained(reason_in(cohorts))
    height = 1.2 + max(0.36 * (len(cohorts) + 1), 0.24 * scores.title.nunique())
    figure, (left, right) = panels(2, 2, height, width_ratios=(3, 2))
    scores = scores.assign(row=scores.subset.where(scores.subset_kind == "cohort", ""))
    order = [*cohorts.cohort, ""]
    main = scores[scores.role == "main"].set_index("row").reindex(order)
    main["reason"] = main.reason.where(main.role.notna(), [*cohorts.reason, None])
    names = [f"{label(row.cohort, 28)} ({row.scored:,})" for row in cohorts.itertuples()]
    draw_intervals(left, main, [*names, f"Pooled ({cohorts.scored.sum():,})"], 0.5, ROLES["main"])
    left.set(title="Each cohort", xlabel=metric)
    others = scores.query("row == '' and role != 'main'").sort_values("lead", kind="stable")
    paired = others.assign(value=np.nan, ci_low=others.lead_low, ci_high=others.lead_high)
    paired["reason"] = others.reason.where(others.lead.isna(), "")
    draw_intervals(right, paired, [label(title, 44) for title in others.title], 0, ROLES["baseline"])
    right.set(title="Pooled paired difference", xlabel="Main model minus this one")
    for place, (model, marker) in enumerate(zip(others.itertuples(), cycle("Ds^vPX<>p*hd"), strict=False)):
        look: dict[str, Any] = {
            "marker": marker,
            "color": ROLES[str(model.role)],
            "linewidths": 0,
            "zorder": 3,
        }
        values = scores[scores.title == model.title].set_index("row").value.reindex(order)
        left.scatter(values, np.arange(len(order)) + 0.3, s=22, alpha=0.7, **look)
        right.scatter(model.lead, place, s=40, **look)
    return figure

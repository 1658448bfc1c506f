"""Draw the held-out scores of survival."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pancancer_assets.report.charts.panels import (
    draw_calibration,
    draw_intervals,
    draw_leaderboard,
)
from pancancer_assets.report.charts.style import (
    explain,
    explained,
    key_below,
    label,
    panels,
)
from pancancer_assets.report.colours import BLUE, ROLES, VERMILION
from pancancer_assets.report.wording import SCHEMES, counted


def leaderboard(scores: pd.DataFrame) -> Figure:
    metrics = {"within_type_c": "Within-type C", "pooled_c": "Pooled C", "auc_3y": "Pooled AUC at 3 years"}
    return draw_leaderboard(scores, dict.fromkeys(metrics, 0.5), metrics)


def by_type(scores: pd.DataFrame) -> Figure:
    main = scores[scores.role == "main"]
    if main.empty:
        return explained("No cancer type has a score of its own.")
    types = main[main.scheme == "cv"].sort_values("value", ascending=False, kind="stable")
    names = [f"{label(row.cancer_type, 28)} ({row.patients:,}; {row.events:,})" for row in types.itertuples()]
    figure, axes = panels(main.scheme.nunique(), 3, 1.3 + 0.22 * len(types), sharex=True, sharey=True)
    for ax, (scheme, rows) in zip(axes, main.groupby("scheme"), strict=True):
        draw_intervals(ax, rows.set_index("cancer_type").reindex(types.cancer_type), names, 0.5, VERMILION)
        baseline = scores[(scores.role == "baseline") & (scores.scheme == scheme)].set_index("cancer_type")
        values = baseline.value.reindex(types.cancer_type)
        ax.scatter(values, np.arange(len(types)) + 0.25, marker="D", s=12, color=BLUE)
        ax.set(title=SCHEMES[str(scheme)].capitalize(), xlabel="Concordance")
    roles = dict(zip(scores.title, scores.role, strict=True))
    markers = {model: "o" if role == "main" else "D" for model, role in roles.items()}
    key_below(figure, {model: ROLES[role] for model, role in roles.items()}, markers)
    return figure


def calibration(bins: pd.DataFrame) -> Figure:
    figure, axes = panels(3, 3, 3.4)
    for ax, years in zip(axes, (1, 3, 5), strict=True):
        rows = bins[bins.years == years].dropna(subset="observed")
        ax.set(title=f"At {counted(years, 'year')}", xlabel="Predicted survival", ylabel="Observed survival")
        if rows.empty:
            explain(ax, "Too few patients have a prediction and follow-up this far.")
        else:
            draw_calibration(ax, rows, VERMILION)
    return figure

"""Draw the scores and the programs in the validation cohorts."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pancancer_assets.report.charts.panels import draw_intervals
from pancancer_assets.report.charts.style import annotate_rows, explained, key_below, label, panels
from pancancer_assets.report.charts.validation import draw_validation
from pancancer_assets.report.colours import BLUE, VERMILION
from pancancer_assets.report.wording import reason_in


def validation(cohorts: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    return draw_validation(cohorts, scores, "Within-type C")


def replication(programs: pd.DataFrame) -> Figure:
    if programs.value.isna().all():
        return explained(reason_in(programs))
    figure, (ax,) = panels(1, 1, 1.2 + 0.28 * len(programs))
    names = [f"{row.program}. {label(row.name, 56)}" for row in programs.itertuples()]
    draw_intervals(ax, programs, names, 1, VERMILION)
    ax.scatter(programs.study_hazard_ratio, np.arange(len(programs)) + 0.25, marker="D", s=12, color=BLUE)
    ax.set_xlabel("Adjusted hazard ratio")
    annotate_rows(ax, programs.verdict.astype("string").fillna(""))
    key_below(figure, {"validation cohorts": VERMILION, "the study": BLUE}, {"the study": "D"})
    return figure

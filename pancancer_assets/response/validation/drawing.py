"""Draw the scores in the validation cohorts."""

import pandas as pd
from matplotlib.figure import Figure

from pancancer_assets.report.charts.style import explained, sheet
from pancancer_assets.report.charts.validation import draw_validation, height_of
from pancancer_assets.report.wording import reason_in


def validation(cohorts: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    if scores.empty:
        return explained(reason_in(cohorts))
    figure = sheet(height_of(cohorts, scores))
    draw_validation(figure, cohorts, scores, "AUC within cohort")
    return figure

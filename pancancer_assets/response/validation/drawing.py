"""Draw the scores in the validation cohorts."""

import pandas as pd
from matplotlib.figure import Figure

from pancancer_assets.report.charts.validation import draw_validation


def validation(cohorts: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    return draw_validation(cohorts, scores, "AUC")

"""The figure of a line's validation cohorts, as both lines declare it."""

from pancancer_assets.report.figure import FigureSpec


def validation_figure(line: str, metric: str) -> FigureSpec:
    return FigureSpec(
        f"{line}_validation",
        "The final model in the validation cohorts",
        "Nothing was trained or chosen on these patients. Left: the model's score in each cohort and pooled, "
        "with 95% bootstrap intervals, above a mark for each other model. Labels give patients. Right: its "
        "pooled lead over each, on the same patients. Dashed lines mark chance, or no difference.",
        "validation",
        {
            "cohorts": f"SELECT cohort, scored, reason FROM {line}_validation ORDER BY cohort",
            "scores": f"""
                SELECT subset_kind, subset, title, role, value, ci_low, ci_high, reason, -difference AS lead,
                       -difference_high AS lead_low, -difference_low AS lead_high
                FROM {line}_validation_scores WHERE metric = '{metric}'
                ORDER BY subset_kind, subset, model""",
        },
        if_absent="The study has no validation_cohorts.",
    )

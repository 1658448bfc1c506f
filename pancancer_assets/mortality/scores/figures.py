"""Figures of how well survival is predicted."""

from pancancer_assets.report.figure import FigureSpec

FIGURES = [
    FigureSpec(
        "mortality_leaderboard",
        "The network beside its baselines and controls",
        "Cross-validated scores on held-out patients, with 95% bootstrap intervals. Within-type C compares "
        "only patients of one cancer type, so knowing the type earns nothing. The two pooled scores reward "
        "that knowledge. Dashed lines mark chance, or no difference.",
        "leaderboard",
        {
            "scores": """
                SELECT model, title, role, metric, value, ci_low, ci_high, reason, -difference AS lead,
                       -difference_high AS lead_low, -difference_low AS lead_high
                FROM mortality_scores
                WHERE scheme = 'cv' AND subset = 'all'
                  AND metric IN ('within_type_c', 'pooled_c', 'auc_3y')
                ORDER BY metric, model"""
        },
    ),
    FigureSpec(
        "mortality_by_type",
        "Concordance in each cancer type",
        "The main model's C on the held-out patients of each type, with 95% bootstrap intervals. Diamonds "
        "are the baseline that scores best overall. Labels give patients and events.",
        "by_type",
        {
            "scores": """
                SELECT scheme, model, title, role, subset AS cancer_type, patients, events,
                       value, ci_low, ci_high, reason
                FROM mortality_scores JOIN mortality_types ON subset = cancer_type
                WHERE metric = 'within_type_c' AND (role = 'main' OR model = (
                    SELECT model FROM mortality_scores
                    WHERE role = 'baseline' AND scheme = 'cv' AND subset = 'all' AND metric = 'within_type_c'
                    ORDER BY value DESC, model LIMIT 1))
                ORDER BY scheme, cancer_type, model"""
        },
    ),
    FigureSpec(
        "mortality_calibration",
        "Predicted against observed survival",
        "Held-out patients, grouped by the rank of their predicted survival within their type, against each "
        "group's Kaplan-Meier estimate and its 95% interval. A calibrated model lies on the diagonal.",
        "calibration",
        {
            "bins": """
                SELECT years, bin, n, predicted, observed, ci_low, ci_high
                FROM mortality_calibration
                WHERE scheme = 'cv' AND subset = 'all'
                  AND model IN (SELECT model FROM mortality_scores WHERE role = 'main')
                ORDER BY years, bin"""
        },
    ),
]

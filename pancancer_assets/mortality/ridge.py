"""A ridge Cox model of expression."""

from collections.abc import Sequence

import numpy as np

from pancancer_assets.methods.cox import ridge_cox
from pancancer_assets.methods.kernels.concordance import mean_c
from pancancer_assets.mortality.fold import Fold

RIDGE_STRENGTHS = np.array([64, 16, 4, 1, 0.25])
"""Candidate penalties, in units of genes over patients."""
_USUAL_STRENGTH = 4


def fit_ridge(fold: Fold) -> np.ndarray:
    """Coefficients of a ridge Cox model stratified by type. The inner split chooses its penalty."""

    def fit(rows: np.ndarray, strengths: Sequence[float]) -> np.ndarray:
        outcome = fold.outcome[rows]
        penalties = [strength * len(fold.genes) / len(rows) for strength in strengths]
        return ridge_cox(fold.x[rows], outcome.time, outcome.event, penalties, outcome.types)

    inner = fold.split[fold.training] == "validation"
    rows, outcome = fold.training[inner], fold.outcome[fold.training[inner]]
    risks = fit(fold.training[~inner], RIDGE_STRENGTHS.tolist()).astype(np.float32) @ fold.x[rows].T
    scores = [mean_c(outcome.time, outcome.event, risk, outcome.types) for risk in risks]
    strength = _USUAL_STRENGTH if np.isnan(scores).all() else RIDGE_STRENGTHS[np.nanargmax(scores)]
    return fit(fold.training, [strength])[0].astype(np.float32)

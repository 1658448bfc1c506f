"""Linear models of expression. Their fold is centred within cancer type."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pancancer_assets.evaluation.predictor import Fitted, predictor
from pancancer_assets.study.mortality import Lessons

if TYPE_CHECKING:
    from pancancer_assets.mortality.fold import Fold

_LEAST_VARIANCE = 0.01
_LEAST_NEW = 10
"""A new cohort or type of this size is standardized on its own samples, as it is centred."""


@predictor("baseline", "ridge Cox")
def ridge_cox(training: Fold) -> Fitted:
    """Each gene has unit variance in each type, and not only in all of them together."""
    from pancancer_assets.mortality.hazards import RiskModel
    from pancancer_assets.mortality.ridge import fit_ridge
    from pancancer_assets.mortality.scaling import groups_of

    def spreads_of(data: Fold, least: int) -> dict[tuple[str, str], np.ndarray]:
        groups = {group: rows for group, rows in groups_of(data.patients).items() if len(rows) >= least}
        return {group: np.sqrt(data.x[rows].var(axis=0) + _LEAST_VARIANCE) for group, rows in groups.items()}

    trained = spreads_of(training, 3)

    def standardized(data: Fold) -> np.ndarray:
        x, spreads = data.x.copy(), spreads_of(data, _LEAST_NEW) | trained
        for group, rows in groups_of(data.patients).items():
            x[rows] /= spreads.get(group, 1)
        return x

    coefficients = fit_ridge(replace(training, x=standardized(training)))
    return RiskModel.of(training, lambda data: (standardized(data) @ coefficients).astype(float))


@predictor("baseline", "linear tissue residualization")
def residualized(training: Fold) -> Fitted:
    """Centring within type is the least-squares projection off the tissue indicators."""
    from pancancer_assets.mortality.hazards import RiskModel
    from pancancer_assets.mortality.ridge import fit_ridge

    coefficients = fit_ridge(training)
    return RiskModel.of(training, lambda data: (data.x @ coefficients).astype(float))


@predictor("baseline", "linear model with the network's targets")
def linear(training: Fold, lessons: Lessons) -> Fitted:
    """All that the network is taught, with the same penalty, and no hidden layer or adversary."""
    from pancancer_assets.mortality.hazards import RiskModel
    from pancancer_assets.mortality.ridge import fit_taught

    coefficients = fit_taught(training, lessons)
    return RiskModel.of(training, lambda data: (data.x @ coefficients).astype(float))

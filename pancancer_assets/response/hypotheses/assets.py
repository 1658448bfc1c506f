"""The user's own signatures and predictors of response, and the table of all predictions."""

from typing import TYPE_CHECKING

import pandas as pd

from pancancer_assets.cohorts.assets import RESPONSE_COHORT
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.covariates import cohort_with_covariates
from pancancer_assets.cohorts.tables import RESPONSE
from pancancer_assets.engine.step import Assembled, Setting, step
from pancancer_assets.evaluation.grids import RESPONSE_FOLDS
from pancancer_assets.evaluation.hypotheses.steps import Line, predictor_steps, signature_steps
from pancancer_assets.evaluation.hypotheses.tables import ALL_PREDICTIONS, hypothesis_tables
from pancancer_assets.evaluation.predictor import gathered
from pancancer_assets.response.features.assets import MUTATION_FEATURES
from pancancer_assets.response.parameters import predictions_table
from pancancer_assets.response.predictors import predictors_of
from pancancer_assets.response.scores.assets import BUILTIN_PREDICTIONS

if TYPE_CHECKING:
    from pancancer_assets.evaluation.hypotheses.testbed import Testbed


def _testbed(cohort: Cohort, covariates: pd.DataFrame, mutation_features: pd.DataFrame) -> Testbed:
    from pancancer_assets.response.hypotheses.testbed import ResponseTestbed

    return ResponseTestbed(cohort_with_covariates(cohort, covariates), mutation_features)


LINE = Line(
    "response",
    hypothesis_tables("response", ["burden", "inflammation"], predictions_table),
    cohort=RESPONSE_COHORT,
    testbed=Assembled(_testbed, RESPONSE_COHORT, RESPONSE.covariates, MUTATION_FEATURES),
    folds=RESPONSE.folds,
    tested_folds=RESPONSE_FOLDS,
    builtin=predictors_of,
    builtin_predictions=BUILTIN_PREDICTIONS,
    samples=Setting("response.bootstrap"),
)
DECLARED = [*signature_steps(LINE), *predictor_steps(LINE), *LINE.tables.views]


@step(
    predictions_table("response_predictions", ALL_PREDICTIONS),
    group="response_prediction",
    over=RESPONSE_FOLDS,
)
def response_predictions(
    response_builtin_predictions: pd.DataFrame,
    response_predictor_predictions: pd.DataFrame | None,
    response_signature_predictions: pd.DataFrame | None,
    fold: str,
) -> pd.DataFrame:
    """Add your own models' held-out predictions to those of the built-in ones."""
    rows = gathered(
        response_builtin_predictions, response_predictor_predictions, response_signature_predictions
    )
    return rows[rows["fold"] == fold]

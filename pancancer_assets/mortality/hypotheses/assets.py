"""The user's own signatures and predictors of survival, and the table of all predictions."""

from typing import TYPE_CHECKING

import pandas as pd

from pancancer_assets.cohorts.assets import ADJUSTED_COHORT, MORTALITY_COHORT
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.tables import MORTALITY
from pancancer_assets.engine.step import Assembled, Setting, step
from pancancer_assets.evaluation.hypotheses.steps import Line, predictor_steps, signature_steps
from pancancer_assets.evaluation.hypotheses.tables import ALL_PREDICTIONS, hypothesis_tables
from pancancer_assets.evaluation.predictor import gathered
from pancancer_assets.mortality.parameters import ENDPOINT, EVALUATION, TESTED_FOLDS, predictions_table
from pancancer_assets.mortality.predictors import predictors_of
from pancancer_assets.mortality.scores.assets import BUILTIN_PREDICTIONS
from pancancer_assets.study.mortality import Endpoint

if TYPE_CHECKING:
    from pancancer_assets.evaluation.hypotheses.testbed import Testbed


def _testbed(cohort: Cohort, endpoint: Endpoint) -> Testbed:
    from pancancer_assets.mortality.hypotheses.testbed import SurvivalTestbed

    return SurvivalTestbed(cohort, endpoint)


LINE = Line(
    "mortality",
    hypothesis_tables("mortality", ["proliferation"], predictions_table),
    cohort=MORTALITY_COHORT,
    testbed=Assembled(_testbed, ADJUSTED_COHORT, ENDPOINT),
    folds=MORTALITY.folds,
    tested_folds=TESTED_FOLDS,
    builtin=predictors_of,
    builtin_predictions=BUILTIN_PREDICTIONS,
    samples=Setting("mortality.bootstrap_samples"),
)
DECLARED = [*signature_steps(LINE), *predictor_steps(LINE), *LINE.tables.views]


@step(predictions_table("mortality_predictions", ALL_PREDICTIONS), group=EVALUATION)
def mortality_predictions(
    mortality_builtin_predictions: pd.DataFrame,
    mortality_predictor_predictions: pd.DataFrame | None,
    mortality_signature_predictions: pd.DataFrame | None,
) -> pd.DataFrame:
    """Add your own models' held-out predictions to those of the built-in ones."""
    return gathered(
        mortality_builtin_predictions, mortality_predictor_predictions, mortality_signature_predictions
    )

"""The final mortality model on the validation cohorts."""

import pandas as pd

from pancancer_assets.cohorts.assets import Frames, MortalityValidation
from pancancer_assets.engine.step import Seed, step
from pancancer_assets.evaluation.grids import FINAL
from pancancer_assets.evaluation.validation_tables import as_declared, validation_tables
from pancancer_assets.lake.declare import number
from pancancer_assets.mortality.model.predictors import dann_clinical, network_predictors
from pancancer_assets.mortality.parameters import Data, Loss, line
from pancancer_assets.mortality.predictors import BASELINES
from pancancer_assets.mortality.scores.assets import Baselines, Lessons

_GROUP = "mortality_validation"
_TABLES = validation_tables(
    "mortality", "within_type_c", [number("mortality_risk", "Higher is worse, within a cohort and type.")]
)
_FITS = [each.fit for each in (dann_clinical, *BASELINES)]


@step(*_TABLES, group=_GROUP, over=FINAL, when=lambda study: line(study).validation_cohorts, uses=_FITS)
def mortality_validation(
    cohorts: MortalityValidation,
    mortality_model: pd.DataFrame,
    mortality_units: pd.DataFrame,
    data: Data,
    baselines: Baselines,
    lessons: Lessons,
    loss: Loss,
    seed: Seed,
) -> Frames:
    """Score each validation cohort with the saved model and every baseline, and pool the cohorts."""
    from pancancer_assets.evaluation.validation import validate_cohorts
    from pancancer_assets.mortality.saved.model import SavedMortality

    model, reason = mortality_model[["model", "reason"]].iloc[0]
    scales = sorted(set(mortality_units["scale"]))
    saved = SavedMortality.from_bytes(model, scales) if pd.isna(reason) else reason
    others, network = [*network_predictors(loss), *baselines], getattr(saved, "network", None)
    found = validate_cohorts(saved, cohorts.samples, others, data, seed, lessons=lessons, network=network)
    return as_declared(_TABLES, found)

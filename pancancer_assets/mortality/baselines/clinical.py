"""What a clinician knows without the tumour's profile."""

from typing import TYPE_CHECKING

from pancancer_assets.evaluation.predictor import Fitted, predictor

if TYPE_CHECKING:
    from pancancer_assets.mortality.fold import Fold


@predictor("baseline", "the covariates")
def clinical(training: Fold) -> Fitted:
    """A Cox model of the study's covariates, stratified by cancer type."""
    from pancancer_assets.mortality.clinical import fit_clinical
    from pancancer_assets.mortality.hazards import RiskModel

    model = fit_clinical(training.patients, training.outcome, training.training)
    return RiskModel.of(training, lambda data: model.risk(data.patients))

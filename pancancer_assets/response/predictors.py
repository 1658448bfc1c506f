"""Every predictor of response."""

from pancancer_assets.evaluation.predictor import Predictor, chosen, registered_in
from pancancer_assets.response import baselines
from pancancer_assets.response.model.predictors import CONTROLS, network_predictors
from pancancer_assets.study.schema import Study

BASELINES = registered_in(baselines)


def controls_of(study: Study) -> list[Predictor]:
    assert study.response
    return chosen(CONTROLS, study.response.controls, "response.controls")


def predictors_of(study: Study) -> list[Predictor]:
    assert study.response
    return [*network_predictors(study.response.main_model), *BASELINES, *controls_of(study)]

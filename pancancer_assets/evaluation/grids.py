"""The folds that each line's steps are partitioned by."""

from typing import TYPE_CHECKING

from pancancer_assets.engine.step import Grid
from pancancer_assets.study.base import FINAL_FOLD
from pancancer_assets.study.schema import Study

if TYPE_CHECKING:
    pass


def mortality_folds(study: Study) -> list[str]:
    assert study.mortality
    return [*map(str, range(study.mortality.folds)), FINAL_FOLD]


def response_folds(study: Study) -> list[str]:
    assert study.response
    names = [cohort.name for cohort in study.response.cohorts]
    return [*map(str, range(study.response.folds)), *(names if len(names) > 1 else []), FINAL_FOLD]


MORTALITY_FOLDS = Grid(mortality_folds)
RESPONSE_FOLDS = Grid(response_folds)
FINAL = Grid(lambda study: [FINAL_FOLD])

"""Leave one cancer type out: does the signal carry to a type that the model never saw?"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.evaluation.folds import MORTALITY_STRATA, inner_split
from pancancer_assets.evaluation.predictor import Predictor, predict_held_out
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.predictors import network_predictors
from pancancer_assets.mortality.model.selection import Choice, select_epoch
from pancancer_assets.mortality.model.training import trained
from pancancer_assets.mortality.scaling import fit_scaler, gene_means, groups_of
from pancancer_assets.study.analysis import Umap
from pancancer_assets.study.mortality import Endpoint, EpochRule, Explainer, Inputs, Recipe

log = logging.getLogger(__name__)


def leave_types_out(
    cohort: Cohort,
    *,
    inputs: Inputs,
    endpoint: Endpoint,
    recipe: Recipe,
    epochs: Sequence[int],
    rule: EpochRule,
    plateau: tuple[Explainer, Umap] | None,
    baselines: Sequence[Predictor],
    validation_share: float,
    seed: int,
) -> pd.DataFrame:
    """Each type's predictions, with the type as `fold`. The whole procedure is repeated without it."""
    types = sorted(cohort.patients["cancer_type"].unique())
    if len(types) < 2:
        log.info("Leave-one-type-out is skipped: the study has one cancer type.")
        return pd.DataFrame()
    frames = []
    for name in types:
        test = (cohort.patients["cancer_type"] == name).to_numpy()
        split = inner_split(cohort.patients, test, MORTALITY_STRATA, validation_share, seed)
        fold = _with_new_type(cohort, split, inputs, endpoint)
        choice = Choice.of(select_epoch(fold, recipe, seed, epochs, rule, plateau)[0])
        network = trained(fold, recipe, seed, choice.epoch, label=f"DANN without {name}")
        loss = recipe.training.loss
        found = [predict_held_out(network_predictors(loss), fold, network=network, choice=choice, loss=loss)]
        if baselines:
            centred = _with_new_type(cohort, split, Inputs(), endpoint)
            found.append(predict_held_out(baselines, centred, lessons=recipe.lessons))
        frames += [frame.assign(fold=name, scheme="leave_type_out") for frame in found]
    return pd.concat(frames, ignore_index=True)


def _with_new_type(cohort: Cohort, split: np.ndarray, inputs: Inputs, endpoint: Endpoint) -> Fold:
    """The left-out type is centred on its own samples, without labels, as `predict` centres a new type."""
    scaler = fit_scaler(cohort, split != "test", inputs)
    own = {
        group: gene_means(cohort.expression, rows)[scaler.columns]
        for group, rows in groups_of(cohort.patients, inputs.within_type).items()
        if group not in scaler.centres
    }
    return Fold.scaled(cohort, split, replace(scaler, centres=scaler.centres | own), endpoint)

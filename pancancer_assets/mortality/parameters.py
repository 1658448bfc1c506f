"""The partitions, settings and columns that the mortality steps share."""

from typing import TYPE_CHECKING, Annotated

import pandas as pd

from pancancer_assets.cohorts.assets import ADJUSTED_COHORT, MORTALITY_COHORT
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.tables import MORTALITY
from pancancer_assets.engine.step import Assembled, Grid, Setting
from pancancer_assets.evaluation.grids import mortality_folds
from pancancer_assets.lake.declare import (
    COHORT,
    FOLD,
    MODEL,
    PATIENT_ID,
    ROLE,
    SCHEME,
    Table,
    blob,
    integer,
    number,
    text,
)
from pancancer_assets.study import mortality as settings
from pancancer_assets.study.analysis import Umap
from pancancer_assets.study.base import FINAL_FOLD
from pancancer_assets.study.schema import Study

if TYPE_CHECKING:
    from pancancer_assets.mortality.fold import Fold


NETWORK, EVALUATION = "mortality_network", "mortality_evaluation"

EXPLANATION = "mortality_explanation"
_WIDE_UNITS = 256


def line(study: Study) -> settings.Mortality:
    assert study.mortality
    return study.mortality


def has_programs(study: Study) -> bool:
    return line(study).recipe.has_programs


def is_wide(study: Study) -> bool:
    """Whether the network is large enough to gain from threads, as the paper's is."""
    network = line(study).network
    return (network.stem.units if network.stem else network.features) >= _WIDE_UNITS


def _tested_folds(study: Study) -> list[str]:
    return [fold for fold in mortality_folds(study) if fold != FINAL_FOLD or line(study).final_test_share]


def _plateau(study: Study) -> tuple[settings.Explainer, Umap] | None:
    """Only the `plateau` rule lets the settings of the maps reach the model."""
    return (line(study).surrogate, line(study).maps.umap) if line(study).select_epoch == "plateau" else None


def _fold(cohort: Cohort, folds: pd.DataFrame, scalers: pd.DataFrame, endpoint: settings.Endpoint) -> Fold:
    from pancancer_assets.mortality.fold import Fold
    from pancancer_assets.mortality.scaling import Scaler

    scaler = Scaler.from_bytes(scalers["scaler"].item())
    return Fold.scaled(cohort, folds["split"].to_numpy(object), scaler, endpoint)


def mapped_folds(study: Study) -> list[str]:
    return sorted(set(line(study).map_folds))


DANN_SCALERS = Table(
    "dann_scalers",
    "Each fold's gene filter and scaling, fitted on its training patients.",
    [FOLD],
    [
        integer("genes", "Genes that the network reads."),
        integer("groups", "Cancer types with their own reference. 1 when all are scaled together."),
        blob("scaler", "The reference distributions, as safetensors."),
    ],
    summary="SELECT fold, genes, groups FROM dann_scalers ORDER BY fold",
)

KEPT_EPOCHS = Grid(mortality_folds, lambda study: line(study).kept_epochs)
TESTED_FOLDS = Grid(_tested_folds)


MAPPED_FOLDS = Grid(mapped_folds)
MAPPED_KEPT_EPOCHS = Grid(mapped_folds, lambda study: line(study).kept_epochs)
MAPPED_SNAPSHOTS = Grid(mapped_folds, lambda study: line(study).snapshot_epochs)

ENDPOINT = Setting("mortality.endpoint")
Endpoint = Annotated[settings.Endpoint, ENDPOINT]
Data = Annotated["Fold", Assembled(_fold, MORTALITY_COHORT, MORTALITY.folds, DANN_SCALERS, ENDPOINT)]
AdjustedData = Annotated["Fold", Assembled(_fold, ADJUSTED_COHORT, MORTALITY.folds, DANN_SCALERS, ENDPOINT)]
Recipe = Annotated[settings.Recipe, Setting("mortality.recipe")]
Inputs = Annotated[settings.Inputs, Setting("mortality.inputs")]
Candidates = Annotated[list[int], Setting("mortality.kept_epochs")]
Rule = Annotated[settings.EpochRule, Setting("mortality.select_epoch")]
Plateau = Annotated[tuple[settings.Explainer, Umap] | None, Setting(_plateau)]
Loss = Annotated[str, Setting("mortality.training.loss")]

Explainer = Annotated[settings.Explainer, Setting("mortality.surrogate")]
MapSettings = Annotated[Umap, Setting("mortality.maps.umap")]

LAYER = text(
    "layer", "`feature_extractor.dropout1`, `label_predictor.dropout2` or `domain_classifier.dropout2`."
)

MAP = [number("x", "First UMAP coordinate."), number("y", "Second UMAP coordinate.")]


def predictions_table(name: str, description: str) -> Table:
    return Table(
        name,
        description,
        [MODEL, SCHEME, FOLD, COHORT, PATIENT_ID],
        [
            ROLE,
            number("risk", "Higher is worse. A Cox score is centred on its type's training patients."),
            number("pooled_risk", "The risk plus the type's log baseline hazard: comparable across types."),
            number("death_probability", "The chance of a recorded event, from models of the status alone."),
            *(
                number(f"survival_{years}y", f"The chance of no event in {years} y. NULL past follow-up.")
                for years in (1, 3, 5)
            ),
        ],
        summary=f"SELECT role, model, scheme, count(*) AS patients FROM {name} GROUP BY ALL ORDER BY ALL",
    )

"""Each layer's SHAP values and maps, over training."""

from collections.abc import Iterator
from typing import Annotated

import pandas as pd

from pancancer_assets.engine.step import Seed, Setting, step
from pancancer_assets.lake.declare import (
    COHORT,
    EPOCH,
    FOLD,
    PATIENT_ID,
    REASON,
    SPLIT,
    Table,
    number,
    text,
    vector,
)
from pancancer_assets.lake.partitions import Partitions, ResumeSlot
from pancancer_assets.mortality.parameters import (
    EXPLANATION,
    LAYER,
    MAP,
    MAPPED_KEPT_EPOCHS,
    MAPPED_SNAPSHOTS,
    Data,
    Endpoint,
    Explainer,
    Recipe,
    is_wide,
)
from pancancer_assets.study import mortality as settings

_SOURCE = text("source", "What is mapped: `activation` or `shap`.")
_SAMPLE = text("sample", "`training` (in-sample: train and validation) or `held_out`.")
SEPARATION_KEYS = [
    _SAMPLE,
    text("space", "`map` (two dimensions) or `full`."),
    text("grouping", "`vital_status` (whether the endpoint's event was seen) or `cancer_type`."),
]
SEPARATION = [
    number("silhouette", "Mean silhouette of the groups."),
    number("calinski_harabasz", "Calinski-Harabasz score of the groups."),
    REASON,
]

LAYER_SHAP = Table(
    "layer_shap",
    "How much each hidden unit contributes to the outcome, by an XGBoost surrogate of training patients.",
    [FOLD, EPOCH, LAYER, COHORT, PATIENT_ID],
    [SPLIT, vector("shap", "TreeSHAP value of each unit. Positive is towards the event.")],
    summary="SELECT layer, count(DISTINCT epoch) AS snapshots FROM layer_shap GROUP BY ALL ORDER BY layer",
)

LAYER_SURROGATES = Table(
    "layer_surrogates",
    "How well each layer's surrogate predicts the outcome.",
    [FOLD, EPOCH, LAYER, _SAMPLE],
    [number("vital_status_auc", "AUC on vital status."), number("within_type_c", "Within-type C."), REASON],
    summary="SELECT layer, sample, arg_max(within_type_c, epoch) AS last_within_type_c "
    "FROM layer_surrogates GROUP BY ALL ORDER BY ALL",
)


@step(LAYER_SHAP, LAYER_SURROGATES, group=EXPLANATION, over=MAPPED_KEPT_EPOCHS)
def layer_shap(
    mortality_patients: pd.DataFrame,
    mortality_folds: pd.DataFrame,
    endpoint: Endpoint,
    dann_activations: pd.DataFrame,
    dann_checkpoints: Partitions,
    explainer: Explainer,
    seed: Seed,
    epoch: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fit an XGBoost surrogate to each layer, and take its SHAP values."""
    from pancancer_assets.mortality.explanation.layer_shap import explain_layers
    from pancancer_assets.mortality.fold import SurvivalSplit
    from pancancer_assets.mortality.model.activations import layers_from_table, layers_to_table
    from pancancer_assets.mortality.model.network import checkpoint

    split = SurvivalSplit(mortality_patients, mortality_folds["split"].to_numpy(object), endpoint)
    activations = layers_from_table(dann_activations, "activation")
    shap, surrogates = explain_layers(
        split, checkpoint(dann_checkpoints, epoch), activations, explainer, seed
    )
    return layers_to_table(split.keys, shap, "shap"), surrogates


LAYER_MANIFOLDS = Table(
    "layer_manifolds",
    "UMAP of each layer's activations and SHAP values at each snapshot (the paper's Figs. 4 and 6).",
    [FOLD, EPOCH, LAYER, _SOURCE, COHORT, PATIENT_ID],
    [SPLIT, *MAP],
    summary="SELECT layer, source, count(DISTINCT epoch) AS maps FROM layer_manifolds GROUP BY ALL "
    "ORDER BY ALL",
)

LAYER_SCORES = Table(
    "layer_scores",
    "How well vital status and cancer type separate in each map (the paper's Figs. 3 and 5), unscaled.",
    [FOLD, EPOCH, LAYER, _SOURCE, *SEPARATION_KEYS],
    SEPARATION,
    summary='SELECT layer, source, "grouping", sample, arg_max(silhouette, epoch) AS last_silhouette '
    "FROM layer_scores WHERE space = 'map' GROUP BY ALL ORDER BY ALL",
)


@step(LAYER_MANIFOLDS, LAYER_SCORES, group=EXPLANATION, over=MAPPED_SNAPSHOTS, threaded=is_wide)
def layer_manifolds(
    data: Data,
    dann_activations: Partitions,
    layer_shap: Partitions,
    recipe: Recipe,
    explainer: Explainer,
    maps: Annotated[settings.Maps, Setting("mortality.layer_maps")],
    seed: Seed,
    epochs: list[int],
    resume: ResumeSlot,
) -> Iterator[tuple[int, tuple[pd.DataFrame, pd.DataFrame]]]:
    """Map each layer's activations and SHAP values, and score how they separate patients."""
    from pancancer_assets.mortality.explanation.evolution import LayerMapper, map_epochs

    mapper = LayerMapper(data, explainer, maps, seed)
    return map_epochs(mapper, epochs, dann_activations, layer_shap, recipe, resume)

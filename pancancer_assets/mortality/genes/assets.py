"""The genes behind the network's risk."""

from typing import Annotated

import pandas as pd

from pancancer_assets.cohorts.assets import AdjustedCohort
from pancancer_assets.engine.step import Seed, Setting, step
from pancancer_assets.evaluation.grids import MORTALITY_FOLDS
from pancancer_assets.evaluation.views import TOP_GENES
from pancancer_assets.lake.declare import (
    CANCER_TYPE,
    COHORT,
    FOLD,
    GENE,
    PATIENT_ID,
    REASON,
    SPLIT,
    Table,
    flag,
    integer,
    number,
    text,
    vector,
)
from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.mortality.explanation.assets import (
    SEPARATION,
    SEPARATION_KEYS,
)
from pancancer_assets.mortality.parameters import (
    EXPLANATION,
    MAP,
    MAPPED_FOLDS,
    Data,
    Endpoint,
    MapSettings,
    mapped_folds,
)

_METHOD = text("method", "`integrated_gradients`, or in the mapped folds `shap` (expected gradients).")

INPUT_ATTRIBUTIONS = Table(
    "input_attributions",
    "Each gene's contribution to the risk, for held-out patients, or training ones in a fold with none.",
    [FOLD, _METHOD, COHORT, PATIENT_ID],
    [SPLIT, vector("attribution", "One value for each of the fold's `dann_genes`. Positive raises risk.")],
    summary="SELECT fold, method, count(*) AS patients FROM input_attributions GROUP BY ALL ORDER BY ALL",
)

INPUT_GENES = Table(
    "input_genes",
    "Genes ranked by their attributions (the paper's Figs. 7 and S1).",
    [FOLD, _METHOD, GENE],
    [
        integer("rank", "1 for the largest importance."),
        number("importance", "Mean absolute attribution."),
        number("effect", "Change in attribution for one standard deviation more expression."),
    ],
    summary="SELECT gene, avg(importance) AS importance, avg(effect) AS effect FROM input_genes "
    "GROUP BY ALL ORDER BY importance DESC LIMIT 15",
)

INPUT_GENE_VALUES = Table(
    "input_gene_values",
    "The points of a SHAP summary plot: each patient's attribution for the leading genes.",
    [FOLD, _METHOD, GENE, COHORT, PATIENT_ID],
    [
        integer("rank", "The gene's rank in `input_genes`."),
        number("attribution", "The gene's contribution to the patient's risk."),
        number("expression", "Its scaled expression, as the network reads it."),
    ],
    summary="SELECT method, count(DISTINCT gene) AS genes FROM input_gene_values GROUP BY ALL ORDER BY 1",
)


@step(INPUT_ATTRIBUTIONS, INPUT_GENES, INPUT_GENE_VALUES, group=EXPLANATION, over=MORTALITY_FOLDS)
def input_attributions(
    data: Data,
    dann_checkpoints: Partitions,
    dann_selected_epochs: pd.DataFrame,
    limit: Annotated[int, Setting("mortality.attributed_patients")],
    mapped: Annotated[list[str], Setting(mapped_folds)],
    seed: Seed,
    fold: str,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Attribute the risk to genes, by Captum's Integrated Gradients and shap's expected gradients."""
    from pancancer_assets.mortality.genes.attributions import attribute_fold
    from pancancer_assets.mortality.model.network import checkpoint

    return attribute_fold(
        data,
        checkpoint(dann_checkpoints, int(dann_selected_epochs["epoch"].item())),
        limit,
        fold in mapped,
        seed,
    )


ATTRIBUTION_MANIFOLDS = Table(
    "attribution_manifolds",
    "UMAP of the gene attributions (the paper's Figs. 7 and S1).",
    [FOLD, _METHOD, COHORT, PATIENT_ID],
    [SPLIT, *MAP],
    summary="SELECT fold, method, count(x) AS mapped FROM attribution_manifolds GROUP BY ALL ORDER BY ALL",
)

ATTRIBUTION_SCORES = Table(
    "attribution_scores",
    "How well vital status and cancer type separate in the maps of gene attributions.",
    [FOLD, _METHOD, *SEPARATION_KEYS],
    SEPARATION,
    summary='SELECT method, "grouping", avg(silhouette) AS silhouette FROM attribution_scores '
    "WHERE space = 'map' GROUP BY ALL ORDER BY ALL",
)


@step(ATTRIBUTION_MANIFOLDS, ATTRIBUTION_SCORES, group=EXPLANATION, over=MAPPED_FOLDS)
def attribution_manifolds(
    input_attributions: pd.DataFrame,
    mortality_patients: pd.DataFrame,
    endpoint: Endpoint,
    umap: MapSettings,
    seed: Seed,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Map the patients by their genes' attributions."""
    from pancancer_assets.mortality.explanation.maps import map_attributions

    return map_attributions(input_attributions, mortality_patients, endpoint, umap, seed)


SURVIVAL_GENES = Table(
    "survival_genes",
    "Every gene, ranked by its own association with the endpoint beyond the covariates: a Cox score test on "
    "all patients, stratified by cohort and cancer type. No model chooses the genes.",
    [GENE],
    [
        integer("rank", "1 for the largest absolute `cox_z`."),
        text("direction", "`unfavourable` if more expression raises the hazard, else `favourable`."),
        number("effect", "The adjusted log hazard ratio for one standard deviation, by one Newton step."),
        number("cox_z", "The adjusted score statistic. Positive is unfavourable."),
        number("p_value", "Two-sided."),
        number("fdr", "Benjamini-Hochberg, over all genes."),
        flag("significant", "FDR under 0.05."),
        integer("types", "Cancer types in which its association with the outcome can be computed."),
        integer("types_agreeing", "Those in which it has the same sign. Chance alone gives over half."),
        number("importance", "The networks' mean absolute Integrated Gradients, clinical part included."),
        integer("folds", "Cross-validation folds in the study."),
        integer("folds_agreeing", "Folds whose network gives it the same sign. Folds share most patients."),
        integer("folds_in_top", "Folds whose network ranks it in its first 100."),
        REASON,
    ],
    summary="SELECT * FROM survival_genes ORDER BY rank LIMIT 20",
)

SURVIVAL_GENE_TYPES = Table(
    "survival_gene_types",
    "The leading survival genes' own association with the outcome in each cancer type.",
    [GENE, CANCER_TYPE],
    [number("cox_z", "Adjusted score statistic. Positive is unfavourable. NULL without events.")],
    summary="SELECT cancer_type, avg(abs(cox_z)) AS mean_abs_z FROM survival_gene_types GROUP BY ALL "
    "ORDER BY 2 DESC",
)


@step(SURVIVAL_GENES, SURVIVAL_GENE_TYPES, group=EXPLANATION)
def survival_genes(
    input_genes: pd.DataFrame, cohort: AdjustedCohort, endpoint: Endpoint
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rank the genes that go with survival across cancer types, beyond the covariates."""
    from pancancer_assets.mortality.genes.ranking import rank_genes

    return rank_genes(input_genes, cohort, endpoint)


MORTALITY_TOP_GENES = TOP_GENES.of(
    "mortality",
    """
        SELECT rank, gene, 'rna' AS modality, direction, significant AS supported, fdr AS p_adjusted,
            abs(cox_z) AS importance, folds_agreeing, reason
        FROM survival_genes ORDER BY rank LIMIT 100""",
)

"""From harmonized tables to each fold's features and pathway masks."""

from typing import Annotated

import pandas as pd

from pancancer_assets.cohorts.assets import RESPONSE_COHORT
from pancancer_assets.engine.step import Assembled, Setting, step
from pancancer_assets.evaluation.grids import RESPONSE_FOLDS
from pancancer_assets.lake.declare import (
    COHORT,
    FOLD,
    GENE,
    PATIENT_ID,
    SCHEME,
    SPLIT,
    Table,
    blob,
    integer,
    number,
    text,
    vector,
)
from pancancer_assets.response.features.profiles import Profiles
from pancancer_assets.response.fold import FoldData
from pancancer_assets.response.parameters import MODALITY, PATHWAY, Frames, Signatures
from pancancer_assets.study.response import Features, Masks

MUTATION_FEATURES = Table(
    "response_mutation_features",
    "Each patient's burden, SBS96 exposures, mutated oncogenic pathways and mutated drug categories.",
    [COHORT, PATIENT_ID, text("feature", "Such as `tmb_exome`, `SBS7a`, `oncogenic_TP53` or `drug_KINASE`.")],
    [
        text("feature_group", "`burden`, `signatures`, `oncogenic` or `drug_categories`."),
        number("value", "A count, a share or a 0/1 flag. NULL where the patient's files cannot give it."),
    ],
    summary="SELECT feature_group, count(DISTINCT feature) AS features, "
    "count(DISTINCT (cohort, patient_id)) FILTER (value IS NOT NULL) AS patients "
    "FROM response_mutation_features GROUP BY ALL ORDER BY 1",
)

VARIANT_SCORES = Table(
    "response_variant_scores",
    "The most damaging variant of each mutated gene in each patient.",
    [COHORT, PATIENT_ID, GENE],
    [
        number("score", "CADD PHRED, or a stated score for the variant's class on the same scale."),
        text("source", "`cadd` or `variant_class`."),
    ],
    summary="SELECT cohort, source, count(*) AS n FROM response_variant_scores GROUP BY ALL ORDER BY ALL",
)


@step(MUTATION_FEATURES, VARIANT_SCORES, group="response_features")
def response_mutations(
    response_patients: pd.DataFrame,
    response_variants: pd.DataFrame,
    response_gene_sets: pd.DataFrame,
    signatures: Signatures,
) -> Frames:
    """Summarize each patient's mutations, and score each mutated gene."""
    from pancancer_assets.response.features.mutations import Catalog, mutation_features, variant_scores

    catalog = Catalog.read(response_gene_sets, signatures)
    return mutation_features(response_patients, response_variants, catalog), variant_scores(response_variants)


AllProfiles = Annotated[Profiles, Assembled(Profiles, RESPONSE_COHORT, MUTATION_FEATURES, VARIANT_SCORES)]

FEATURES = Table(
    "response_features",
    "The network's input features, chosen on each fold's training patients.",
    [FOLD, integer("position", "The feature's place in `response_inputs.inputs`, counted from 1.")],
    [
        text("feature", "A gene's symbol, `cadd_` and a symbol, or a name in `response_mutation_features`."),
        text("gene", "Its gene. NULL for a summary of mutations."),
        MODALITY,
        text("feature_group", "`expression`, `variant_score`, or a group of `response_mutation_features`."),
    ],
    summary="SELECT feature_group, count(*) / count(DISTINCT fold) AS per_fold FROM response_features "
    "GROUP BY ALL ORDER BY 1",
)

PREPROCESSING = Table(
    "response_preprocessing",
    "The scaling that each fold fitted on its training patients.",
    [FOLD],
    [blob("preprocessing", "Each training cohort's centres and scales, as safetensors.")],
)

INPUTS = Table(
    "response_inputs",
    "What each fold's models see of each patient, in the row order of `response_patients`.",
    [FOLD, COHORT, PATIENT_ID],
    [
        SCHEME,
        SPLIT,
        integer("responder", "1 for a responder, else 0."),
        text("scaled_by", "`training patients` of its cohort, `itself` (without labels), or another cohort."),
        vector("inputs", "The standardized value of each of `response_features`. NaN where it is missing."),
        vector("markers", "Known markers, standardized within cohort, in the order of `response_markers`."),
    ],
    summary="SELECT fold, scaled_by, count(*) AS patients FROM response_inputs GROUP BY ALL ORDER BY ALL",
)

MARKERS = Table(
    "response_markers",
    "The published markers that the prior and the baselines use, and how much of each a fold has.",
    [FOLD, text("marker", "Such as `tmb`, `gep` or `tgf_beta`.")],
    [
        integer("position", "The marker's place in `response_inputs.markers`, counted from 1."),
        text("source", "The publication that defines it."),
        integer("genes", "Genes in its definition."),
        integer("genes_found", "Those that the training patients have."),
    ],
    summary="SELECT marker, genes, min(genes_found) AS found FROM response_markers GROUP BY ALL ORDER BY 1",
)


@step(
    INPUTS,
    FEATURES,
    MARKERS,
    PREPROCESSING,
    group="response_features",
    over=RESPONSE_FOLDS,
)
def response_inputs(
    profiles: AllProfiles,
    response_folds: pd.DataFrame,
    settings: Annotated[Features, Setting("response.features")],
) -> Frames:
    """Choose and scale the features on the fold's training patients, and score the known markers."""
    from pancancer_assets.response.features.markers import marker_table
    from pancancer_assets.response.features.preprocessing import prepare_fold

    fitted, inputs = prepare_fold(profiles, response_folds, settings)
    return (
        inputs,
        fitted.features,
        marker_table(fitted.features),
        pd.DataFrame({"preprocessing": [fitted.to_bytes()]}),
    )


Data = Annotated[FoldData, Assembled(FoldData.from_tables, INPUTS, FEATURES)]

MASKS = Table(
    "pathway_masks",
    "The encoders of each fold, in the order of their latents.",
    [FOLD, PATHWAY],
    [
        MODALITY,
        text("kind", "`gene_set`, `tissue`, `cancer`, `mutation_summary` or `residual`."),
        text("category", "`immune`, `cancer signalling`, `neuronal` or `metabolic and other`, by its genes."),
        integer("n_features", "Features that it reads."),
        integer("n_latents", "Latents that it gives."),
        integer(
            "least_measured", "With fewer of its features, a patient's latents and activity are missing."
        ),
        vector("positions", "The `position` of each of its features in `response_features`."),
    ],
    summary="SELECT fold, count(*) AS encoders, sum(n_latents) AS latents FROM pathway_masks "
    "GROUP BY ALL ORDER BY 1",
)

OVERLAP = Table(
    "gene_set_overlap",
    "How much of each gene set is among a fold's RNA features and variant scores.",
    [FOLD, PATHWAY],
    [
        text("source", "The set's file."),
        integer("genes", "Genes in the set."),
        number("rna_overlap", "The share of them that are expression features."),
        number("wes_overlap", "The share of them that have a variant score."),
        text("reason", "Why the set has no encoder. NULL when it has one."),
    ],
    summary="SELECT source, reason, count(DISTINCT pathway) AS sets, avg(rna_overlap) AS rna, "
    "avg(wes_overlap) AS wes FROM gene_set_overlap GROUP BY ALL ORDER BY ALL",
)


@step(MASKS, OVERLAP, group="response_features", over=RESPONSE_FOLDS)
def pathway_masks(
    data: Data, response_gene_sets: pd.DataFrame, settings: Annotated[Masks, Setting("response.masks")]
) -> Frames:
    """Give each gene set an encoder, and decide how many latents it has."""
    from pancancer_assets.response.features.masks import build_masks

    return build_masks(data, response_gene_sets, settings)

"""Pathways against response and across the clusters, down to their genes."""

import pandas as pd

from pancancer_assets.engine.step import Seed, step
from pancancer_assets.evaluation.views import TOP_PATHWAYS
from pancancer_assets.lake.declare import (
    COHORT,
    FOLD,
    PATIENT_ID,
    REASON,
    SCHEME,
    Column,
    Table,
    flag,
    integer,
    number,
    text,
)
from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.response.features.assets import Data
from pancancer_assets.response.fold import FoldLatents
from pancancer_assets.response.parameters import (
    CATEGORY,
    FDR,
    FEATURE,
    FEATURE_GENE,
    FINAL,
    MODALITY,
    P_VALUE,
    PATHWAY,
    Frames,
    Headline,
    Permutations,
)

EVIDENCE = Table(
    "pathway_evidence",
    "Held-out evidence that each pathway goes with response, pooled over the folds of the headline scheme. "
    "Labels are permuted within cohort, and each permutation chooses the latents' weights again.",
    [PATHWAY],
    [
        SCHEME,
        MODALITY,
        CATEGORY,
        integer("rank", "1 is the strongest evidence."),
        integer("n", "Held-out patients in the folds that have this encoder."),
        number("z", "The held-out association, in standard deviations of its permutation null."),
        number("auc", "The held-out AUC of the pathway's score, within cohort."),
        number("direction", "The held-out correlation of its first latent with response, within cohort."),
        number("p_value", "One-sided permutation p-value."),
        FDR,
        number("p_adjusted", "The p-value against each permutation's best pathway (family-wise)."),
        flag("significant", "`p_adjusted` under 0.05."),
        REASON,
    ],
    summary="SELECT rank, pathway, auc, direction, p_value, p_adjusted FROM pathway_evidence "
    "ORDER BY rank LIMIT 15",
)


@step(EVIDENCE, group="response_pathways")
def pathway_evidence(
    bdvae_latents: Partitions,
    pathway_masks: Partitions,
    response_folds: pd.DataFrame,
    scheme: Headline,
    count: Permutations,
    seed: Seed,
) -> pd.DataFrame:
    """Test each pathway against response, on held-out patients."""
    from pancancer_assets.response.pathways.evidence import FoldSpace, weigh_pathways

    folds = response_folds.loc[response_folds["scheme"] == scheme, "fold"].unique()
    spaces = [FoldSpace(FoldLatents.last(bdvae_latents, fold), pathway_masks.read(fold)) for fold in folds]
    return weigh_pathways(spaces, count, seed)


ENRICHMENT = Table(
    "pathway_enrichment",
    "Whether a pathway holds more significant latents than a random draw of as many latents. In-sample.",
    [FOLD, PATHWAY],
    [
        integer("latents", "The pathway's latents."),
        integer("significant", "Those that are significant."),
        number("expected", "The mean count over permutations."),
        number("effect", "The difference, in standard deviations of the permutations."),
        P_VALUE,
        FDR,
        REASON,
    ],
    summary="SELECT pathway, significant, expected, fdr FROM pathway_enrichment ORDER BY p_value LIMIT 15",
)


@step(ENRICHMENT, group="response_pathways", over=FINAL)
def pathway_enrichment(latent_associations: pd.DataFrame, count: Permutations, seed: Seed) -> pd.DataFrame:
    """Test whether each pathway has more significant latents than chance gives."""
    from pancancer_assets.response.latents.associations import enrichment

    return enrichment(latent_associations, count, seed)


def by_cluster_columns(what: str) -> list[Column]:
    return [
        number("median_nr", f"The median {what} in `C1-NR`."),
        number("median_mixed", "The same in the mixed clusters."),
        number("median_r", "The same in `C2-R`."),
        text("leading_cluster", "The cluster with the highest median."),
        number("cliffs_delta", "Cliff's delta of `C2-R` against `C1-NR`. Positive is higher in `C2-R`."),
    ]


ACTIVITY = Table(
    "pathway_activity",
    "Each pathway's activity in the final fold: the median of its clustered latents, or else its first.",
    [FOLD, PATHWAY, COHORT, PATIENT_ID],
    [number("activity", "Standardized on training patients. It rises with the pathway's genes.")],
    summary="SELECT count(DISTINCT pathway) AS pathways, count(DISTINCT (cohort, patient_id)) AS patients "
    "FROM pathway_activity",
)

CONTRASTS = Table(
    "pathway_contrasts",
    "Pathway activity between the final fold's clusters. It describes them: they came from the same latents.",
    [FOLD, PATHWAY],
    [
        CATEGORY,
        flag("clustered", "Whether any of its latents formed the clusters."),
        *by_cluster_columns("activity"),
        number("max_abs_delta", "The largest absolute delta between two clusters: large from 0.47."),
        flag("retained", "Clustered, and two clusters' medians differ by more than 0.03."),
        REASON,
    ],
    summary="SELECT pathway, category, leading_cluster, cliffs_delta FROM pathway_contrasts WHERE retained "
    "ORDER BY abs(cliffs_delta) DESC LIMIT 15",
)


@step(ACTIVITY, CONTRASTS, group="response_clusters", over=FINAL)
def pathway_activity(
    bdvae_latents: Partitions,
    pathway_masks: pd.DataFrame,
    latent_associations: pd.DataFrame,
    response_clusters: pd.DataFrame,
) -> Frames:
    """Measure each pathway's activity, and compare it between the clusters."""
    from pancancer_assets.response.pathways.activity import measure_activity

    return measure_activity(
        FoldLatents.last(bdvae_latents), pathway_masks, latent_associations, response_clusters
    )


GENE_ATTRIBUTIONS = Table(
    "gene_attributions",
    "Integrated Gradients from each feature to its pathway's activity latents, between the final fold's "
    "clusters. The tests describe the clusters, and are not independent evidence.",
    [FOLD, PATHWAY, FEATURE],
    [
        FEATURE_GENE,
        MODALITY,
        number("mean_abs_attribution", "Over training patients."),
        integer("rank", "By that, within the pathway."),
        *by_cluster_columns("attribution"),
        number("p_value", "Kruskal-Wallis over the clusters."),
        number("fdr", "Benjamini-Hochberg, within the pathway."),
        flag("prioritized", "FDR under 0.05 and an absolute delta over 0.33."),
        REASON,
    ],
    summary="SELECT pathway, count_if(prioritized) AS prioritized, arg_min(feature, rank) AS leading "
    "FROM gene_attributions GROUP BY ALL ORDER BY 2 DESC LIMIT 15",
)


@step(GENE_ATTRIBUTIONS, group="response_clusters", over=FINAL)
def gene_attributions(
    data: Data,
    bdvae_checkpoints: Partitions,
    latent_associations: pd.DataFrame,
    response_clusters: pd.DataFrame,
    seed: Seed,
) -> pd.DataFrame:
    """Attribute each pathway's activity to its genes, and compare them between the clusters."""
    from pancancer_assets.response.network.checkpoint import Checkpoint
    from pancancer_assets.response.pathways.attributions import compare_attributions

    checkpoint = Checkpoint.last(bdvae_checkpoints)
    return compare_attributions(data, checkpoint, latent_associations, response_clusters, seed)


RESPONSE_TOP_PATHWAYS = TOP_PATHWAYS.of(
    "response",
    """
        SELECT *, true AS held_out,
            CASE WHEN direction > 0 THEN 'response' WHEN direction < 0 THEN 'no response' END AS goes_with
        FROM pathway_evidence ORDER BY rank""",
)

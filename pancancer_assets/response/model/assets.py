"""The classifiers on the latents, their controls, and what drives them."""

from typing import Annotated

import pandas as pd

from pancancer_assets.engine.step import Seed, Setting, step
from pancancer_assets.evaluation.grids import RESPONSE_FOLDS
from pancancer_assets.evaluation.predictor import Predictor, predict_held_out
from pancancer_assets.evaluation.views import TOP_GENES
from pancancer_assets.lake.declare import (
    FOLD,
    MODEL,
    Table,
    blob,
    integer,
    number,
    text,
)
from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.response.features.assets import Data
from pancancer_assets.response.fold import FoldLatents
from pancancer_assets.response.model.predictors import CONTROLS, network_predictors
from pancancer_assets.response.parameters import (
    FEATURE,
    FEATURE_GENE,
    FINAL,
    MODALITY,
    Frames,
    MainModel,
    Optimizing,
    PriorWeights,
    Shape,
    Trees,
    predictions_table,
)
from pancancer_assets.response.predictors import controls_of

CLASSIFIERS = Table(
    "response_classifiers",
    "The classifiers that each fold fitted on its latents.",
    [FOLD],
    [
        number("intercept", "The log-odds of a patient at the centre of a cohort, in `bdvae_prior`."),
        number("prior_slope", "The fitted multiplier of the known markers' weights."),
        number(
            "correction_sd", "The standard deviation of the BDVAE term on training patients, in log-odds."
        ),
        blob("classifiers", "The linear models' weights and LightGBM's trees, as safetensors."),
    ],
    summary="SELECT fold, intercept, prior_slope, correction_sd FROM response_classifiers ORDER BY 1",
)

SHRINKAGE = Table(
    "response_shrinkage",
    "How each fold chose the strength of the BDVAE term, on its training patients alone.",
    [
        FOLD,
        number("strength", "The prior standard deviation of the term, in log-odds. 0 leaves it out."),
        integer("latents", "How many of the best-fitting latents the term reads."),
    ],
    [
        text("inner_scheme", "`leave_cohort_out`, `cv`, or `validation` where the latents saw labels."),
        number("gain", "Log-likelihood gained over the markers alone, on the inner held-out patients."),
        number("weight", "This candidate's share in the averaged term."),
    ],
    summary="SELECT latents, strength, avg(gain) AS gain, avg(weight) AS weight FROM response_shrinkage "
    "GROUP BY ALL ORDER BY weight DESC LIMIT 10",
)


@step(CLASSIFIERS, SHRINKAGE, group="response_prediction", over=RESPONSE_FOLDS)
def response_classifiers(
    data: Data, bdvae_checkpoints: Partitions, prior: PriorWeights, boosting: Trees, seed: Seed
) -> Frames:
    """Fit the classifiers of response on the training patients' markers and latents."""
    from pancancer_assets.response.model.classifiers import fit_classifiers
    from pancancer_assets.response.network.checkpoint import Checkpoint

    return fit_classifiers(data, Checkpoint.last(bdvae_checkpoints), prior, boosting, seed)


BDVAE_PREDICTIONS = predictions_table(
    "bdvae_predictions",
    "Held-out predictions of `bdvae_prior`, `prior_only` (the same without the BDVAE term), `bdvae_only` "
    "(the same without the markers), `bdvae_lightgbm` and `bdvae_head`.",
)


@step(BDVAE_PREDICTIONS, group="response_prediction", over=RESPONSE_FOLDS)
def bdvae_predictions(
    data: Data, bdvae_checkpoints: Partitions, response_classifiers: pd.DataFrame, main: MainModel
) -> pd.DataFrame:
    """Predict the held-out patients with each classifier on the latents."""
    from pancancer_assets.response.model.classifiers import Classifiers
    from pancancer_assets.response.network.checkpoint import Checkpoint

    checkpoint, classifiers = Checkpoint.last(bdvae_checkpoints), Classifiers.from_table(response_classifiers)
    rows = predict_held_out(network_predictors(main), data, checkpoint=checkpoint, classifiers=classifiers)
    return rows.assign(scheme=data.scheme)


CONTROL_PREDICTIONS = predictions_table(
    "response_controls",
    "Held-out predictions of `permuted_labels` (trained on labels shuffled within cohort, without the "
    "markers) and `random_masks` (the main model with random gene sets of the same sizes).",
)


@step(
    CONTROL_PREDICTIONS,
    group="response_prediction",
    over=RESPONSE_FOLDS,
    when=controls_of,
    uses=[each.fit for each in CONTROLS],
)
def response_controls(
    data: Data,
    pathway_masks: pd.DataFrame,
    bdvae_checkpoints: Partitions,
    bdvae_search: pd.DataFrame | None,
    controls: Annotated[list[Predictor], Setting(controls_of)],
    shape: Shape,
    settings: Optimizing,
    main: MainModel,
    prior: PriorWeights,
    boosting: Trees,
    seed: Seed,
) -> pd.DataFrame:
    """Train each control, and predict the held-out patients with it."""
    from pancancer_assets.response.network.checkpoint import Checkpoint
    from pancancer_assets.response.network.training import Recipe

    recipe, checkpoint = (
        Recipe.of(shape, settings, seed, search=bdvae_search),
        Checkpoint.last(bdvae_checkpoints),
    )
    network = {"masks": pathway_masks, "checkpoint": checkpoint, "recipe": recipe}
    rows = predict_held_out(controls, data, main=main, prior=prior, boosting=boosting, **network)
    return rows.assign(scheme=data.scheme)


LATENT_SHAP = Table(
    "latent_shap",
    "Exact SHAP values, in log-odds, of the latents in `bdvae_lightgbm` and `bdvae_prior`, and of the known "
    "markers in `bdvae_prior`.",
    [FOLD, MODEL, text("latent", "A latent, or a known marker.")],
    [
        text("role", "`main` or `variant`."),
        text("pathway", "The latent's encoder. NULL for a known marker."),
        number("mean_abs_shap", "Over the fold's training patients."),
        number("held_out_mean_abs_shap", "Over its held-out patients. NULL where it has none."),
        number(
            "direction", "The correlation of the value with its SHAP value. Positive raises the prediction."
        ),
        integer("rank", "By `mean_abs_shap`, within the fold and model."),
    ],
    summary="SELECT model, latent, mean_abs_shap FROM latent_shap WHERE fold = 'final' AND rank <= 10 "
    "ORDER BY model, rank",
)


@step(LATENT_SHAP, group="response_pathways", over=RESPONSE_FOLDS)
def latent_shap(
    data: Data,
    bdvae_latents: Partitions,
    pathway_masks: pd.DataFrame,
    response_classifiers: pd.DataFrame,
    main: MainModel,
) -> pd.DataFrame:
    """Share each classifier's prediction among the latents and the known markers."""
    from pancancer_assets.response.model.classifiers import Classifiers
    from pancancer_assets.response.model.importance import shap_table

    classifiers = Classifiers.from_table(response_classifiers)
    return shap_table(FoldLatents.last(bdvae_latents), data.markers, pathway_masks, classifiers, main)


GENE_IMPORTANCE = Table(
    "response_gene_importance",
    "Each feature's share of the main model's log-odds: through the known markers, and by Integrated "
    "Gradients through every encoder that reads it. For LightGBM, a latent's SHAP value is taken as linear.",
    [FOLD, FEATURE],
    [
        FEATURE_GENE,
        MODALITY,
        number("mean_abs_attribution", "Over the final fold's training patients."),
        number(
            "direction",
            "The correlation of the feature with its attribution. Positive raises the prediction.",
        ),
        integer("rank", "By `mean_abs_attribution`."),
    ],
    summary="SELECT rank, feature, direction FROM response_gene_importance ORDER BY rank LIMIT 15",
)


@step(GENE_IMPORTANCE, group="response_pathways", over=FINAL)
def response_gene_importance(
    data: Data, bdvae_checkpoints: Partitions, response_classifiers: pd.DataFrame, main: MainModel, seed: Seed
) -> pd.DataFrame:
    """Attribute the main model's prediction to genes."""
    from pancancer_assets.response.model.classifiers import Classifiers
    from pancancer_assets.response.network.checkpoint import Checkpoint
    from pancancer_assets.response.pathways.attributions import rank_features

    classifiers = Classifiers.from_table(response_classifiers)
    return rank_features(data, Checkpoint.last(bdvae_checkpoints), classifiers, main, seed)


RESPONSE_TOP_GENES = TOP_GENES.of(
    "response",
    """
        SELECT row_number() OVER (ORDER BY used.rank) AS rank, gene, modality,
            CASE WHEN used.direction * (auc - 0.5) > 0 THEN if(auc > 0.5, 'favourable', 'unfavourable') END
                AS direction,
            coalesce(fdr < 0.05, false) AS supported, fdr AS p_adjusted, mean_abs_attribution AS importance,
            if(used.direction * (auc - 0.5) <= 0,
                'the model counts it ' || if(used.direction > 0, 'for', 'against')
                || ' response, which these patients do not bear out', reason) AS reason
        FROM (
            FROM response_gene_importance WHERE gene IS NOT NULL
            QUALIFY mean_abs_attribution > max(mean_abs_attribution) OVER () / 100
        ) AS used JOIN (SELECT feature, auc, fdr, reason FROM response_gene_evidence) USING (feature)
        ORDER BY 1 LIMIT 100""",
)

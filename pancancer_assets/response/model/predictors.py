"""The classifiers on the latents and their controls, as predictors."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from pancancer_assets.evaluation.predictor import Fitted, Predictor, predictor
from pancancer_assets.methods.resampling import permutations
from pancancer_assets.response.features.masks import shuffled_masks
from pancancer_assets.response.fold import FoldData, ResponseModel
from pancancer_assets.study.response import Boosting, Prior

if TYPE_CHECKING:
    from pancancer_assets.response.model.classifiers import Classifiers
    from pancancer_assets.response.network.checkpoint import Checkpoint
    from pancancer_assets.response.network.training import Recipe


def _stored(name: str, title: str) -> Predictor:
    """One of the fold's `response_classifiers`, which are already fitted."""

    # A closure is sent to the workers with its annotations, so those that are not imported stay quoted.
    def fit(training: FoldData, checkpoint: "Checkpoint", classifiers: "Classifiers") -> Fitted:  # noqa: UP037
        return classifiers.on(checkpoint, name)

    return Predictor(name, "variant", title, fit, fixed=name == "prior_only")


@predictor("variant", "BDVAE's own head")
def bdvae_head(training: FoldData, checkpoint: Checkpoint) -> Fitted:
    """The network's response head."""
    return ResponseModel(lambda data: checkpoint.head_probability(checkpoint.latents(data.inputs)))


VARIANTS = [
    _stored("bdvae_prior", "known markers with BDVAE"),
    _stored("prior_only", "known markers alone"),
    _stored("bdvae_only", "BDVAE alone"),
    _stored("bdvae_lightgbm", "BDVAE with LightGBM"),
    bdvae_head,
]


def network_predictors(main: str) -> list[Predictor]:
    return [replace(each, role="main") if each.name == main else each for each in VARIANTS]


@predictor("control", "permuted labels")
def permuted_labels(
    training: FoldData,
    masks: pd.DataFrame,
    checkpoint: Checkpoint,
    recipe: Recipe,
    main: str,
    boosting: Boosting,
) -> Fitted:
    """Without the markers: their weights come from the literature, so they would predict regardless."""
    (order,) = permutations(len(training.labels), 1, recipe.seed, training.cohorts)
    permuted = training.relabelled(training.labels[order])
    if checkpoint.saw_labels:
        checkpoint = recipe.fit(permuted, masks, checkpoint.epoch, "BDVAE, control")
    return _refitted(permuted, checkpoint, main, {}, boosting, recipe.seed)


@predictor("control", "random masks")
def random_masks(
    training: FoldData,
    masks: pd.DataFrame,
    checkpoint: Checkpoint,
    recipe: Recipe,
    main: str,
    prior: Prior,
    boosting: Boosting,
) -> Fitted:
    """The main model, with random gene sets of the same sizes."""
    shuffled = shuffled_masks(masks, training.features, recipe.seed)
    checkpoint = recipe.fit(training, shuffled, checkpoint.epoch, "BDVAE, control")
    return _refitted(training, checkpoint, main, prior.model_dump(), boosting, recipe.seed)


def _refitted(
    training: FoldData,
    checkpoint: Checkpoint,
    main: str,
    weights: dict[str, float],
    boosting: Boosting,
    seed: int,
) -> Fitted:
    from pancancer_assets.response.model.boosting import Trees
    from pancancer_assets.response.model.classifiers import BOOSTED, Classifiers, fit_linear

    latents = checkpoint.latents(training.inputs)
    if main == BOOSTED:
        return Classifiers({main: Trees.fit(latents, training.labels, boosting, seed)}).on(checkpoint, main)
    return Classifiers({main: fit_linear(training, latents, weights, checkpoint.saw_labels, seed)[0]}).on(
        checkpoint, main
    )


CONTROLS = [permuted_labels, random_masks]

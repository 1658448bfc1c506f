"""Models that should do worse than the main one if its labels and its gene sets matter."""

import numpy as np
import pandas as pd

from pancancer_assets.methods.resampling import permutations
from pancancer_assets.response.features.masks import random_masks
from pancancer_assets.response.fold import FoldData
from pancancer_assets.response.model.classifiers import BOOSTED, fit_linear, fit_trees
from pancancer_assets.response.network.checkpoint import Checkpoint
from pancancer_assets.response.network.training import Recipe
from pancancer_assets.study.response import Boosting, Prior


def predict_controls(
    data: FoldData,
    masks: pd.DataFrame,
    checkpoint: Checkpoint,
    recipe: Recipe,
    controls: list[str],
    main: str,
    prior: Prior,
    boosting: Boosting,
) -> pd.DataFrame:
    """The rows of `response_controls`."""
    seed = recipe.seed

    def retrain(data: FoldData, masks: pd.DataFrame) -> Checkpoint:
        return recipe.fit(data, masks, checkpoint.epoch, "BDVAE, control")

    def probability(data: FoldData, checkpoint: Checkpoint, weights: dict[str, float]) -> np.ndarray:
        latents = checkpoint.latents(data.inputs)
        if main == BOOSTED:
            return fit_trees(data, latents, boosting, seed).probability(latents)
        return fit_linear(data, latents, weights, checkpoint.saw_labels, seed)[0].probability(
            data.markers, latents
        )

    def with_permuted_labels() -> np.ndarray:
        # Without the markers: their weights come from the literature, so they would predict regardless.
        labels, rows = data.patients.labels.copy(), np.flatnonzero(data.patients.training)
        labels[rows] = labels[rows][permutations(len(rows), 1, seed, data.patients.cohorts[rows])[0]]
        permuted = data.relabelled(labels)
        return probability(permuted, retrain(permuted, masks) if checkpoint.saw_labels else checkpoint, {})

    def with_random_masks() -> np.ndarray:
        return probability(data, retrain(data, random_masks(masks, data.features, seed)), prior.model_dump())

    fits = {"permuted_labels": with_permuted_labels, "random_masks": with_random_masks}
    if not data.patients.held_out.any():
        return data.patients.predictions(dict.fromkeys(controls, np.nan), "control")
    return data.patients.predictions({name: fits[name]() for name in controls}, "control")

"""How the layers' maps change over training."""

from collections.abc import Iterator, Sequence

import pandas as pd

from pancancer_assets.lake.partitions import Partitions, ResumeSlot
from pancancer_assets.methods.manifolds import separation_scores
from pancancer_assets.mortality.explanation.layer_shap import explain_features, explain_layers
from pancancer_assets.mortality.explanation.maps import anchor_of, map_patients, separation, with_map
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.activations import Layers, activations_of, layers_from_table
from pancancer_assets.mortality.model.network import Dann
from pancancer_assets.mortality.model.training import train_dann
from pancancer_assets.study.analysis import Umap
from pancancer_assets.study.mortality import Explainer, Maps, Recipe


def layers_at(
    fold: Fold,
    epochs: Sequence[int],
    activations: Partitions,
    shap: Partitions,
    recipe: Recipe,
    explainer: Explainer,
    seed: int,
    resume: ResumeSlot | None = None,
) -> Iterator[tuple[int, dict[str, Layers]]]:
    """Each epoch's activations and SHAP values, one epoch in memory at a time.

    Those that are not kept on disk come from replaying the training, which is deterministic.
    """
    kept = set(shap.epochs)
    missing = [epoch for epoch in epochs if epoch not in kept]
    replay = train_dann(fold, recipe, seed, missing, resume=resume, label="DANN, replayed for its maps")
    for epoch in epochs:
        if epoch in kept:
            units = layers_from_table(activations.read(epoch=epoch), "activation")
            values = layers_from_table(shap.read(epoch=epoch), "shap")
        else:
            network = next(replay).network
            units = activations_of(network, fold)
            values, _ = explain_layers(fold, network, units, explainer, seed)
        yield epoch, {"activation": units, "shap": values}


class LayerMapper:
    """Maps and scores one epoch's layers, whichever other epochs are mapped."""

    def __init__(self, fold: Fold, settings: Maps, seed: int) -> None:
        self.fold, self.settings, self.seed = fold, settings, seed
        self.anchor = anchor_of(fold, seed)

    def __call__(self, sources: dict[str, Layers]) -> tuple[pd.DataFrame, pd.DataFrame]:
        fold, maps, scores = self.fold, [], []
        for source, layers in sources.items():
            for layer, values in layers.items():
                position = map_patients(fold, values, self.settings.umap, self.seed, self.anchor)
                spaces = {"map": position} | ({"full": values} if self.settings.score_full_space else {})
                maps.append(with_map(fold.keys, position).assign(layer=layer, source=source))
                scores.append(
                    separation(spaces, fold.outcome, fold.samples).assign(layer=layer, source=source)
                )
        return pd.concat(maps, ignore_index=True), pd.concat(scores, ignore_index=True)


def shap_silhouette(fold: Fold, network: Dann, explainer: Explainer, umap: Umap, seed: int) -> float:
    """The score whose plateau the paper stops at, taken on the fold's held-out patients."""
    position = map_patients(fold, explain_features(fold, network, explainer, seed)[0], umap, seed)
    return separation_scores(position[fold.scored], {"event": fold.outcome.event[fold.scored]})["event"][0]

"""How the layers' maps change over training."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from pancancer_assets.lake.partitions import Partitions, ResumeSlot
from pancancer_assets.methods.manifolds import separation_scores
from pancancer_assets.methods.threads import side_by_side
from pancancer_assets.methods.tiling import tiles
from pancancer_assets.mortality.explanation.layer_shap import explain_features, explain_layer
from pancancer_assets.mortality.explanation.maps import anchor_of, map_patients, separation, with_map
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.activations import activations_of, layers_from_table
from pancancer_assets.mortality.model.network import FEATURE_LAYER, LAYERS, Dann
from pancancer_assets.mortality.model.training import train_dann
from pancancer_assets.study.analysis import Umap
from pancancer_assets.study.mortality import Explainer, Maps, Recipe

Mapped = tuple[pd.DataFrame, pd.DataFrame]
"""Rows of the maps, and of their scores."""

_MOST_THREADS = 16
"""Each holds an epoch's layers in memory, and more would only wait for the interpreter."""


class Layer(NamedTuple):
    """One layer at one epoch, with its stored SHAP values, or else the `risk` that they are to explain."""

    name: str
    activation: np.ndarray
    shap: np.ndarray | None = None
    risk: np.ndarray | None = None


class LayerMapper:
    """Maps and scores layers, each whichever others are mapped."""

    def __init__(self, fold: Fold, explainer: Explainer, settings: Maps, seed: int) -> None:
        self.fold, self.explainer, self.settings, self.seed = fold, explainer, settings, seed
        self.anchor = anchor_of(fold, seed)
        # umap-learn has threads of its own, which must not be started from several at once.
        builtin = settings.umap.engine == "builtin"
        self.threads = min(torch.get_num_threads(), _MOST_THREADS) if builtin else 1

    def __call__(self, layers: Sequence[Layer]) -> list[Mapped]:
        return (
            side_by_side(self._map, layers, self.threads) if self.threads > 1 else [*map(self._map, layers)]
        )

    def _map(self, layer: Layer) -> Mapped:
        fold, shap, maps, scores = self.fold, layer.shap, [], []
        if shap is None:
            assert layer.risk is not None
            shap, _ = explain_layer(fold, layer.activation, layer.risk, self.explainer, self.seed)
        for source, values in {"activation": layer.activation, "shap": shap}.items():
            position = map_patients(fold, values, self.settings.umap, self.seed, self.anchor)
            spaces = {"map": position} | ({"full": values} if self.settings.score_full_space else {})
            maps.append(with_map(fold.keys, position).assign(layer=layer.name, source=source))
            scores.append(
                separation(spaces, fold.outcome, fold.samples).assign(layer=layer.name, source=source)
            )
        return _joined(zip(maps, scores, strict=True))


def map_epochs(
    mapper: LayerMapper,
    epochs: Sequence[int],
    activations: Partitions,
    shap: Partitions,
    recipe: Recipe,
    resume: ResumeSlot,
) -> Iterator[tuple[int, Mapped]]:
    """Each epoch's maps and scores, with an epoch in memory for each thread.

    Epochs that are not kept on disk come from replaying the training, which is deterministic.
    """
    fold, kept, slot = mapper.fold, set(shap.epochs), _HeldBack(resume)
    missing = [epoch for epoch in epochs if epoch not in kept]
    replay = train_dann(fold, recipe, mapper.seed, missing, resume=slot, label="DANN, replayed for its maps")

    def layers_at(epoch: int) -> list[Layer]:
        if epoch in kept:
            units = layers_from_table(activations.read(epoch=epoch), "activation")
            values = layers_from_table(shap.read(epoch=epoch), "shap")
            return [Layer(name, units[name], values[name]) for name in LAYERS]
        network = next(replay).network
        units = activations_of(network, fold)
        risk = network.risk_of_features(units[FEATURE_LAYER])
        return [Layer(name, units[name], risk=risk) for name in LAYERS]

    for some in tiles(len(epochs), mapper.threads):
        mapped = mapper([layer for epoch in epochs[some] for layer in layers_at(epoch)])
        for epoch, own in zip(epochs[some], tiles(len(mapped), len(LAYERS)), strict=True):
            yield epoch, _joined(mapped[own])
        slot.release()


def _joined(parts: Iterable[Mapped]) -> Mapped:
    maps, scores = (pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True))
    return maps, scores


@dataclass
class _HeldBack:
    """The replay runs ahead of the stored maps, and a state that is past them could not be resumed from."""

    slot: ResumeSlot
    state: bytes | None = None

    def save(self, state: bytes) -> None:
        self.state = state

    def load(self) -> bytes | None:
        return self.slot.load()

    def release(self) -> None:
        if self.state:
            self.slot.save(self.state)
        self.state = None


def shap_silhouette(fold: Fold, network: Dann, explainer: Explainer, umap: Umap, seed: int) -> float:
    """The score whose plateau the paper stops at, taken on the fold's held-out patients."""
    position = map_patients(fold, explain_features(fold, network, explainer, seed)[0], umap, seed)
    return separation_scores(position[fold.scored], {"event": fold.outcome.event[fold.scored]})["event"][0]

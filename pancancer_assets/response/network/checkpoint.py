"""What is kept of a trained BDVAE: its encoders and head, and the scale of its latents."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import nn

from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.methods.networks.weights import pack, unpack
from pancancer_assets.response.fold import unit_columns
from pancancer_assets.response.network.bdvae import BDVAE, two_layers
from pancancer_assets.response.network.encoders import Encoders

_CHUNK = 512
_MIN_SPREAD = 1e-4
_LIMIT = 10.0
"""Latents are clipped here, as one that hardly varied in training could be huge in a new cohort."""


def chunks(inputs: np.ndarray, size: int = _CHUNK) -> Iterator[torch.Tensor]:
    """A few patients at a time, since gathering repeats each gene once for every set that has it."""
    for start in range(0, len(inputs), size):
        yield torch.tensor(inputs[start : start + size])


@dataclass(frozen=True)
class Checkpoint:
    """On the CPU. `scale` is negative for a latent that has to be turned over to rise with its genes."""

    encoders: Encoders
    head: nn.Sequential
    centre: np.ndarray
    scale: np.ndarray
    parameters: int
    saw_labels: bool
    history: list[dict[str, float]]

    @classmethod
    def of(
        cls, network: BDVAE, training: np.ndarray, saw_labels: bool, history: list[dict[str, float]]
    ) -> Self:
        """A copy of the network as it is now, with latents standardized on these inputs."""
        encoders = copy.deepcopy(network.encoders).cpu().eval()
        head = copy.deepcopy(network.head).cpu().eval()
        means = _means(encoders, training)
        own = np.repeat(set_scores(encoders, training), encoders.latents, axis=1)
        rising = (unit_columns(means) * unit_columns(own)).sum(axis=0) >= 0
        scale = np.where(rising, 1, -1).astype(np.float32) * np.maximum(means.std(axis=0), _MIN_SPREAD)
        return cls(encoders, head, means.mean(axis=0), scale, network.count_parameters(), saw_labels, history)

    @classmethod
    def last(cls, checkpoints: Partitions) -> Self:
        """A fold's checkpoint at the last epoch."""
        return cls.from_bytes(checkpoints.read(epoch=checkpoints.epochs[-1])["weights"].iloc[0])

    @property
    def epoch(self) -> int:
        return len(self.history)

    def latents(self, inputs: np.ndarray) -> np.ndarray:
        """The standardized, oriented means."""
        return np.clip((_means(self.encoders, inputs) - self.centre) / self.scale, -_LIMIT, _LIMIT)

    @torch.no_grad()
    def head_probability(self, latents: np.ndarray) -> np.ndarray:
        return self.head(torch.tensor(latents * self.scale + self.centre)).sigmoid()[:, 0].double().numpy()

    def to_table(self) -> pd.DataFrame:
        row = {"parameters": self.parameters, "saw_labels": self.saw_labels, "weights": self.to_bytes()}
        return pd.DataFrame([row])

    def history_table(self) -> pd.DataFrame:
        wide = pd.DataFrame(self.history).set_index("epoch").rename_axis("training_epoch")
        wide.columns = wide.columns.str.split(" ", expand=True).set_names(["split", None])
        return wide.stack("split", future_stack=True).reset_index()

    def to_bytes(self) -> bytes:
        tensors = nn.ModuleDict({"encoders": self.encoders, "head": self.head}).state_dict()
        arrays = {
            "columns": np.concatenate(self.encoders.columns),
            "centre": self.centre,
            "scale": self.scale,
        }
        metadata = {
            "sizes": [len(own) for own in self.encoders.columns],
            "latents": self.encoders.latents,
            "shape": self.encoders.shape,
            "about": {"parameters": self.parameters, "saw_labels": self.saw_labels, "history": self.history},
        }
        return pack({**tensors, **arrays}, metadata)

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        tensors, metadata = unpack(blob)
        flat, centre, scale = (tensors.pop(name).numpy() for name in ("columns", "centre", "scale"))
        columns = np.split(flat, np.cumsum(metadata["sizes"])[:-1])
        encoders = Encoders(columns=columns, latents=metadata["latents"], **metadata["shape"])
        head = two_layers(len(centre), len(tensors["head.0.bias"]), 1)
        nn.ModuleDict({"encoders": encoders, "head": head}).eval().load_state_dict(tensors)
        return cls(encoders, head, centre, scale, **metadata["about"])


def set_scores(encoders: Encoders, inputs: np.ndarray) -> np.ndarray:
    """Each mask's plain score: the mean of its centred features."""
    sizes = np.array([len(own) for own in encoders.columns])
    shares = np.repeat(1 / sizes, sizes).astype(np.float32)
    averaging = sparse.csr_array(
        (shares, np.concatenate(encoders.columns), np.r_[0, sizes.cumsum()]), (len(sizes), inputs.shape[1])
    )
    return (averaging @ np.nan_to_num(inputs - encoders.centre.numpy()).T).T


@torch.no_grad()
def _means(encoders: Encoders, inputs: np.ndarray) -> np.ndarray:
    return torch.cat([encoders(chunk)[0] for chunk in chunks(inputs)]).contiguous().numpy()

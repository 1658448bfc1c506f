"""A BDVAE of the paper's size on simulated inputs, and the same encoders as a plain list of modules."""

import numpy as np
import pandas as pd
import torch
from torch import nn

from pancancer_assets.response.network.bdvae import BDVAE
from pancancer_assets.response.network.training import new_network
from pancancer_assets.study.response import PAPER, Network

FEATURES, ENCODERS, LATENTS, PATIENTS = 10_659, 321, 2000, 366


def paper_sized(scale: float) -> tuple[BDVAE, np.ndarray, pd.DataFrame]:
    """The network, its inputs and its masks: many gene sets of tens of features, and four large masks."""
    rng = np.random.default_rng(0)
    features, encoders, latents = (max(round(full * scale), 8) for full in (FEATURES, ENCODERS, LATENTS))
    sizes = np.append(rng.lognormal(4, 0.8, encoders - 4), np.array([0.1, 0.1, 0.2, 0.3]) * features)
    sizes = sizes.clip(8, features).astype(int)
    masks = pd.DataFrame(
        {
            "positions": [np.sort(rng.choice(features, size, replace=False)) + 1 for size in sizes],
            "n_latents": np.maximum(np.rint(latents * sizes / sizes.sum()), 1).astype(int),
        }
    )
    programs = rng.normal(size=(PATIENTS, 20)) @ rng.normal(size=(20, features)) / 6
    inputs = (programs + rng.normal(0, 0.7, programs.shape)).astype(np.float32)
    table = pd.DataFrame({"feature_group": ["expression"] * features})
    inputs -= inputs.mean(axis=0)
    return new_network(table, masks, inputs, Network(**PAPER["network"]), 0), inputs, masks


def plain_encoders(network: BDVAE) -> nn.ModuleList:
    """One module for each mask, with the network's weights. Each gives its means, then its log variances."""
    encoders = {}
    for bucket in network.encoders:
        width, padded = bucket.first.shape[1], bucket.used_latents.shape[1]
        for place, (member, size, count) in enumerate(
            zip(bucket.members, bucket.sizes, bucket.latents, strict=True)
        ):
            outputs = [*range(count), *range(padded, padded + count)]
            encoders[member] = nn.Sequential(
                nn.Linear(size, width), nn.LeakyReLU(), nn.Linear(width, 2 * count)
            )
            weights: dict[str, torch.Tensor] = {
                "0.weight": bucket.first[place, :, :size],
                "0.bias": bucket.first_bias[place, :, 0],
                "2.weight": bucket.second[place, outputs],
                "2.bias": bucket.second_bias[place, outputs, 0],
            }
            encoders[member].load_state_dict(weights)
    return nn.ModuleList(encoders[member] for member in sorted(encoders))

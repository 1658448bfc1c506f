"""The domain-adversarial network: a feature extractor, a label predictor and a domain classifier."""

from collections import OrderedDict
from typing import Any, Self, cast

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.methods.kernels.wide_layer import WideLinear
from pancancer_assets.methods.networks.training import choose_hardware
from pancancer_assets.methods.networks.weights import pack, unpack
from pancancer_assets.study import mortality as settings

FEATURE_LAYER = "feature_extractor.dropout1"
LAYERS = (FEATURE_LAYER, "label_predictor.dropout2", "domain_classifier.dropout2")
ROWS_AT_ONCE = 1024


class _Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: torch.Tensor, weight: float) -> torch.Tensor:
        ctx.weight = weight
        return features.view_as(features)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return gradient * -ctx.weight, None


class Stem(nn.Module):
    """A hidden layer and a linear path, summed in a bottleneck. One product with the genes gives both."""

    def __init__(self, genes: int, shape: settings.Stem) -> None:
        super().__init__()
        self.genes = nn.Linear(genes, shape.units + shape.rank)
        self.dropout = nn.Dropout(shape.dropout)
        self.mix = nn.Linear(shape.units, shape.rank)
        # Random gene weights are noise that training would first have to undo.
        nn.init.normal_(self.genes.weight, std=0.17 / genes**0.5)

    def forward(self, first: torch.Tensor) -> torch.Tensor:
        hidden, linear = first.split([self.mix.in_features, self.mix.out_features], dim=1)
        return self.mix(self.dropout(hidden.relu())) + linear


def _linear(inputs: int, outputs: int, shape: settings.Network) -> nn.Linear:
    if shape.stem:  # Its penalty takes second derivatives.
        return nn.Linear(inputs, outputs)
    layer = WideLinear(inputs, outputs)
    nn.init.kaiming_normal_(layer.weight, a=0.01)
    nn.init.zeros_(layer.bias)
    return layer


def _block(number: int, inputs: int, units: int, shape: settings.Network) -> OrderedDict[str, nn.Module]:
    """A layer of the paper's Table 1, up to its dropout, where activations are read."""
    block: OrderedDict[str, nn.Module] = OrderedDict({f"fc{number}": _linear(inputs, units, shape)})
    if shape.stem is None:
        block[f"bn{number}"] = nn.BatchNorm1d(units)
    block[f"dropout{number}"] = nn.Dropout(shape.dropout)
    return block


class Head(nn.Module):
    """Two hidden layers and an output, from the feature layer. With a stem, also a linear path."""

    def __init__(self, outputs: int, shape: settings.Network) -> None:
        super().__init__()
        units = shape.head_units
        self.hidden = nn.Sequential(
            OrderedDict(
                relu0=nn.LeakyReLU(),
                **_block(1, shape.features, units, shape),
                relu1=nn.LeakyReLU(),
                **_block(2, units, units, shape),
            )
        )
        self.fc3 = _linear(units, outputs, shape)
        self.skip = nn.Linear(shape.features, outputs, bias=False) if shape.stem else None

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        output = self.fc3(functional.leaky_relu(self.hidden(features)))
        return output if self.skip is None else output + self.skip(features)


class Dann(nn.Module):
    """The label predictor's outputs are parts of the risk, and sum to it.

    With two parts, the second is the network's estimate of the clinical risk, and the first is the rest.
    """

    def __init__(self, genes: int, types: int, parts: int, shape: settings.Network) -> None:
        super().__init__()
        self.blueprint = {"genes": genes, "types": types, "parts": parts, "shape": shape.model_dump()}
        self.stem = Stem(genes, shape.stem) if shape.stem else None
        width = shape.stem.rank if shape.stem else genes
        self.feature_extractor = nn.Sequential(_block(1, width, shape.features, shape))
        self.label_predictor = Head(parts, shape)
        self.domain_classifier = Head(types, shape)

    @property
    def first_layer(self) -> nn.Linear:
        """The only layer that reads the genes."""
        return self.stem.genes if self.stem else cast(nn.Linear, self.feature_extractor.fc1)

    def features(self, first: torch.Tensor) -> torch.Tensor:
        """The feature layer, from the first layer's output."""
        if self.stem:
            return self.feature_extractor(self.stem(first))
        for layer in list(self.feature_extractor)[1:]:
            first = layer(first)
        return first

    def risk_from(self, first: torch.Tensor) -> torch.Tensor:
        return self.label_predictor(self.features(first)).sum(dim=1)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.outputs(self.first_layer(x))

    def outputs(
        self, first: torch.Tensor, adversary_weight: float = 0.0
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The parts of the risk and the logits of the cancer types, from the first layer's output."""
        features = self.features(first)
        reversed_features = _Reversal.apply(features, adversary_weight)
        return self.label_predictor(features).float(), self.domain_classifier(reversed_features).float()

    @torch.no_grad()
    def read(self, x: np.ndarray, layers: tuple[str, ...] = ()) -> dict[str, np.ndarray]:
        """The `parts` of each row's risk, and its activations at `layers`. Call it in eval mode."""
        readers = dict(
            zip(
                LAYERS,
                (nn.Identity(), self.label_predictor.hidden, self.domain_classifier.hidden),
                strict=True,
            )
        )
        wanted = {"parts": self.label_predictor} | {layer: readers[layer] for layer in layers}
        blocks: dict[str, list[np.ndarray]] = {name: [] for name in wanted}
        for start in range(0, max(len(x), 1), ROWS_AT_ONCE):
            rows = torch.tensor(x[start : start + ROWS_AT_ONCE], device=self.first_layer.weight.device)
            features = self.features(self.first_layer(rows))
            for name, reader in wanted.items():
                blocks[name].append(reader(features).cpu().numpy())
        return {name: np.concatenate(values) for name, values in blocks.items()}

    def risk(self, x: np.ndarray) -> np.ndarray:
        return self.read(x)["parts"].sum(axis=1, dtype=float)

    @torch.no_grad()
    def risk_of_features(self, features: np.ndarray) -> np.ndarray:
        """The risk from the feature layer's activations, which are all that it depends on."""
        rows = torch.tensor(features, device=self.first_layer.weight.device)
        return self.label_predictor(rows).cpu().numpy().sum(axis=1, dtype=float)

    def to_bytes(self) -> bytes:
        return pack(self.state_dict(), self.blueprint)

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        """The network in eval mode, on the CPU."""
        weights, blueprint = unpack(blob)
        with torch.device("meta"):  # Initializing 40 million weights only to replace them takes a second.
            network = cls(**blueprint | {"shape": settings.Network.model_validate(blueprint["shape"])})
        network.load_state_dict(weights, assign=True)
        return network.eval()


def checkpoint(checkpoints: Partitions, epoch: int) -> Dann:
    """The network in one fold's `dann_checkpoints`, on the device that it trains on."""
    return Dann.from_bytes(checkpoints.read(epoch=epoch)["weights"].item()).to(choose_hardware().device)

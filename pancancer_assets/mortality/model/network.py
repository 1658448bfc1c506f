"""The domain-adversarial network: a feature extractor, a label predictor and a domain classifier."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional

from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.methods.kernels.wide_layer import WideLinear
from pancancer_assets.methods.networks.training import choose_hardware
from pancancer_assets.methods.networks.weights import pack, unpack
from pancancer_assets.methods.tiling import tiles
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.alignment import AlignedLayer
from pancancer_assets.study import mortality as settings

FEATURE_LAYER = "feature_extractor.dropout1"
LAYERS = (FEATURE_LAYER, "label_predictor.dropout2", "domain_classifier.dropout2")
PROGRAMS, UNALIGNED = "programs", "unaligned"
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
    """Two hidden layers and an output, from the feature layer. Optionally also a linear path."""

    def __init__(self, outputs: int, shape: settings.Network, linear_path: bool) -> None:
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
        self.skip = nn.Linear(shape.features, outputs, bias=False) if linear_path else None

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        output = self.fc3(functional.leaky_relu(self.hidden(features)))
        return output if self.skip is None else output + self.skip(features)


class Dann(nn.Module):
    """The label predictor's outputs are parts of the risk, and sum to it.

    With two parts, the second is the network's estimate of the clinical risk, and the first is the rest.
    With `programs`, the feature layer is aligned, and each of `references` is a type with its own
    alignment.
    """

    def __init__(
        self,
        genes: int,
        types: int,
        parts: int,
        shape: settings.Network,
        programs: int = 0,
        references: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self.blueprint = {"genes": genes, "types": types, "parts": parts, "shape": shape.model_dump()}
        self.blueprint |= {"programs": programs, "references": list(references)}
        stem = shape.stem.model_copy(update={"rank": parts}) if programs and shape.stem else shape.stem
        self.stem = Stem(genes, stem) if stem else None
        self.aligned = AlignedLayer(genes, programs, parts, len(references) + 1) if programs else None
        if programs:
            shape = shape.model_copy(update={"features": programs + parts})
            self.feature_extractor = nn.Sequential()
        else:
            self.feature_extractor = nn.Sequential(
                _block(1, stem.rank if stem else genes, shape.features, shape)
            )
        self.label_predictor = Head(parts, shape, linear_path=bool(shape.stem) and not programs)
        self.domain_classifier = Head(types, shape, linear_path=bool(shape.stem))
        self.references = pd.Index(references, dtype=object)

    @property
    def first_layer(self) -> nn.Linear:
        """The only trained layer that reads the genes."""
        return self.stem.genes if self.stem else cast(nn.Linear, self.feature_extractor.fc1)

    @property
    def gene_weights(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The weight and bias of `project`."""
        weight, bias = self.first_layer.weight, self.first_layer.bias
        if self.aligned is None:
            return weight, bias
        programs = self.aligned.weights
        return torch.cat([weight, programs]), functional.pad(bias, (0, len(programs)))

    def factors(self, x: torch.Tensor) -> torch.Tensor:
        """The programs' factors, which training does not change. A network without programs has none."""
        return x[:, :0] if self.aligned is None else x @ self.aligned.weights.T

    def project(self, x: torch.Tensor, factors: torch.Tensor | None = None) -> torch.Tensor:
        """All that the network takes from the genes: the first layer's output, then any programs' factors."""
        if self.aligned is None:
            return self.first_layer(x)
        if factors is None:
            return functional.linear(x, *self.gene_weights)
        return torch.cat([self.first_layer(x), factors], dim=1)

    def reference_of(self, types: np.ndarray) -> torch.Tensor:
        """Which alignment each patient gets."""
        return torch.tensor(self.references.get_indexer(types) + 1, device=self.first_layer.weight.device)

    def learned(self, first: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From `project`'s output: what the extractor has learned, and the programs' factors."""
        first, factors = first.tensor_split([self.first_layer.out_features], dim=1)
        if self.stem:
            return self.feature_extractor(self.stem(first)), factors
        for layer in list(self.feature_extractor)[1:]:
            first = layer(first)
        return first, factors

    def features(self, first: torch.Tensor, references: torch.Tensor) -> torch.Tensor:
        """The feature layer, from `project`'s output."""
        learned, factors = self.learned(first)
        return learned if self.aligned is None else self.aligned(learned, factors, references)

    def parts(self, features: torch.Tensor) -> torch.Tensor:
        output = self.label_predictor(features)
        return output if self.aligned is None else output + features @ self.aligned.readout

    def risk_from(self, first: torch.Tensor, references: torch.Tensor) -> torch.Tensor:
        return self.parts(self.features(first, references)).sum(dim=1)

    def outputs(
        self, first: torch.Tensor, references: torch.Tensor, adversary_weight: float = 0.0
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The parts of the risk and the logits of the cancer types, from `project`'s output."""
        learned, factors = self.learned(first)
        if self.aligned is None:
            features, parts = learned, self.label_predictor(learned)
        else:
            features = self.aligned(learned, factors, references)
            # The alignment lags the weights, so training takes the parts before it.
            parts = learned + self.label_predictor(features) if self.training else self.parts(features)
        return parts.float(), self.domain_classifier(_Reversal.apply(features, adversary_weight)).float()

    @torch.no_grad()
    def read(self, data: Fold, layers: tuple[str, ...] = ()) -> dict[str, np.ndarray]:
        """The `parts` of each patient's risk, and the activations at `layers`. Call it in eval mode.

        An aligned network also has `PROGRAMS`, which no outcome has touched, and `UNALIGNED`.
        """
        blocks: dict[str, list[np.ndarray]] = {name: [] for name in ("parts", *layers)}
        references = self.reference_of(data.outcome.types)
        for rows in tiles(max(len(data.x), 1), ROWS_AT_ONCE):
            first = self.project(torch.tensor(data.x[rows], device=references.device))
            features = self.features(first, references[rows])
            for name, values in blocks.items():
                values.append(self._layer(name, first, features, references[rows]).cpu().numpy())
        return {name: np.concatenate(values) for name, values in blocks.items()}

    def _layer(
        self, name: str, first: torch.Tensor, features: torch.Tensor, references: torch.Tensor
    ) -> torch.Tensor:
        if name == UNALIGNED:
            return torch.cat(self.learned(first), dim=1)
        if name == PROGRAMS and self.aligned:
            return self.aligned.programs(self.learned(first)[1], references)
        heads = (nn.Identity(), self.label_predictor.hidden, self.domain_classifier.hidden, self.parts)
        return heads[(*LAYERS, "parts").index(name)](features)

    def risk(self, data: Fold) -> np.ndarray:
        return self.read(data)["parts"].sum(axis=1, dtype=float)

    def spread(self, data: Fold) -> np.ndarray:
        """How much wider each patient's type's risks were than everyone's, before the alignment."""
        if self.aligned is None:
            return np.ones(len(data.x))
        scales = self.aligned.risk.maps[:, 0, 0]
        return (scales[0] / scales[self.reference_of(data.outcome.types)]).double().cpu().numpy()

    def hazard(self, data: Fold) -> np.ndarray:
        """The log relative hazard: the risk, at its type's own spread."""
        return self.risk(data) * self.spread(data)

    @torch.no_grad()
    def risk_of_features(self, features: np.ndarray) -> np.ndarray:
        """The risk from the feature layer's activations, which are all that it depends on."""
        rows = torch.tensor(features, device=self.first_layer.weight.device)
        return self.parts(rows).cpu().numpy().sum(axis=1, dtype=float)

    def to_bytes(self) -> bytes:
        return pack(self.state_dict(), self.blueprint)

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        """The network in eval mode, on the CPU."""
        weights, blueprint = unpack(blob)
        shape = settings.Network.model_validate(blueprint["shape"])
        # Initializing the paper's 40 million weights only to replace them takes a second. So does the first
        # use of the meta device, which a small network therefore avoids.
        with torch.device("cpu" if shape.stem else "meta"), torch.random.fork_rng([]):
            network = cls(**blueprint | {"shape": shape})
        network.load_state_dict(weights, assign=True)
        return network.eval()


def checkpoint(checkpoints: Partitions, epoch: int) -> Dann:
    """The network in one fold's `dann_checkpoints`, on the device that it trains on."""
    return Dann.from_bytes(checkpoints.read(epoch=epoch)["weights"].item()).to(choose_hardware().device)

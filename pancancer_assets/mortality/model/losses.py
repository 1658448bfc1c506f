"""What the label predictor is trained to do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from pancancer_assets.methods.networks.training import Hardware
from pancancer_assets.mortality.clinical import fit_clinical
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.network import Dann
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.study.mortality import Stem, Training
from pancancer_assets.study.question import STANDARD_COVARIATES

_TYPE_STRIDE = 2**32


@dataclass(frozen=True)
class CoxLoss:
    """Breslow's negative log partial likelihood per event, stratified by type, in O(n log n).

    Sorting by `place` puts each type's patients together, the longest followed first.
    """

    place: torch.Tensor
    event: torch.Tensor

    @classmethod
    def of(cls, outcome: Outcome, hardware: Hardware) -> CoxLoss:
        # An unknown time sorts last, where it is in nobody's risk set.
        lateness = np.unique(-np.nan_to_num(outcome.time, nan=-1), return_inverse=True)[1]
        place = pd.factorize(outcome.types, sort=True)[0].astype(np.int64) * _TYPE_STRIDE + lateness
        return cls(hardware.tensor(place), hardware.tensor(outcome.event))

    def __call__(self, risk: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        place, order = self.place[rows].sort(stable=True)
        risk, event = risk[order].double(), self.event[rows][order]
        # Sums over a risk set are differences of one running sum, which needs the range to be limited.
        risk = (risk - risk.detach().mean()).clamp(-12, 12)
        running = functional.pad(risk.exp().cumsum(0), (1, 0))
        last = torch.searchsorted(place, place, right=True)
        first = torch.searchsorted(place, place - place % _TYPE_STRIDE)
        terms = (running[last] - running[first]).clamp(min=1e-9).log() - risk
        return ((terms * event).sum() / event.sum().clamp(min=1)).float()


class VitalStatusTask:
    """The paper's task: binary cross-entropy on whether the event was recorded."""

    parts = 1

    def __init__(self, fold: Fold, hardware: Hardware) -> None:
        self.event = hardware.tensor(fold.outcome.event.astype(np.float32))

    def __call__(self, parts: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(parts[:, 0], self.event[rows])

    def figures(self, parts: torch.Tensor, rows: torch.Tensor) -> dict[str, torch.Tensor]:
        right = (parts[:, 0] > 0) == self.event[rows]
        return {"label_loss": self(parts, rows), "label_accuracy": right.float().mean()}


class CoxTask:
    """Survival within each type, helped by what else is known of the training patients.

    Deaths are few and noisy, while age and stage are known for nearly everyone. So the network's second
    part learns the clinical risk by regression, and its first learns from events only what that risk
    leaves unexplained. The other endpoint's events train the first part too.
    """

    def __init__(self, fold: Fold, settings: Training, hardware: Hardware) -> None:
        self.settings = settings
        self.parts = 2 if settings.clinical_weight else 1
        other = fold.other_outcome
        self.has_other = bool(settings.other_endpoint_weight and other.event[fold.training].any())

        def prepared(outcome: Outcome) -> tuple[CoxLoss, torch.Tensor]:
            clinical = np.zeros(len(fold.patients))
            if settings.clinical_weight:
                model = fit_clinical(fold.patients, outcome, fold.training, STANDARD_COVARIATES)
                clinical = model.risk(fold.patients)
            return CoxLoss.of(outcome, hardware), hardware.tensor(clinical)

        self.cox, self.clinical = prepared(fold.outcome)
        if self.has_other:
            self.other_cox, self.other_clinical = prepared(other)

    def __call__(self, parts: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        rest, clinical = parts[:, 0], self.clinical[rows]
        loss = self.cox(rest + clinical, rows)
        if self.has_other:
            other = self.other_cox(rest + self.other_clinical[rows], rows)
            loss = loss + self.settings.other_endpoint_weight * other
        if self.parts == 2:
            loss = loss + self.settings.clinical_weight * functional.mse_loss(parts[:, 1], clinical)
        return loss

    def figures(self, parts: torch.Tensor, rows: torch.Tensor) -> dict[str, torch.Tensor]:
        """The logged loss is the risk's own, without the help."""
        return {"label_loss": self.cox(parts.sum(dim=1), rows)}


def gene_penalty(network: Dann, first: torch.Tensor, parts: torch.Tensor, stem: Stem) -> torch.Tensor:
    """The squared gradient of each part with respect to the genes, and the squared gene weights.

    For a linear model the first is the ridge penalty. A deep network escapes a penalty on weights alone by
    shrinking them and growing its later layers, and then overfits; it cannot escape this one.
    """
    weight = network.gene_weights[0]
    half = weight @ weight.detach().T  # Its gradient then takes one product with the genes, and not two.
    gram = half + half.T - half.detach()
    penalty = stem.weight_penalty * gram.diagonal()[: network.first_layer.out_features].sum()
    for part in parts.unbind(dim=1):
        gradient = torch.autograd.grad(part.sum(), first, create_graph=True)[0]
        penalty = penalty + stem.gradient_penalty * (gradient @ gram * gradient).sum() / len(first)
    return penalty

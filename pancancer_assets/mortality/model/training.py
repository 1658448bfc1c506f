"""Train the network on a fold's training patients."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from pancancer_assets.lake.partitions import ResumeSlot
from pancancer_assets.methods.kernels.concordance import mean_c
from pancancer_assets.methods.networks.optimizer import AdamW
from pancancer_assets.methods.networks.training import History, batches, choose_hardware, seed_torch, train
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.losses import CoxTask, VitalStatusTask, gene_penalty
from pancancer_assets.mortality.model.network import ROWS_AT_ONCE, Dann
from pancancer_assets.mortality.programs.factors import factor_weights
from pancancer_assets.study.mortality import Recipe

FIGURES = ["label_loss", "label_accuracy", "concordance", "domain_loss", "domain_accuracy"]
_BETAS = (0.9, 0.99)
_GENE_RATE = 12.0
_PATIENTS_PER_PROGRAM, _GENES_PER_PROGRAM = 4, 3
LEAST_ALIGNED = 20
"""A smaller type shares the alignment of all patients: its own would be noisy, and close to their data."""


@dataclass(frozen=True)
class Snapshot:
    """The network after an epoch. Training goes on in place, so use it before asking for the next."""

    epoch: int
    network: Dann
    history: History

    def log(self) -> pd.DataFrame:
        """The history, with a row for each epoch and split."""
        wide = pd.DataFrame(self.history)
        splits = [split for split in ("train", "test") if f"{split}_label_loss" in wide]
        parts = [
            wide.reindex(columns=[f"{split}_{name}" for name in FIGURES])
            .set_axis(FIGURES, axis=1)
            .assign(logged_epoch=wide["epoch"].astype(int), split=split)
            for split in splits
        ]
        return pd.concat(parts, ignore_index=True)


class _Trainer:
    """The tensors stay on the device, and an epoch waits for it only to report its figures."""

    def __init__(self, fold: Fold, recipe: Recipe, seed: int, watch: bool, like: Dann | None = None) -> None:
        self.settings = settings = recipe.training
        self.hardware = hardware = choose_hardware(settings.precision)
        self.x = hardware.tensor(fold.x)
        self.rows = hardware.tensor(fold.training)
        self.watched = hardware.tensor(fold.scored) if watch and len(fold.scored) else None
        self.watch = watch
        self.watched_outcome = fold.outcome[fold.scored]
        types = pd.Index(np.unique(fold.outcome.types[fold.training]))
        self.domain = hardware.tensor(types.get_indexer(fold.outcome.types).astype(np.int64))
        self.task = (
            CoxTask(fold, settings, hardware) if settings.loss == "cox" else VitalStatusTask(fold, hardware)
        )
        patients, genes = len(fold.training), len(fold.genes)
        self.batch_size = max(2, math.ceil(patients / settings.min_batches))
        self.batch_size = min(self.batch_size, settings.batch_size)
        if settings.min_batches > 1:  # A short last batch would have almost no pairs within a type.
            self.batch_size = math.ceil(patients / math.ceil(patients / self.batch_size))
        self.stem = recipe.network.stem
        self.genes_per_event = genes / max(fold.outcome.event[fold.training].sum(), 1)
        seed_torch(seed, 0)
        self.live = _new_network(fold, len(types), self.task.parts, recipe, like).to(hardware.device)
        self.references = self.live.reference_of(fold.outcome.types)
        self.factors = self.live.factors(self.x)
        if hardware.bfloat16:
            self.x = self.x.bfloat16()
        # Behind a stem the layers are too narrow to gain from bfloat16.
        self.behind_genes = replace(hardware, bfloat16=False) if self.stem else hardware
        if self.live.aligned:
            self.live.aligned.programs.fit(self.factors[self.rows], self.references[self.rows])
        self.optimizer = AdamW(
            self.live,
            self._groups(),
            settings.learning_rate,
            betas=_BETAS,
            weight_decay=settings.weight_decay,
        )
        self.kept = copy.deepcopy(self.live) if settings.averaging_epochs else self.live
        self.state = nn.ModuleList(dict.fromkeys([self.live, self.kept]))
        self._align()

    def _align(self) -> None:
        if self.kept.aligned and self.live.aligned:
            self.live.aligned.load_state_dict(self._fitted(self.kept).state_dict())

    def _project(self, network: Dann, rows: torch.Tensor) -> torch.Tensor:
        with self.hardware.autocast():
            return network.project(self.x.index_select(0, rows), self.factors[rows]).float()

    def snapshot(self, epoch: int) -> Dann:
        """The kept network, aligned as it is now. A copy, so that asking for it changes no later epoch."""
        if self.kept.aligned is None or _is_aligned_after(epoch):
            return self.kept
        self._fitted(network := copy.deepcopy(self.kept))
        return network

    @torch.no_grad()
    def _fitted(self, network: Dann) -> nn.Module:
        """Fit a network's alignment to the training patients as it now sees them."""
        assert network.aligned
        network.eval()
        blocks = self.rows.split(ROWS_AT_ONCE)
        first = torch.cat([self._project(network, rows) for rows in blocks])
        network.aligned.fit(*network.learned(first), self.references[self.rows])
        return network.aligned

    def _groups(self) -> list[dict[str, object]]:
        """With a stem, the genes have the ridge in place of decay, and the adversary is left unweakened."""
        network = self.live
        if network.stem is None:
            return [{"params": network.parameters()}]
        decayed = nn.ModuleList([network.stem.mix, network.feature_extractor, network.label_predictor])
        # Each gene's weight is smaller the more genes there are, and so must its steps be.
        gene_rate = self.settings.learning_rate * _GENE_RATE / math.sqrt(network.first_layer.in_features)
        return [
            {"params": network.first_layer.parameters(), "lr": gene_rate, "weight_decay": 0.0},
            {"params": decayed.parameters()},
            {"params": network.domain_classifier.parameters(), "weight_decay": 0.0},
        ]

    def run_epoch(self, epoch: int) -> dict[str, float]:
        totals: dict[str, torch.Tensor] = {}
        order = batches(len(self.rows), self.batch_size, self.hardware.device)
        averaged = [_floats(self.kept), _floats(self.live)] if self.kept is not self.live else None
        for step, batch in enumerate(order, start=(epoch - 1) * len(order) + 1):
            rows = self.rows[batch]
            first = self._project(self.live, rows)
            with self.behind_genes.autocast():
                parts, logits = self.live.outputs(
                    first, self.references[rows], self.settings.adversary_weight
                )
            loss = self.task(parts, rows) + (domain_loss := self._domain_loss(logits, rows))
            figures = self._figures(parts, logits, domain_loss, rows) if self.watch else {"loss": loss}
            if self.stem:
                loss = loss + self.genes_per_event * gene_penalty(self.live, first, parts, self.stem)
            loss.backward()
            self.optimizer.update()
            if averaged:
                window = max(1.0, min(step, self.settings.averaging_epochs * len(order)))
                get_ema_multi_avg_fn(1 - 1 / window)(*averaged, None)
            for name, value in figures.items():
                totals[name] = totals.get(name, 0.0) + value.detach() * len(rows)
        if _is_aligned_after(epoch):
            self._align()
        means = (torch.stack([*totals.values()]) / len(self.rows)).tolist()
        return {f"train_{name}": mean for name, mean in zip(totals, means, strict=True)} | self._watch()

    def _domain_loss(self, logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(logits, self.domain[rows], ignore_index=-1)

    @torch.no_grad()
    def _figures(
        self, parts: torch.Tensor, logits: torch.Tensor, domain_loss: torch.Tensor, rows: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        accuracy = (logits.argmax(dim=1) == self.domain[rows]).float().mean()
        return self.task.figures(parts, rows) | {"domain_loss": domain_loss, "domain_accuracy": accuracy}

    @torch.no_grad()
    def _watch(self) -> dict[str, float]:
        """The held-out curves. Nothing reads them back."""
        if self.watched is None:
            return {}
        self.kept.eval()
        with self.behind_genes.autocast():
            outputs = [
                self.kept.outputs(self._project(self.kept, rows), self.references[rows])
                for rows in self.watched.split(ROWS_AT_ONCE)
            ]
        parts, logits = (torch.cat(blocks) for blocks in zip(*outputs, strict=True))
        found = self._figures(parts, logits, self._domain_loss(logits, self.watched), self.watched)
        figures = {name: float(value) for name, value in found.items()}
        outcome, risk = self.watched_outcome, parts.sum(dim=1).cpu().numpy()
        figures["concordance"] = mean_c(outcome.time, outcome.event, risk, outcome.types)
        return {f"test_{name}": value for name, value in figures.items()}


def _is_aligned_after(epoch: int) -> bool:
    """The weights settle, so each alignment lasts twice as long as the one before."""
    return epoch.bit_count() == 1


def _new_network(fold: Fold, types: int, parts: int, recipe: Recipe, like: Dann | None) -> Dann:
    """Its programs, if it has any, are found in the training patients and stay fixed."""
    shape, training = recipe.network, fold.training
    if not recipe.has_programs:
        return Dann(len(fold.genes), types, parts, shape)
    count = max(
        1,
        min(
            shape.features - parts,
            len(fold.genes) // _GENES_PER_PROGRAM,
            len(training) // _PATIENTS_PER_PROGRAM,
        ),
    )
    sizes = pd.Series(fold.outcome.types[training]).value_counts()
    network = Dann(len(fold.genes), types, parts, shape, count, sorted(sizes.index[sizes >= LEAST_ALIGNED]))
    assert network.aligned
    known = like.aligned.weights if like and like.aligned else None
    network.aligned.weights.copy_(
        torch.from_numpy(factor_weights(fold.x[training], count)) if known is None else known
    )
    nn.init.zeros_(network.label_predictor.fc3.weight)
    return network


def _floats(network: Dann) -> list[torch.Tensor]:
    return [
        tensor
        for name, tensor in network.state_dict().items()
        if tensor.is_floating_point() and not name.startswith("aligned.")
    ]


def train_dann(
    fold: Fold,
    recipe: Recipe,
    seed: int,
    epochs: Sequence[int],
    *,
    watch: bool = False,
    resume: ResumeSlot | None = None,
    label: str = "DANN",
    like: Dann | None = None,
) -> Iterator[Snapshot]:
    """The network after each of `epochs`.

    With `watch`, its history has the training curves, and those of the test patients. `like` is a network of
    the same training patients, whose programs would only be found again.
    """
    trainer = _Trainer(fold, recipe, seed, watch, like)
    for epoch, history in train(
        trainer.state,
        [trainer.optimizer],
        trainer.run_epoch,
        epochs=epochs,
        seed=seed,
        resume=resume,
        label=label,
    ):
        yield Snapshot(epoch, trainer.snapshot(epoch), history)


def trained(
    fold: Fold, recipe: Recipe, seed: int, epoch: int, label: str = "DANN", like: Dann | None = None
) -> Dann:
    """The network after one epoch of interest."""
    return next(train_dann(fold, recipe, seed, [epoch], label=label, like=like)).network

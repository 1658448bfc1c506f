"""One epoch of the paper's DANN on 8,874 x 39,979, scaled up from a tenth of the patients."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.harness import Bench, Clock, Finding, Measured, at_most, speedup
from benchmarks.studies import PATIENTS, SAMPLED, paper_fold, uses_bfloat16, wide_study


def run(bench: Bench) -> Iterator[Finding]:
    theirs, ours = both_sides(bench)
    yield speedup("One epoch", theirs, ours, 4 if bench.measure(uses_bfloat16).value else 1.7)
    yield at_most("First epoch's loss differs by", 100 * abs(ours.value / theirs.value - 1), 3, "%")


@cache
def both_sides(bench: Bench) -> tuple[Measured, Measured]:
    factor = PATIENTS / SAMPLED
    ours = bench.measure(product, wide_study(bench))
    return bench.measure(plain, wide_study(bench)).times(factor), ours.times(factor)


def product(clock: Clock, study: Path) -> float:
    from pancancer_assets.mortality.model.training import train_dann

    fold, recipe, _ = paper_fold(study)
    snapshots = train_dann(fold, recipe, 0, [1, 2], watch=True)
    first = next(snapshots).history[0]
    with clock():
        next(snapshots)
    return first["train_label_loss"] + first["train_domain_loss"]


def plain(clock: Clock, study: Path) -> float:
    """float32 and default AdamW, from the product's initial weights and with its batches."""
    import numpy as np
    import torch
    from torch import nn
    from torch.nn import functional

    from pancancer_assets.methods.networks.training import seed_torch
    from pancancer_assets.mortality.model.network import Dann

    def layer(inputs: int) -> list[nn.Module]:
        return [nn.Linear(inputs, 1000), nn.BatchNorm1d(1000), nn.Dropout(0.1), nn.LeakyReLU()]

    fold, recipe, _ = paper_fold(study)
    names, types = np.unique(fold.outcome.types, return_inverse=True)
    x, dead, domain = torch.tensor(fold.x), torch.tensor(fold.outcome.event).float(), torch.tensor(types)
    training, test = torch.tensor(fold.training), torch.tensor(fold.scored)
    extractor = nn.Sequential(*layer(x.shape[1]))
    predictor, adversary = (
        nn.Sequential(*layer(1000), *layer(1000), nn.Linear(1000, outputs)) for outputs in (1, len(names))
    )
    network = nn.ModuleList([extractor, predictor, adversary])
    seed_torch(0, 0)
    start = Dann(x.shape[1], len(names), 1, recipe.network).state_dict().values()
    network.load_state_dict(dict(zip(network.state_dict(), start, strict=True)))
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.01, betas=(0.9, 0.99), weight_decay=0.01)

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        features = extractor(x[rows])
        label_loss = functional.binary_cross_entropy_with_logits(predictor(features)[:, 0], dead[rows])
        reversed_features = 1.01 * features.detach() - 0.01 * features
        return label_loss + functional.cross_entropy(adversary(reversed_features), domain[rows])

    def epoch(number: int) -> float:
        seed_torch(0, number, 0)
        network.train()
        total = 0.0
        for rows in training[torch.randperm(len(training))].split(128):
            optimizer.zero_grad()
            loss = loss_of(rows)
            loss.backward()
            optimizer.step()
            total += loss.item() * len(rows)
        network.eval()
        with torch.no_grad():
            loss_of(test)
        return total / len(training)

    first = epoch(1)
    with clock():
        epoch(2)
    return first

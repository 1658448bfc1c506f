"""One training step of the paper's BDVAE: 321 encoders, 10,659 features, batch 32."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Clock, Finding, at_most, speedup
from benchmarks.studies import uses_bfloat16

BATCH, UNTIMED, TIMED = 32, 2, 6


def run(bench: Bench) -> Iterator[Finding]:
    theirs, ours = (bench.measure(side, bench.scale).times(1 / TIMED) for side in (plain, product))
    (loss, parameters), (our_loss, our_parameters) = theirs.value, ours.value
    must = 2.5 if bench.measure(uses_bfloat16).value else 1.5
    yield speedup(f"One step, {parameters / 1e6:.0f}M parameters", theirs, ours, must)
    yield at_most("Parameter counts differ by", abs(our_parameters - parameters), 0)
    yield at_most("First step's loss differs by", 100 * abs(our_loss / loss - 1), 3, "%")


def product(clock: Clock, scale: float) -> tuple[float, int]:
    import torch

    from benchmarks.bdvae import paper_sized
    from pancancer_assets.response.network.training import Trainer
    from pancancer_assets.study.response import PAPER, Training

    network, inputs, _ = paper_sized(scale)
    trainer = Trainer(network, Training(**PAPER["training"]))
    x = trainer.hardware.tensor(inputs)
    batches = [(rows, (rows[:, 0] > 0).float()) for rows in x.split(BATCH)]
    losses = [trainer.step(*batch)[0].total(trainer.settings).item() for batch in batches[:UNTIMED]]
    with clock():
        for batch in batches[UNTIMED : UNTIMED + TIMED]:
            last = trainer.step(*batch)[0].total(trainer.settings)
        assert torch.isfinite(last)  # Also waits for a GPU.
    return losses[0], network.count_parameters()


def plain(clock: Clock, scale: float) -> tuple[float, int]:
    """A loop over the encoders, float32 and default AdamW, from the product's initial weights."""
    import torch
    from torch import nn
    from torch.nn import functional

    from benchmarks.bdvae import paper_sized, plain_encoders
    from pancancer_assets.response.network.bdvae import mmd

    def copied(layers: nn.Sequential) -> nn.Sequential:
        first, second = (nn.Linear(*layers.state_dict()[f"{i}.weight"].shape[::-1]) for i in (0, 2))
        copy = nn.Sequential(first, nn.LeakyReLU(), second)
        copy.load_state_dict(layers.state_dict())
        return copy

    network, inputs, masks = paper_sized(scale)
    encoders, decoder, head = plain_encoders(network), copied(network.decoder), copied(network.head)
    del network
    columns = [torch.tensor(positions - 1) for positions in masks["positions"]]
    groups = [[*encoders.parameters(), *decoder.parameters()], [*head.parameters()]]
    optimizers = [torch.optim.AdamW(group, lr=1e-3) for group in groups]

    def step(x: torch.Tensor) -> float:
        halves = [encoder(x[:, own]).chunk(2, dim=1) for encoder, own in zip(encoders, columns, strict=True)]
        mean, log_variance = (torch.cat(parts, dim=1) for parts in zip(*halves, strict=True))
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        response = functional.binary_cross_entropy_with_logits(head(z)[:, 0], (x[:, 0] > 0).float())
        loss = functional.mse_loss(decoder(z), x) + mmd(z, torch.randn_like(z)) + response
        loss.backward()
        for group, optimizer in zip(groups, optimizers, strict=True):
            nn.utils.clip_grad_norm_(group, 1.0)
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    batches = torch.tensor(inputs).split(BATCH)
    losses = [step(batch) for batch in batches[:UNTIMED]]
    with clock():
        for batch in batches[UNTIMED : UNTIMED + TIMED]:
            step(batch)
    return losses[0], sum(parameter.numel() for group in groups for parameter in group)

"""Integrated Gradients from genes to all 2,000 latents for 366 patients, against a Captum call for each."""

from collections.abc import Iterator
from typing import Any

from benchmarks.harness import Bench, Clock, Finding, at_most, speedup

EVERY, STEPS = 50, 50
CHECKED_LATENTS, CHECKED_PATIENTS, CHECKED_STEPS = 5, 16, 4000


def run(bench: Bench) -> Iterator[Finding]:
    theirs, ours = bench.measure(plain, bench.scale), bench.measure(product, bench.scale)
    (share, expected), (found, unexplained) = theirs.value, ours.value
    yield speedup(f"All latents; Captum timed on one in {EVERY}", theirs.times(1 / share), ours, 10)
    difference = max(abs(a - b).max() / b.max() for a, b in zip(found, expected, strict=True))
    yield at_most(f"Difference from Captum with {CHECKED_STEPS} steps", difference, 1e-3)
    yield at_most("Sums miss the change in the latents by", 100 * unexplained, 0.1, "%")


def product(clock: Clock, scale: float) -> tuple[list[Any], float]:
    import numpy as np
    import torch

    from benchmarks.bdvae import paper_sized
    from pancancer_assets.response.pathways.attributions import attribute, mean_abs_attributions

    network, inputs, _ = paper_sized(scale)
    encoders, few = network.encoders, inputs[:CHECKED_PATIENTS]
    with clock():
        mean_abs_attributions(encoders, inputs)
    by_latent = [row for own in mean_abs_attributions(encoders, few) for row in own]
    with torch.no_grad():
        change = (encoders(torch.tensor(few))[0] - encoders(encoders.centre[None])[0]).sum(dim=1).numpy()
    sums = np.hstack(attribute(encoders, few, np.ones(len(by_latent)))).sum(axis=1)
    return by_latent[::EVERY][:CHECKED_LATENTS], abs(sums - change).sum() / abs(change).sum()


def plain(clock: Clock, scale: float) -> tuple[float, list[Any]]:
    """Each call runs only its own encoder. The product is exact, so the check takes more steps."""
    import torch
    from captum.attr import IntegratedGradients

    from benchmarks.bdvae import paper_sized, plain_encoders

    network, inputs, masks = paper_sized(scale)
    encoders, x = plain_encoders(network), torch.tensor(inputs)
    latents = [(mask, number) for mask, count in enumerate(masks["n_latents"]) for number in range(count)]

    def explained(mask: int, number: int, patients: torch.Tensor, **path: Any) -> Any:
        own = patients[:, masks["positions"][mask] - 1]
        values = IntegratedGradients(encoders[mask]).attribute(
            own, target=number, internal_batch_size=2048, **path
        )
        return values.abs().mean(dim=0).detach().numpy()

    timed = latents[::EVERY]
    with clock():
        for latent in timed:
            explained(*latent, x, n_steps=STEPS)
    fine = {"n_steps": CHECKED_STEPS, "method": "riemann_middle"}
    checked = [explained(*latent, x[:CHECKED_PATIENTS], **fine) for latent in timed[:CHECKED_LATENTS]]
    return len(timed) / len(latents), checked

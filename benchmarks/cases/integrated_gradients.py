"""Integrated Gradients from the paper's DANN to 39,979 genes, with 50 steps, against Captum."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, Clock, Finding, at_most, speedup
from benchmarks.studies import paper_fold, wide_study

STEPS, CAPTUM_PATIENTS, PATIENTS = 50, 32, 512


def run(bench: Bench) -> Iterator[Finding]:
    study, weights = wide_study(bench), bench.folder / "dann.safetensors"
    bench.measure(train, study, weights)
    theirs = bench.measure(plain, study, weights).times(1 / CAPTUM_PATIENTS)
    ours = bench.measure(product, study, weights).times(1 / PATIENTS)
    attributions, change = ours.value
    yield speedup("One patient", theirs, ours, 10)
    difference = abs(attributions - theirs.value).max() / abs(theirs.value).max()
    yield at_most("Largest difference, over the largest value", difference, 1e-3)
    unexplained = abs(attributions.sum(axis=1) - change).sum() / abs(change).sum()
    yield at_most("Sums miss the change in output by", 100 * unexplained, 1, "%")


def train(clock: Clock, study: Path, weights: Path) -> None:
    from pancancer_assets.mortality.model.training import trained

    fold, recipe, _ = paper_fold(study)
    weights.write_bytes(trained(fold, recipe, 0, 1).to_bytes())


def _loaded(study: Path, weights: Path) -> tuple[Any, Any, Any]:
    from pancancer_assets.mortality.model.network import Dann

    fold, _, _ = paper_fold(study)
    return Dann.from_bytes(weights.read_bytes()), fold, fold.x[fold.training].mean(axis=0)


def product(clock: Clock, study: Path, weights: Path) -> tuple[Any, Any]:
    from dataclasses import replace

    import numpy as np

    from pancancer_assets.mortality.genes.attributions import attribute

    network, fold, baseline = _loaded(study, weights)
    with clock():
        attributions = attribute(network, fold.take(np.arange(PATIENTS)), baseline)
    first = fold.take(np.arange(CAPTUM_PATIENTS))
    origin = replace(first, x=np.tile(baseline, (CAPTUM_PATIENTS, 1)))
    return attributions[:CAPTUM_PATIENTS], network.risk(first) - network.risk(origin)


def plain(clock: Clock, study: Path, weights: Path) -> Any:
    import torch
    from captum.attr import IntegratedGradients

    network, fold, baseline = _loaded(study, weights)
    explainer = IntegratedGradients(lambda genes: network.risk_from(network.project(genes), None))
    inputs, origin = torch.tensor(fold.x[:CAPTUM_PATIENTS]), torch.tensor(baseline[None])
    with clock():
        return explainer.attribute(inputs, origin, n_steps=STEPS, internal_batch_size=512).detach().numpy()

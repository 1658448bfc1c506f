"""Held-out within-type C on tcga18's first fold, trained in bfloat16 and in float32 with three seeds."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Clock, Finding, at_most
from benchmarks.studies import load_fold, uses_bfloat16

SEEDS, PAPER_EPOCHS = 3, 10


def run(bench: Bench) -> Iterator[Finding]:
    study, lake = bench.real_study("tcga18"), bench.folder / "precision_lake"
    presets = {"rigorous": []}
    if bench.measure(uses_bfloat16).value:  # Emulated, the paper's network would take many minutes.
        presets["paper"] = [f"mortality.epochs={PAPER_EPOCHS}"]
    for preset, overrides in presets.items():
        full, half = (
            bench.measure(scores, study, lake, [f"preset={preset}", *overrides], precision).value
            for precision in ("float32", "bfloat16")
        )
        shown = [" ".join(f"{value:.4f}" for value in values) for values in (full, half)]
        lost = statistics.mean(full) - statistics.mean(half)
        detail = f"\nfloat32: {shown[0]}\nbfloat16: {shown[1]}"
        yield at_most(
            f"C lost by {preset}, against the seeds' range", lost, max(full) - min(full), detail=detail
        )


def scores(clock: Clock, study: Path, lake: Path, overrides: list[str], precision: str) -> list[float]:
    from pancancer_assets.methods.kernels.concordance import mean_c
    from pancancer_assets.mortality.model.training import trained

    fold, recipe, settings = load_fold(
        study, lake, "0", *overrides, f"mortality.training.precision={precision}"
    )
    outcome = fold.outcome[fold.scored]
    risks = (
        trained(fold, recipe, seed, settings.epochs).risk(fold.take(fold.scored)) for seed in range(SEEDS)
    )
    return [mean_c(outcome.time, outcome.event, risk, outcome.types) for risk in risks]

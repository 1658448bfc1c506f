"""The DANN paper's protocol: six 499-epoch trainings, and three layers mapped at each epoch of one.

Nothing here runs for hours. The time is scaled up from the `dann_epoch` and `layer_epoch` cases, and the
disk from stored partitions of each large table.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.cases import dann_epoch, layer_epoch
from benchmarks.harness import Bench, Clock, Finding, Measured, at_most, speedup
from benchmarks.studies import PATIENTS, SAMPLED, paper_fold, uses_bfloat16, wide_study

FOLDS, EPOCHS, LAYERS = 6, 499, 3
PAPER = ["preset=paper", "mortality.snapshots=all"]
BY_PATIENT = ["mortality_expression", "dann_activations", "layer_shap", "layer_manifolds"]


def run(bench: Bench) -> Iterator[Finding]:
    epochs, layers = dann_epoch.both_sides(bench), layer_epoch.both_sides(bench)
    reading = bench.measure(read_layers, wide_study(bench)).times(PATIENTS / SAMPLED)
    # Rather than store 499 checkpoints, the product trains the mapped fold a second time.
    theirs, ours = (
        Measured.total([epoch.times(trainings * EPOCHS), reading.times(EPOCHS), layer.times(LAYERS * EPOCHS)])
        for epoch, layer, trainings in zip(epochs, layers, (FOLDS, FOLDS + 1), strict=True)
    )
    yield speedup("The protocol, scaled up", theirs, ours, 3 if bench.measure(uses_bfloat16).value else 1.8)
    sizes = bench.measure(gigabytes, wide_study(bench)).value
    detail = "".join(f"\n{table}: {size:.1f} GB" for table, size in sizes.items())
    yield at_most("Disk, scaled up", sum(sizes.values()), 20, " GB", detail)


def read_layers(clock: Clock, study: Path) -> None:
    """Everyone's activations at one epoch: a float32 forward pass, the same on both sides."""
    from pancancer_assets.mortality.model.activations import activations_of
    from pancancer_assets.mortality.model.network import Dann

    fold, recipe, _ = paper_fold(study)
    network = Dann(len(fold.genes), len(set(fold.outcome.types)), 1, recipe.network).eval()
    with clock():
        activations_of(network, fold)


def gigabytes(clock: Clock, study: Path) -> dict[str, float]:
    from pancancer_assets.catalogue import CATALOGUE
    from pancancer_assets.engine.build import Build
    from pancancer_assets.lake.partitions import Cell
    from pancancer_assets.study.load import load_study

    lake = study.with_name("lake")
    whole = Build(load_study(study, PAPER), lake, CATALOGUE)
    short = Build(load_study(study, [*PAPER, "mortality.epochs=1"]), lake, CATALOGUE)
    assert whole.study.mortality
    growth = dict.fromkeys(BY_PATIENT, PATIENTS / SAMPLED) | {
        "dann_checkpoints": 1,
        "input_attributions": min(whole.study.mortality.attributed_patients, PATIENTS / 5) / (SAMPLED / 5),
    }

    @cache
    def stored(table: str, fold: str) -> int:
        short.read(table, fold)
        (file,) = short.files(table, Cell(fold)).values()
        return file.size

    # The mapped fold has more in some tables. Fold 0 stands for the others.
    return {
        table: factor
        / 1e9
        * sum(
            stored(table, "final" if cell.fold in (None, "final") else "0")
            for cell in whole.graph.cells_of(table, Cell())
        )
        for table, factor in growth.items()
    }

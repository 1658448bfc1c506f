"""The simulated studies that cases share, and whole runs with their time split by step."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.harness import Bench, Clock, Finding, Measured, duration

if TYPE_CHECKING:
    from pancancer_assets.mortality.fold import Fold
    from pancancer_assets.study.mortality import Mortality, Recipe

PATIENTS, GENES, CANCER_TYPES = 11_093, 39_979, 33
"""The size of the DANN paper's cohort."""

SAMPLED = 1120
"""About a tenth of it, of whom 896 train: seven whole batches."""


def simulated(bench: Bench, patients: int, genes: int) -> Path:
    """The study file of a simulated mortality cohort."""
    study = bench.inputs / f"simulated_{patients}x{genes}" / "study.yaml"
    if not study.exists():
        bench.measure(_simulate, study.parent, patients, genes)
    return study


def wide_study(bench: Bench) -> Path:
    """All the paper's genes, for `SAMPLED` patients."""
    return simulated(bench, SAMPLED, bench.sized(GENES, 500))


def _simulate(clock: Clock, folder: Path, patients: int, genes: int) -> None:
    from pancancer_assets.study.simulate import write_simulated_study

    types = min(CANCER_TYPES, patients // 30)
    write_simulated_study(folder, patients=patients, genes=genes, cancer_types=types, response_patients=0)


def load_fold(study: Path, lake: Path, fold: str, *overrides: str) -> tuple[Fold, Recipe, Mortality]:
    """A mortality fold as the network sees it, the network's recipe, and the line's settings."""
    from pancancer_assets.catalogue import CATALOGUE
    from pancancer_assets.cohorts.cohort import Cohort
    from pancancer_assets.engine.build import Build
    from pancancer_assets.mortality.fold import Fold
    from pancancer_assets.study.load import load_study
    from pancancer_assets.study.mortality import Recipe

    build = Build(load_study(study, overrides), lake, CATALOGUE)
    settings = build.study.mortality
    assert settings
    cohort = Cohort.from_tables(
        *(build.read(f"mortality_{name}") for name in ("patients", "genes", "expression"))
    )
    split = build.read("mortality_folds", fold)["split"].to_numpy(object)
    scaled = Fold.fitted(cohort, split, settings.inputs, settings.endpoint)
    return scaled, Recipe(settings.network, settings.training), settings


def paper_fold(study: Path) -> tuple[Fold, Recipe, Mortality]:
    """The `paper` preset's 80/20 split of a simulated study."""
    return load_fold(
        study, study.with_name("lake"), "final", "preset=paper", "mortality.maps.umap.engine=builtin"
    )


def uses_bfloat16(clock: Clock) -> bool:
    from pancancer_assets.methods.networks.training import choose_hardware

    return choose_hardware().bfloat16


def receipts(results: Path) -> list[dict[str, Any]]:
    return [json.loads(file.read_text()) for file in results.glob("_receipts/*/*.json")]


def whole_run(bench: Bench, study: Path, lake: Path, *options: object) -> Measured:
    """`pancancer run`. Its value is the seconds of each step, summed over the workers."""
    run = bench.pancancer("run", study, "--lake", lake, *options)
    seconds: dict[str, float] = defaultdict(float)
    for receipt in receipts(results_in(lake)):
        seconds["figures" if receipt["step"].startswith("figure_") else receipt["step"]] += receipt["seconds"]
    return replace(run, value=seconds)


def results_in(lake: Path) -> Path:
    (manifest,) = lake.glob("*/manifest.json")
    return manifest.parent


def slowest_steps(run: Measured, count: int = 8) -> Finding:
    slowest = sorted(run.value, key=run.value.get, reverse=True)[:count]
    return Finding("Slowest steps", "\n".join(f"{name}: {duration(run.value[name])}" for name in slowest))

"""The simulated studies that cases share, and whole runs with their time split by step."""

import io
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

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


def load_fold(study: Path, lake: Path, fold: str, *overrides: str) -> tuple["Fold", "Recipe", "Mortality"]:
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


def paper_fold(study: Path) -> tuple["Fold", "Recipe", "Mortality"]:
    """The `paper` preset's 80/20 split of a simulated study."""
    return load_fold(
        study, study.with_name("lake"), "final", "preset=paper", "mortality.maps.umap.engine=builtin"
    )


def uses_bfloat16(clock: Clock) -> bool:
    from pancancer_assets.methods.networks.training import choose_hardware

    return choose_hardware().bfloat16


def whole_run(
    clock: Clock, study: Path, lake: Path, overrides: Sequence[str] = (), select: Sequence[str] = ()
) -> Counter[str]:
    """`pancancer run`, imports included. Returns the seconds of each step, and of the report."""
    seconds: Counter[str] = Counter()

    def timing(function: Callable[..., Any], name: Callable[..., str]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = function(*arguments)
            seconds[name(*arguments)] += time.perf_counter() - started  # type: ignore[assignment]
            return result

        return timed

    with clock(), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        from pancancer_assets.cli.run import run
        from pancancer_assets.engine import publish
        from pancancer_assets.engine.build import Build

        with (
            patch.object(Build, "_compute", timing(Build._compute, lambda _, step, cells: step.name)),
            patch.object(publish, "publish_report", timing(publish.publish_report, lambda _: "report")),
        ):
            run(study, str(lake), list(overrides), list(select))
    return seconds


def slowest_steps(run: Measured, count: int = 6) -> Finding:
    lines = [f"{name}: {duration(seconds)}" for name, seconds in run.value.most_common(count)]
    return Finding("Slowest steps", "\n".join(lines))

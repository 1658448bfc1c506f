"""From tcga18's files to held-out predictions, against Flexynesis's DirectPred with three tuning trials."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Clock, Finding, Measured, at_least, speedup

REQUIREMENTS = ["flexynesis==1.1.14"]
OPTIONS = [
    *("--model_class", "DirectPred", "--data_types", "gex", "--hpo_iter", "3"),
    *("--surv_event_var", "os_event", "--surv_time_var", "os_time"),
    *("--device", "cpu", "--disable_marker_finding", "--prefix", "peer"),
]


def run(bench: Bench) -> Iterator[Finding]:
    study, lake = bench.real_study("tcga18"), bench.folder / "flexynesis_lake"
    program = installed(bench)
    ours = bench.pancancer("run", study, "--lake", lake, "--select", "dann_predictions")
    folders = bench.measure(export_folds, study, lake, bench.folder / "flexynesis").value
    chosen = folders[: bench.sized(len(folders))]
    threads = os.environ.get("OMP_NUM_THREADS", os.cpu_count())
    runs = [
        bench.command(program, "--data_path", folder, "--outdir", folder, "--threads", threads, *OPTIONS)
        for folder in chosen
    ]
    theirs = Measured.total(runs)
    label = f"{len(folders)} folds; Flexynesis timed on {len(chosen)}"
    yield speedup(label, theirs.times(len(folders) / len(chosen)), ours, 2)
    their_c, our_c = bench.measure(within_type_c, study, lake, chosen).value
    detail = f"\nFlexynesis: {their_c:.3f}\nproduct: {our_c:.3f}"
    yield at_least("Lead in within-type C (reconstructed matrix)", our_c - their_c, 0.001, detail=detail)


def installed(bench: Bench) -> Path:
    """Flexynesis in an environment of its own, on the product's version of torch."""
    from importlib.metadata import version

    environment = bench.inputs / "flexynesis_environment"
    pip = [environment / "bin" / "python", "-m", "pip", "--quiet"]
    if not (ready := environment / "ready").exists():
        bench.command(sys.executable, "-m", "venv", environment)
        bench.command(*pip, "install", f"torch=={version('torch').partition('+')[0]}")
        bench.command(*pip, "install", *REQUIREMENTS)
        bench.command(*pip, "uninstall", "--yes", "torchvision")  # Unused, and tied to one build of torch.
        bench.command(pip[0], "-c", "import flexynesis.main")  # Compiles its bytecode outside the timing.
        ready.touch()
    return environment / "bin" / "flexynesis"


def export_folds(clock: Clock, study: Path, lake: Path, folder: Path) -> list[Path]:
    """The product's folds and harmonized values in Flexynesis's layout. This is not charged to it."""
    import pandas as pd

    from pancancer_assets.catalogue import CATALOGUE
    from pancancer_assets.engine.build import Build
    from pancancer_assets.lake.vectors import to_matrix
    from pancancer_assets.study.load import load_study

    build = Build(load_study(study), lake, CATALOGUE)
    outcomes = build.read("mortality_patients").set_index("patient_id")[["os_time", "os_event"]].astype(float)
    matrix = to_matrix(build.read("mortality_expression")["expression"])
    expression = pd.DataFrame(matrix, outcomes.index, build.read("mortality_genes")["gene"])
    folds = dict(list(build.read("mortality_folds").query("scheme == 'cv'").groupby("fold")))
    for name, fold in folds.items():
        held_out = (fold["split"] == "test").to_numpy()
        for part, rows in (("train", ~held_out), ("test", held_out)):
            (folder / name / part).mkdir(parents=True)
            outcomes[rows].to_csv(folder / name / part / "clin.csv")
            expression[rows].T.to_csv(folder / name / part / "gex.csv")
    return [folder / name for name in folds]


def within_type_c(clock: Clock, study: Path, lake: Path, folders: list[Path]) -> tuple[float, float]:
    """Of Flexynesis and of the product. Pairs share a fold, as Flexynesis's risks have no common scale."""
    import pandas as pd

    from pancancer_assets.catalogue import CATALOGUE
    from pancancer_assets.engine.build import Build
    from pancancer_assets.methods.kernels.concordance import mean_c
    from pancancer_assets.study.load import load_study

    build = Build(load_study(study), lake, CATALOGUE)
    theirs = pd.concat(pd.read_csv(folder / "peer.predicted_labels.csv") for folder in folders)
    both = (
        build.read("dann_predictions")
        .query("role == 'main' and scheme == 'cv'")[["patient_id", "fold", "risk"]]
        .merge(theirs.query("split == 'test'"), left_on="patient_id", right_on="sample_id", validate="1:1")
        .merge(build.read("mortality_patients"), on="patient_id")
    )
    their_c, our_c = (
        mean_c(both["os_time"], both["os_event"], both[risk], both["cancer_type"], both["fold"])
        for risk in ("predicted_label", "risk")
    )
    return their_c, our_c

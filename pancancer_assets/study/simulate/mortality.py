"""The simulated pan-cancer cohort: death rates differ by type, and one program acts in every type."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pancancer_assets.study.simulate.files import replacing, write_gmt, write_table
from pancancer_assets.study.simulate.genome import (
    Genome,
    Tumours,
    follow_up,
    measure,
    simulate_tumours,
    with_outcomes,
)

BLOCK_VALUES = 40_000_000
STAGE_RISK = {"Stage I": -0.3, "Stage II": -0.1, "Stage III": 0.1, "Stage IV": 0.3}


def write_mortality(
    folder: Path, rng: np.random.Generator, genome: Genome, patients: int, shuffle_seed: int | None
) -> dict[str, Any]:
    """Write the line's files, and return its section of the study file."""
    shares = np.linspace(2, 1, len(genome.tissues)).cumsum()
    types = rng.permutation(np.searchsorted(shares / shares[-1], (np.arange(patients) + 0.5) / patients))
    tumours = simulate_tumours(rng, genome, types, np.zeros(patients, int), "simM")
    clinical = with_outcomes(tumours.patients, _outcomes(rng, tumours, types), shuffle_seed)
    if len(genome.tissues) > 2:
        clinical.loc[types == types.max(), "stage"] = None  # As for gliomas, which are not staged.
    cohort = {
        "name": "simulated_atlas",
        "expression": _write_expression(folder / "atlas_expression.parquet", rng, genome, tumours),
        "unit": "log2(normalized+1)",
        "clinical": write_table(folder / "atlas_clinical.tsv", clinical),
    }
    programs = {
        "simulated_harmful_program": [gene for gene, sign in genome.survival.items() if sign > 0],
        "simulated_protective_program": [gene for gene, sign in genome.survival.items() if sign < 0],
        **{f"simulated_tissue_{name}": genes for name, genes in genome.tissues.items()},
        **genome.pathways,
    }
    return {
        "gene_sets": [write_gmt(folder / "simulated_programs.gmt", programs)],
        "prognostic_genes": write_table(folder / "prognostic_calls.tsv", _prognostic_calls(rng, genome)),
        "cohorts": [cohort],
    }


def _outcomes(rng: np.random.Generator, tumours: Tumours, types: np.ndarray) -> pd.DataFrame:
    patients = tumours.patients
    type_risk = rng.permutation(np.linspace(-1, 1, types.max() + 1)) if types.any() else np.zeros(1)
    risk = (
        type_risk[types]
        + tumours.activity["survival"]
        + 0.025 * (patients["age"] - 60)
        + patients["stage"].map(STAGE_RISK)
    ).to_numpy()
    death = rng.exponential(3500 * np.exp(-risk))
    progression = np.minimum(death, rng.exponential(5000 * np.exp(-risk)))
    followed = rng.uniform(200, 4000, len(patients))
    return pd.DataFrame(follow_up("os", death, followed) | follow_up("pfi", progression, followed))


def _write_expression(path: Path, rng: np.random.Generator, genome: Genome, tumours: Tumours) -> Path:
    """Parquet pays for every column, so the longer side of the matrix runs down the rows."""
    samples, genes = tumours.patients["sample"].tolist(), genome.symbols
    if len(samples) >= len(genes):
        label, rows, columns, left, right = "sample", samples, genes, tumours.programs, tumours.loadings
    else:
        label, rows, columns, left, right = "gene", genes, samples, tumours.loadings.T, tumours.programs.T
    schema = pa.schema([(label, pa.string()), *((name, pa.float32()) for name in columns)])
    height = max(1, BLOCK_VALUES // len(columns))
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with replacing(path) as draft, pq.ParquetWriter(draft, schema, **options) as writer:
        for start in range(0, len(rows), height):
            by_column = measure(rng, right.T, left[start : start + height].T)
            writer.write_table(pa.table([rows[start : start + height], *by_column], schema=schema))
    return path


def _prognostic_calls(rng: np.random.Generator, genome: Genome) -> pd.DataFrame:
    """Calls in the Human Protein Atlas's layout: most planted genes, and a few others by mistake."""
    calls = genome.table[["ensembl_gene_id", "symbol"]].set_axis(["Gene", "Gene name"], axis=1)
    calls = calls.merge(pd.DataFrame({"Cancer": list(genome.tissues)[:6]}), how="cross")
    planted = calls["Gene name"].map(genome.survival).fillna(0).to_numpy()
    called = rng.random(len(calls)) < np.where(planted, 0.7, 0.01)
    harmful = np.where(planted, planted > 0, rng.random(len(calls)) < 0.5)
    p_value = np.where(called, rng.uniform(1e-6, 9e-4, len(calls)), rng.uniform(0.002, 0.5, len(calls)))
    for direction, toward in (("favorable", ~harmful), ("unfavorable", harmful)):
        for kind, chosen in (("prognostic", called), ("unprognostic", ~called)):
            calls[f"{kind} - {direction}"] = np.where(toward & chosen, p_value.round(6), np.nan)
    return calls

"""A small made-up cohort, and ways to write it to files."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from pancancer_assets.cohorts import eligibility
from pancancer_assets.cohorts.genes.index import GeneIndex, read_gene_index
from pancancer_assets.cohorts.harmonize import read_samples
from pancancer_assets.study.cohort import CohortFiles

GENES = [f"GENE{number}" for number in range(1, 61)]
_NAMED = [
    # symbol, previous symbols, aliases
    ("VSIR", "C10orf54", "B7H5"),
    ("MARCHF1", "MARCH1", ""),
    ("MTARC1", "MARC1", ""),
    ("MARCHF8", "MARCH8", ""),
    ("SEPTIN7", "SEPT7", ""),
    ("UNK", "", "NA"),
    ("CCL5", "", "SHARED"),
    ("HLA-A", "", "SHARED|GENE1"),
    ("MIR6723", "", ""),
]


def hgnc():
    table = pd.DataFrame(
        [(g, "", "") for g in GENES] + _NAMED, columns=["symbol", "prev_symbol", "alias_symbol"]
    )
    return table.assign(
        locus_group=np.where(table["symbol"] == "MIR6723", "non-coding RNA", "protein-coding gene"),
        entrez_id=table.index + 1,
        ensembl_gene_id=[f"ENSG{number + 1:011}" for number in table.index],
    )


@functools.cache
def index():
    with tempfile.TemporaryDirectory() as folder:
        return GeneIndex.from_table(read_gene_index(save(hgnc(), Path(folder, "hgnc.tsv"))))


def tpm(samples, seed=0):
    """Genes by samples."""
    random = np.random.default_rng(seed)
    values = random.lognormal(0, 1, (len(GENES), len(samples))) * np.geomspace(1e-5, 1, len(GENES))[:, None]
    values *= 1e6 / values.sum(axis=0)
    return pd.DataFrame(values.round(2), pd.Index(GENES, name="gene"), list(samples))


def sheet(count=6, **columns):
    """A clinical table that suits both lines. A column given as None is left out."""
    table = {
        "sample": [f"S{number}" for number in range(1, count + 1)],
        "cancer_type": "LUAD",
        "os_days": [100.5 * number for number in range(1, count + 1)],
        "os_event": [number % 2 for number in range(count)],
        "response": [["CR", "PD", "PR", "SD"][number % 4] for number in range(count)],
    }
    return pd.DataFrame({name: cells for name, cells in (table | columns).items() if cells is not None})


def save(frame, path, **options):
    frame.to_csv(path, **{"sep": "\t", "index": frame.index.name is not None} | options)
    return path


def cohort(folder, clinical=None, matrix=None, **settings):
    """Write the tables that are given as frames. The matrix defaults to one of the table's samples."""
    folder.mkdir(exist_ok=True)
    if "expression" not in settings:
        matrix = tpm(clinical["sample"].unique()) if matrix is None else matrix
        settings["expression"] = save(matrix, folder / "matrix.tsv")
    for key, value in (settings | {"clinical": clinical}).items():
        settings[key] = save(value, folder / f"{key}.tsv") if isinstance(value, pd.DataFrame) else value
    return CohortFiles(**{"name": "trial", "unit": "tpm"} | settings)


def for_mortality(*arguments, **settings):
    return read_samples(cohort(*arguments, **settings), index(), eligibility.with_survival)


def for_response(*arguments, **settings):
    return read_samples(cohort(*arguments, **settings), index(), eligibility.with_response())


def unlabelled(folder, matrix, **settings):
    return read_samples(cohort(folder, matrix=matrix, **settings), index())


def column(samples, name):
    return samples.cohort.patients[name].tolist()


def values(samples):
    """Genes by samples."""
    found = samples.cohort
    return pd.DataFrame(found.expression.T, found.genes["gene"], found.patients["sample_id"])


def left_out(samples, kind="sample"):
    rows = samples.exclusions[samples.exclusions["kind"] == kind]
    return dict(zip(rows["id"], rows["reason"], strict=True))


def entries(samples, role, action):
    """What each entry of the record became, and its count, by what was written."""
    return {e.written: (e.became, e.n) for e in samples.record if (e.role, e.action) == (role, action)}


def assert_same(found, expected, columns=slice(None), tolerance=0):
    pd.testing.assert_frame_equal(found.cohort.patients[columns], expected.cohort.patients[columns])
    pd.testing.assert_frame_equal(found.cohort.genes, expected.cohort.genes)
    np.testing.assert_allclose(found.cohort.expression, expected.cohort.expression, rtol=0, atol=tolerance)

"""The BDVAE paper's thresholds on RNA-SeQC's library metrics."""

from pathlib import Path

import pandas as pd

from pancancer_assets.cohorts.clinical.barcodes import id_key
from pancancer_assets.cohorts.eligibility import Objections
from pancancer_assets.cohorts.readers.cells import column_numbers, examples
from pancancer_assets.cohorts.readers.sheets import find_column, read_sheet
from pancancer_assets.errors import InputError

MIN_MAPPED_READS = 10_000_000
MAX_DUPLICATION = 0.6
MAX_BIAS = 0.2
_METRICS = {
    "mapped": ("mapped_reads", "mapped"),
    "duplication": (
        "duplicate_rate_of_mapped",
        "duplication_rate_of_mapped",
        "duplication_rate",
        "duplicate_rate",
    ),
    "bias": ("median_3_bias", "median_3prime_bias", "3_bias"),
}


def failed_libraries(path: Path, samples: pd.Series) -> Objections:
    """A sample with no metrics is kept."""
    sheet = read_sheet(path, {"sample", *(key for keys in _METRICS.values() for key in keys)})
    metrics = pd.DataFrame({name: _metric(sheet, keys, path) for name, keys in _METRICS.items()})
    ids = find_column(sheet, ["sample", "sample_id"], path)
    metrics.index = (sheet.iloc[:, 0] if ids is None else ids).str.removesuffix(".bam").map(id_key)
    if metrics.index.has_duplicates or not samples.map(id_key).isin(metrics.index).any():
        raise InputError(
            f"{path}: expected one row for each sample of the matrix, such as {examples(samples)}."
        )
    for rate in ("duplication", "bias"):
        metrics[rate] /= 100 if metrics[rate].max() > 1 else 1
    # RNA-SeQC 2 gives the 3' end's share of the coverage at both ends, where 0.5 is no bias.
    metrics["bias"] -= 0.5 if metrics["bias"].median() > 0.35 else 0
    metrics = metrics.reindex(samples.map(id_key)).set_axis(samples.index)
    yield metrics["mapped"] < MIN_MAPPED_READS, "library has fewer than 10 million mapped reads"
    yield metrics["duplication"] > MAX_DUPLICATION, "library has a duplication rate above 60%"
    yield metrics["bias"].round(6) > MAX_BIAS, "library has a median 3' bias above 20%"


def _metric(sheet: pd.DataFrame, keys: tuple[str, ...], path: Path) -> pd.Series:
    cells = find_column(sheet, keys, path)
    numbers = None if cells is None else column_numbers(cells.str.removesuffix("%"), path)
    if numbers is None or numbers.isna().all():
        raise InputError(
            f"{path}: expected a row per sample, with values under RNA-SeQC's `Mapped Reads`, "
            f"`Duplicate Rate of Mapped` and `Median 3' bias`. Found {examples(sheet.columns, 6)}."
        )
    return numbers

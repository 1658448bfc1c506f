"""Choose the reader for a matrix by its path."""

import re
from collections.abc import Collection
from pathlib import Path

from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.matrices import containers
from pancancer_assets.cohorts.matrices.folders import read_sample_files
from pancancer_assets.cohorts.matrices.matrix import Matrix
from pancancer_assets.cohorts.matrices.measures import one_measure, sample_of
from pancancer_assets.cohorts.matrices.text import read_text_matrix
from pancancer_assets.cohorts.readers.files import extension
from pancancer_assets.cohorts.readers.sheets import PARQUET, WORKBOOKS
from pancancer_assets.errors import InputError

_READERS = {
    **dict.fromkeys(PARQUET, containers.read_parquet_matrix),
    **dict.fromkeys(WORKBOOKS, containers.read_workbook_matrix),
    ".h5ad": containers.read_h5ad_matrix,
}


def read_matrix(
    path: Path, index: GeneIndex, clinical_ids: Collection[str] = (), quantity: str | None = None
) -> Matrix:
    """One file's matrix. The gene index and the clinical table's id keys tell which way round it is."""
    if re.search(r"ReadsPerGene\.out\.tab|htseq\.counts(\.gz)?$", path.name):  # These have no header.
        return read_sample_files(path, [(sample_of(path), path)], quantity)
    labelled = _READERS.get(extension(path), read_text_matrix)(path)
    if not labelled.values.size:
        raise InputError(f"{path}: the matrix has no values.")
    return one_measure(labelled.oriented(index, clinical_ids), quantity)

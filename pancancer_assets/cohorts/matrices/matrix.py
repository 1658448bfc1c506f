"""An expression matrix as it was read, and the limits on its size."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pancancer_assets.cohorts.clinical.barcodes import id_key, tcga_patient
from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.readers.cells import name_key
from pancancer_assets.cohorts.record import Record
from pancancer_assets.errors import InputError

MAX_LABELS = 500_000
MAX_VALUES = 2_000_000_000
_MOST_THREADS = 4
_BLOCK_VALUES = 1_000_000


@dataclass(frozen=True)
class Matrix:
    """float32 samples by genes. `other_ids` has each gene's further ids in the file, joined by bars.

    `corner` names the column of gene ids, and `record` has what the reader chose and passed over.
    """

    path: Path
    values: np.ndarray
    samples: list[str]
    genes: list[str]
    other_ids: list[str]
    corner: str = ""
    record: Record = field(default_factory=Record)

    def take(self, rows: np.ndarray) -> np.ndarray:
        """These samples, gathered along the direction that they are stored in. Infinity is refused."""
        by_sample = self.values.flags.c_contiguous
        values = self.values[rows] if by_sample else np.ascontiguousarray(self.values.T.take(rows, axis=1).T)
        if np.fmax.reduce(values, axis=None) == np.inf:
            row, column = np.argwhere(values == np.inf)[0]
            raise InputError(
                f"{self.path}: {self.genes[column]!r} is infinite in sample {self.samples[rows[row]]!r}. "
                "Correct it or leave it blank."
            )
        return values

    def empty_genes(self) -> np.ndarray:
        return np.isnan(np.fmax.reduce(self.values, axis=0))

    def empty_samples(self) -> np.ndarray:
        """Samples whose values are all missing or, among several genes, all the same."""
        highest, lowest = np.fmax.reduce(self.values, axis=1), np.fmin.reduce(self.values, axis=1)
        return np.isnan(highest) | ((highest == lowest) & (len(self.genes) > 1))


@dataclass(frozen=True)
class Labelled:
    """Rows by columns, before it is known which are the genes. `corner` is the name above the row labels."""

    path: Path
    values: np.ndarray
    rows: list[str]
    columns: list[str]
    other_ids: list[str]
    corner: str = ""
    record: Record = field(default_factory=Record)

    def oriented(self, index: GeneIndex, clinical_ids: Collection[str]) -> Matrix:
        """Genes are the axis named like genes, else the one not named like patients, else the longer."""
        axes = [_spread(self.rows), _spread(self.columns)]
        like_genes = [np.mean([_is_gene(label, index) for label in axis]) > 0.3 for axis in axes]
        joins = [
            np.mean([id_key(label) in clinical_ids or bool(tcga_patient(label)) for label in axis])
            for axis in axes
        ]
        if like_genes[0] != like_genes[1]:
            in_rows = bool(like_genes[0])
        elif abs(joins[0] - joins[1]) > 0.2:
            in_rows = bool(joins[0] < joins[1])
        elif re.search("gene|symbol|entrez|ensembl", name_key(self.corner)):
            in_rows = True
        elif re.search("sample|patient|barcode", name_key(self.corner)) and len(self.rows) < 15_000:
            in_rows = False  # Xena writes `sample` above its genes, but has more rows than that.
        else:
            in_rows = len(self.rows) >= len(self.columns)
        if (in_rows and id_key(self.corner) in clinical_ids) or _is_symbol(self.corner, index):
            raise InputError(
                f"{self.path}: {self.corner!r} stands above the row names, so the header is missing or out "
                "of step. Give every column one name, starting with that of the row names."
            )
        axis = "rows" if in_rows else "columns"
        self.record.add(self.path, "genes", "chosen", axis, None, self.values.shape[not in_rows])
        if in_rows:
            return Matrix(
                self.path, self.values.T, self.columns, self.rows, self.other_ids, self.corner, self.record
            )
        return Matrix(
            self.path, self.values, self.rows, self.columns, [""] * len(self.columns), "", self.record
        )


def _spread(labels: Sequence[str]) -> list[str]:
    return sorted(labels)[:: max(1, len(labels) // 500)]


def _is_symbol(label: str, index: GeneIndex) -> bool:
    return bool(index.matches) and index.match(label) == (label, "symbol")


def _is_gene(label: str, index: GeneIndex) -> bool:
    """A number is no evidence, being as likely a sample as an Entrez id. Nor is an alias like P53."""
    if label.upper().startswith(("ENSG", "ENST")):
        return True
    if label.isdigit() or not index.matches:
        return False
    match = index.match(label)
    return bool(match.gene) and match.how != "alias"


def require_size(path: Path, rows: int, columns: int) -> None:
    if max(rows, columns) > MAX_LABELS or rows * columns > MAX_VALUES:
        raise InputError(
            f"{path}: about {rows:,} x {columns:,} values, past the limits of {MAX_VALUES:,} values and "
            f"{MAX_LABELS:,} rows or columns. Give gene-level values, or fewer samples."
        )


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of a matrix's rows that are small enough to copy freely."""
    step = max(1, _BLOCK_VALUES // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))


def each_block(work: Callable[[slice], None], rows: int, width: int) -> None:
    """Work on the `row_blocks` in a few threads. A run's other cores have nothing to do until it is read."""
    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MOST_THREADS)) as pool:
        list(pool.map(work, row_blocks(rows, width), buffersize=_MOST_THREADS))

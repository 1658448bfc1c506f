"""From a matrix as it was read to log2(x+1) by HGNC symbol. Each sample is treated on its own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.matrices.matrix import Matrix, each_block
from pancancer_assets.cohorts.matrices.units import RELATIVE, Unit
from pancancer_assets.cohorts.readers.cells import examples
from pancancer_assets.errors import InputError

_CODING_GENES = 19_000


@dataclass(frozen=True)
class Scaled:
    """Harmonized values, what they measure, and the gene ids that were left out with the reason."""

    values: np.ndarray
    genes: list[str]
    scale: str
    rescaled: bool
    left_out: list[tuple[str, str]]


def scale_expression(
    matrix: Matrix, rows: np.ndarray, unit: Unit, index: GeneIndex, columns: pd.DataFrame
) -> Scaled:
    """The samples at `rows`, a block at a time, so that only the result is ever held beside the input.

    `columns` are the matrix's genes, from `assign_genes`. Ratios and z-scores stay on their own log scale.
    """
    by_length = unit.quantity in ("counts", "cpm") and bool(index.lengths)
    if by_length:
        columns = columns.copy()
        unsized = columns["gene"].notna() & ~columns["gene"].isin(index.lengths.keys())
        columns.loc[unsized, ["gene", "how"]] = [None, "no length in `gene_lengths`"]
    kept = columns.dropna(subset="gene").sort_values(["gene", "id"])
    if kept.empty:
        raise InputError(
            f"{matrix.path}: none of the gene ids ({examples(matrix.genes)}) can be used: "
            f"{columns['how'].mode()[0]}. Use symbols, Ensembl or Entrez ids, or give a `gene_map`."
        )
    repeat = kept["gene"].duplicated().to_numpy()
    genes = kept["gene"][~repeat].tolist()
    first, extra = kept.index[~repeat].to_numpy(), kept.index[repeat].to_numpy()
    extra_genes = (np.cumsum(~repeat) - 1)[repeat]
    lengths = np.array([index.lengths[gene] for gene in genes]) if by_length else None
    # Mitochondrial transcripts are left out too: their share of a library is large and technical.
    reference = index.protein_coding(genes) & ~np.char.startswith(genes, "MT-")
    scale, total = _target(unit, by_length, reference.sum() / (len(index.coding) or _CODING_GENES))
    if not reference.any():
        reference[:] = True

    averaged = unit.quantity in ("intensity", *RELATIVE)
    for how, n in kept["how"].value_counts().items():
        matrix.record.add(
            matrix.path, "gene ids", "label", how, "HGNC symbol" if index.matches else "as written", n
        )
    merged = "averaged" if averaged else "summed"
    matrix.record.tally(matrix.path, "genes", "merged", "a further row of its gene", merged, len(extra))

    values = np.empty((len(rows), len(genes)), np.float32)
    in_file_order = np.argsort(rows)

    def convert(block: slice) -> None:
        raw = matrix.take(rows[in_file_order[block]])
        linear = unit.to_linear(raw.take(first, axis=1))
        _add_repeats(linear, unit.to_linear(raw.take(extra, axis=1)), extra_genes, averaged)
        if lengths is not None:
            linear /= lengths
        if total:
            sums = np.nansum(linear.compress(reference, axis=1), axis=1, keepdims=True)
            linear *= total / np.where(sums > 0, sums, total)
        values[in_file_order[block]] = linear if scale in RELATIVE else np.log2(linear + 1, dtype=np.float32)

    each_block(convert, len(rows), len(matrix.genes))
    dropped = columns[columns["gene"].isna()]
    return Scaled(values, genes, scale, bool(total), list(zip(dropped["id"], dropped["how"], strict=True)))


def _target(unit: Unit, by_length: bool, coverage: float) -> tuple[str, float | None]:
    """The resulting scale, and the total that a sample's protein-coding genes are brought to."""
    if unit.quantity in ("normalized", "intensity", *RELATIVE):
        return unit.quantity, None
    if coverage >= 0.5:
        return ("tpm" if by_length or unit.quantity in ("tpm", "fpkm") else "cpm"), 1e6
    # A few chosen genes say little about a library's size, so a partial matrix keeps the scale that it
    # came with. Raw counts have none.
    if unit.quantity == "counts" or by_length:
        return "panel", 1e6 * max(coverage, 1e-4)
    return unit.quantity, None


def _add_repeats(linear: np.ndarray, repeats: np.ndarray, genes: np.ndarray, averaged: bool) -> None:
    """Sum a gene's further rows into its first, or average its probes. It is missing only if all are."""
    if not len(genes):
        return
    targets, starts = np.unique(genes, return_index=True)
    own = linear[:, targets]
    measured = np.add.reduceat(~np.isnan(repeats), starts, axis=1, dtype=int) + ~np.isnan(own)
    sums = np.add.reduceat(np.nan_to_num(repeats), starts, axis=1) + np.nan_to_num(own)
    linear[:, targets] = sums / np.where(measured, measured if averaged else 1, np.nan)

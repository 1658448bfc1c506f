"""From a matrix as it was read to log2(x+1) by HGNC symbol. Each sample is treated on its own."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.genes.index import GeneIndex, Match, unversioned
from pancancer_assets.cohorts.matrices.matrix import Matrix, row_blocks
from pancancer_assets.cohorts.matrices.units import Unit
from pancancer_assets.cohorts.readers.cells import examples, is_summary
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
    matrix: Matrix, rows: np.ndarray, unit: Unit, index: GeneIndex, gene_map: Mapping[str, str]
) -> Scaled:
    """The samples at `rows`, a block at a time, so that only the result is ever held beside the input."""
    by_length = unit.quantity in ("counts", "cpm") and bool(index.lengths)
    columns = _assign_columns(matrix, index, gene_map, by_length)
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

    values = np.empty((len(rows), len(genes)), np.float32)
    in_file_order = np.argsort(rows)
    for block in row_blocks(len(rows), len(matrix.genes)):
        raw = matrix.take(rows[in_file_order[block]])
        linear = unit.to_linear(raw.take(first, axis=1))
        _add_repeats(linear, unit.to_linear(raw.take(extra, axis=1)), extra_genes)
        if lengths is not None:
            linear /= lengths
        if total:
            sums = np.nansum(linear.compress(reference, axis=1), axis=1, keepdims=True)
            linear *= total / np.where(sums > 0, sums, total)
        values[in_file_order[block]] = np.log2(linear + 1, dtype=np.float32)
    dropped = columns[columns["gene"].isna()]
    return Scaled(values, genes, scale, bool(total), list(zip(dropped["id"], dropped["how"], strict=True)))


def _assign_columns(
    matrix: Matrix, index: GeneIndex, gene_map: Mapping[str, str], by_length: bool
) -> pd.DataFrame:
    """Each column's gene, or why it has none."""
    matches = []
    for gene_id, other_ids in zip(matrix.genes, matrix.other_ids, strict=True):
        match = index.match(gene_id, other_ids)
        if gene_map and (not match.gene or not index.matches) and unversioned(gene_id) in gene_map:
            match = index.match(gene_map[unversioned(gene_id)])
        if is_summary(gene_id):
            match = Match(None, "a summary, not a gene")
        if match.gene and by_length and match.gene not in index.lengths:
            match = Match(None, "no length in `gene_lengths`")
        matches.append(match)
    columns = pd.DataFrame(matches).assign(id=matrix.genes)
    alias = columns["how"] == "alias"
    # Beside the gene's own row, an alias is more likely some other gene than a second part of it.
    shadowed = alias & columns["gene"].isin(columns["gene"][~alias])
    columns.loc[shadowed, ["gene", "how"]] = [None, "an alias of a gene that has its own row"]
    columns.loc[matrix.empty_genes(), ["gene", "how"]] = [None, "no values"]
    return columns


def _target(unit: Unit, by_length: bool, coverage: float) -> tuple[str, float | None]:
    """The resulting scale, and the total that a sample's protein-coding genes are brought to."""
    if unit.quantity == "normalized":
        return "normalized", None
    if coverage >= 0.5:
        return ("tpm" if by_length or unit.quantity in ("tpm", "fpkm") else "cpm"), 1e6
    # A few chosen genes say little about a library's size, so a partial matrix keeps the scale that it
    # came with. Raw counts have none.
    if unit.quantity == "counts" or by_length:
        return "panel", 1e6 * max(coverage, 1e-4)
    return unit.quantity, None


def _add_repeats(linear: np.ndarray, repeats: np.ndarray, genes: np.ndarray) -> None:
    """Sum the further rows of a gene into its first. The sum is missing only if all of them are."""
    if not len(genes):
        return
    targets, starts = np.unique(genes, return_index=True)
    measured = np.logical_or.reduceat(~np.isnan(repeats), starts, axis=1)
    sums = np.add.reduceat(np.nan_to_num(repeats), starts, axis=1)
    own = linear[:, targets]
    linear[:, targets] = np.where(measured, np.nan_to_num(own) + sums, own)

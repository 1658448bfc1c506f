"""Turn the downloads that list genes in a table into GMT text."""

from pathlib import Path

import pandas as pd


def tissue_sets(table: Path) -> str:
    """The Protein Atlas writes a gene's tissues in one cell, as `liver: 310.2;kidney: 88.0`."""
    genes = _read(table, ["Gene", "RNA tissue specificity", "RNA tissue specific nTPM"])
    genes = genes[genes["RNA tissue specificity"].str.contains("enriched|enhanced", case=False)]
    genes = genes.assign(tissue=genes["RNA tissue specific nTPM"].str.split(";")).explode("tissue")
    return _gmt(genes["tissue"].str.replace(r":.*", "", regex=True), genes["Gene"], "Human Protein Atlas")


def driver_sets(table: Path) -> str:
    """Each name says `cancer`, by which `cancer_gene_sets` picks its sets."""
    drivers = _read(table, ["SYMBOL", "CANCER_TYPE"])
    return _gmt(drivers["CANCER_TYPE"] + " cancer drivers", drivers["SYMBOL"], "IntOGen")


def _read(table: Path, columns: list[str]) -> pd.DataFrame:
    return pd.read_csv(table, sep="\t", usecols=columns, dtype=str, keep_default_na=False)


def _gmt(names: pd.Series, genes: pd.Series, credit: str) -> str:
    sets = genes.groupby(names.str.strip().to_numpy())
    lines = ["\t".join([str(name), credit, *sorted(set(members))]) + "\n" for name, members in sets if name]
    if not lines:
        raise ValueError("it lists no genes")
    return "".join(lines)


CONVERTERS = {"hpa_tissues": tissue_sets, "intogen": driver_sets}

"""Map gene ids of any kind to current HGNC symbols."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.readers.cells import column_numbers, fold, is_gap, name_key
from pancancer_assets.cohorts.readers.sheets import find_column, read_sheet, require_column
from pancancer_assets.errors import InputError

SYMBOL_COLUMNS = (
    "symbol",
    "hugo_symbol",
    "hgnc_symbol",
    "gene_symbol",
    "gene_name",
    "external_gene_name",
    "gene",
)
ID_COLUMNS = (
    *("gene_id", "geneid", "ensembl_id", "ensembl_gene_id", "ensembl", "ensgene"),
    *("entrez_id", "entrez_gene_id", "entrezid", "entrez", "id", "id_ref", "name"),
)
_LENGTH_COLUMNS = ("length", "gene_length", "effective_length")
# Where an id is of several kinds, the first wins: a current symbol is never read as another gene's alias.
_HGNC_KINDS = {
    "symbol": ("symbol", "approved_symbol"),
    "ensembl": ("ensembl_gene_id",),
    "entrez": ("entrez_id", "ncbi_gene_id"),
    "hgnc": ("hgnc_id",),
    "previous": ("prev_symbol", "previous_symbols"),
    "alias": ("alias_symbol", "alias_symbols"),
}
_TRUST = ("ensembl", "hgnc", "entrez", "symbol", "previous", "alias")
_ENSEMBL = re.compile(r"ENSG[R0](\d{10})(\.\d+)?(_\d+)?(_PAR_Y)?")
_NONCODING_NAME = re.compile(
    r"MIR\d|MIRLET|SNOR[AD]|SCARNA|RN7S|RNU\d|RNY\d|RNA\d|LINC\d|MALAT1$|RMRP$|RPPH1$"
)
_MONTH = r"(?P<month>MAR|M[ÄA]RZ|MRZ|SEP|SET|D[EÉI][CZ])[A-Z]*\.?"
_DATES = [
    re.compile(rf"(?P<day>\d\d?)[-. ]+{_MONTH}(-\d+)?"),
    re.compile(rf"{_MONTH}[- ](?P<day>\d\d?)"),
    re.compile(r"\d{4}-(?P<month>03|09|12)-(?P<day>\d\d)( 00:00:00)?"),
]

_GRCH37_IDS = {
    "CCL3": "ENSG00000006075",
    "CCL4": "ENSG00000129277",
    "CCL5": "ENSG00000161570",
    "CCL18": "ENSG00000006074",
}
"""Immune signatures' genes that Ensembl numbered anew, whose old ids HGNC's table lacks. Model-written."""

BLANK = "blank gene id"
UNKNOWN = "not in the gene index"
AMBIGUOUS = "could be any of several genes"


class Match(NamedTuple):
    """A gene and the kind of id that gave it, or no gene and why."""

    gene: str | None
    how: str


@dataclass(frozen=True)
class GeneIndex:
    """Without HGNC's table, `matches` is empty and ids are used as written."""

    matches: Mapping[str, Match] = field(default_factory=dict)
    coding: frozenset[str] = frozenset()
    lengths: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        listed = table[table["kind"] != "length"]
        named = listed["gene"].notna()
        genes = listed["gene"].astype(object).where(named, None)
        kinds = listed["kind"].where(named, AMBIGUOUS)
        matches = dict(
            zip(listed["id"].tolist(), map(Match, genes.tolist(), kinds.tolist(), strict=True), strict=True)
        )
        sized = table.dropna(subset="length")
        coding = frozenset(listed.loc[listed["protein_coding"].astype(bool), "gene"].tolist())
        return cls(matches, coding, dict(zip(sized["gene"].tolist(), sized["length"].tolist(), strict=True)))

    def match(self, *ids: str) -> Match:
        """The gene that one row's ids name. Stable ids are trusted before symbols."""
        if ids and ids[0] in self.matches and not any(ids[1:]) and not is_gap(ids[0]):  # As most are.
            return self.matches[ids[0]]
        parts = [part.strip() for text in ids for part in text.split("|") if not is_gap(part.strip())]
        if not parts:
            return Match(None, BLANK)
        if parts[0].startswith("ENST"):  # GENCODE lists a transcript's length after its gene's ids.
            parts = [part for part in parts if not part.isdigit()]
        if not self.matches:
            return Match(ids[0] if not is_gap(ids[0]) else parts[0], "symbol")
        found = [self._look_up(fold(part).upper()) for part in parts]
        named = [match for match in found if match.gene]
        return min(named, key=lambda match: _TRUST.index(match.how)) if named else found[0]

    def _look_up(self, key: str) -> Match:
        if "///" in key:  # A probe of several genes counts if all but one are non-coding.
            found = {match.gene: match for part in key.split("///") if (match := self.match(part)).gene}
            coding = [match for gene, match in found.items() if gene in self.coding] or [*found.values()]
            return coding[0] if len(coding) == 1 else Match(None, AMBIGUOUS)
        if ensembl := _ENSEMBL.fullmatch(key):
            key = f"ENSG0{ensembl[1]}"
        # A column of Entrez ids with gaps is saved as floats, and R writes HLA-A as HLA.A.
        for spelling in (key, key.removesuffix(".0"), key.replace(".", "-")):
            if spelling in self.matches:
                return self.matches[spelling]
        genes = {self.matches[name].gene for name in _before_spreadsheet(key) if name in self.matches}
        if len(genes) == 1 and None not in genes:
            return Match(genes.pop(), "previous")
        return Match(None, AMBIGUOUS if genes else UNKNOWN)

    def symbols(self, ids: Iterable[str]) -> list[str]:
        """The current symbol of each id, or the id itself where there is none."""
        ids = list(ids)
        current = {text: self.match(text).gene or text for text in set(ids)}
        return [current[text] for text in ids]

    def protein_coding(self, genes: Iterable[str]) -> np.ndarray:
        """Without HGNC's table, every gene but those named like the abundant non-coding RNAs."""
        if self.matches:
            return np.array([gene in self.coding for gene in genes], bool)
        return np.array([not _NONCODING_NAME.match(gene.upper()) for gene in genes], bool)


def _before_spreadsheet(text: str) -> list[str]:
    """The symbols that a spreadsheet could have turned into this date."""
    date = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if not date:
        return []
    month, day = date["month"], int(date["day"])
    if month[0] == "M" or month == "03":
        return [f"MARCH{day}", *([f"MARC{day}"] if day <= 2 else [])]
    if month[0] == "S" or month == "09":
        return ["SEP15" if day == 15 else f"SEPT{day}"]
    return [f"DEC{day}"]


def read_gene_index(hgnc: Path | None, lengths: Path | None = None) -> pd.DataFrame:
    """The `gene_index` table. `GeneIndex.from_table` makes it usable."""
    table = _read_hgnc(hgnc) if hgnc else pd.DataFrame(columns=["id", "kind", "gene", "protein_coding"])
    table = table.astype({"protein_coding": bool}).assign(length=np.nan)
    if not lengths:
        return table
    sizes = _read_lengths(lengths, GeneIndex.from_table(table))
    if not hgnc:
        table = pd.DataFrame({"id": sizes.index.str.upper(), "kind": "length", "gene": sizes.index})
        table = table.drop_duplicates("id").assign(protein_coding=False)
    return table.assign(length=table["gene"].map(sizes))


def _read_hgnc(path: Path) -> pd.DataFrame:
    known = {"locus_group", "status", *(key for keys in _HGNC_KINDS.values() for key in keys)}
    sheet = read_sheet(path, known, only_known=True)
    if (status := find_column(sheet, ["status"], path)) is not None:
        sheet = sheet[~status.str.contains("withdrawn", case=False)]
    sheet = sheet[require_column(sheet, _HGNC_KINDS["symbol"], path) != ""]
    symbol = require_column(sheet, _HGNC_KINDS["symbol"], path)
    coding = symbol[require_column(sheet, ["locus_group"], path).str.lower().str.startswith("protein")]
    parts = []
    for kind, keys in _HGNC_KINDS.items():
        if (cells := find_column(sheet, keys, path)) is not None:
            if kind == "ensembl":
                cells = cells.str.cat(symbol.map(_GRCH37_IDS), "|", na_rep="")
            ids = cells.str.upper().str.removesuffix(".0").str.split(r"\s*[|,]\s*", regex=True)
            pairs = pd.DataFrame({"id": ids, "kind": kind, "gene": symbol}).explode("id").drop_duplicates()
            pairs["gene"] = pairs["gene"].mask(pairs["id"].duplicated(keep=False), None)
            parts.append(pairs[pairs["id"] != ""])
    table = pd.concat(parts).drop_duplicates("id").sort_values("id", ignore_index=True)
    return table.assign(protein_coding=table["gene"].isin(coding))


def _read_lengths(path: Path, index: GeneIndex) -> pd.Series:
    id_keys = (*SYMBOL_COLUMNS, *ID_COLUMNS)
    sheet = read_sheet(path, {*_LENGTH_COLUMNS, *id_keys}, only_known=True)
    sizes = column_numbers(require_column(sheet, _LENGTH_COLUMNS, path), path)
    require_column(sheet, id_keys, path)
    ids = sheet.loc[:, [name_key(name) in id_keys for name in sheet.columns]].to_numpy()
    if index.matches:
        named = pd.Series(sizes.to_numpy(), [index.match(*row).gene for row in ids])
    else:
        named = pd.Series(sizes.to_numpy().repeat(ids.shape[1]), ids.ravel())
    lengths = named[(named > 0) & (named.index != "")].groupby(level=0).max()
    if lengths.empty:
        raise InputError(f"{path}: no known gene has a length. Expected columns `symbol` and `length`.")
    return lengths.astype(float)

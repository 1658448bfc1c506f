"""Decide which gene each row of a matrix measures, and test that reading against the file."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.clinical.vocabulary import COLUMN_NAMES, ENDPOINTS
from pancancer_assets.cohorts.genes.index import ID_COLUMNS, SYMBOL_COLUMNS, GeneIndex, Match
from pancancer_assets.cohorts.matrices.matrix import Matrix
from pancancer_assets.cohorts.readers.cells import examples, is_gap, is_number, is_summary, name_key
from pancancer_assets.cohorts.readers.sheets import read_sheet
from pancancer_assets.cohorts.record import Record
from pancancer_assets.errors import InputError

_MIN_IDS_TO_JUDGE = 20
_CLINICAL_NAMES = {*ENDPOINTS, *(name for names in COLUMN_NAMES.values() for name in names)}
_PROBE_COLUMNS = ("id", "id_ref", "name")


def assign_genes(matrix: Matrix, index: GeneIndex, gene_map: Path | None, record: Record) -> pd.DataFrame:
    """Each `id` of the matrix with its `gene` and `how` it was found, or with why it has none."""
    mapped = _read_gene_map(gene_map, matrix.genes, index, record) if gene_map else {}
    keys = list(map(_unversioned, matrix.genes)) if mapped else matrix.genes
    # Numbers that the map gives to other genes than Entrez does are probes, however few of them it has.
    numbered = [(key, "|".join(mapped[key])) for key in keys if key in mapped and key.isdigit()]
    covers = 2 * sum(key in mapped for key in keys) > len(keys) or bool(_ids_clash(numbered, index))
    rows = list(zip(matrix.genes, matrix.other_ids, strict=True))
    if covers or _ids_clash(rows, index):
        rows = [(_without_numbers(first), _without_numbers(other)) for first, other in rows]
        if clash := _ids_clash(rows, index):
            raise InputError(
                f"{matrix.path}: its columns of gene ids name different genes, as in {examples(clash, 2)}. "
                "Remove the column that is out of order."
            )
    matches = []
    for written, key, ids in zip(matrix.genes, keys, rows, strict=True):
        match = index.match(*ids)
        if is_summary(written):
            match = Match(None, "a summary, not a gene")
        elif not index.matches and name_key(written) in _CLINICAL_NAMES:
            match = Match(None, "a clinical column, not a gene")
        elif key in mapped and match.how != "ensembl":
            gene, how = index.match(*mapped[key])
            match = Match(gene, "gene_map") if gene else match if match.gene else Match(None, how)
        elif covers and not match.gene:
            match = Match(None, "not in `gene_map`")
        matches.append(match)
    columns = pd.DataFrame(matches).assign(id=matrix.genes)
    _refuse_probe_numbers(matrix, columns)
    alias = columns["how"] == "alias"
    # Beside the gene's own row, an alias is more likely some other gene than a second part of it.
    shadowed = alias & columns["gene"].isin(columns["gene"][~alias])
    columns.loc[shadowed, ["gene", "how"]] = [None, "an alias of a gene that has its own row"]
    columns.loc[matrix.empty_genes(), ["gene", "how"]] = [None, "no values"]
    copies = _copies(matrix, columns)
    record.tally(matrix.path, "genes", "merged", "exact copy of another row", "counted once", len(copies))
    return columns.drop(copies)


def _without_numbers(ids: str) -> str:
    return "|".join(part for part in ids.split("|") if not is_number(part))


def _ids_clash(rows: Sequence[tuple[str, str]], index: GeneIndex) -> list[str]:
    """Rows whose several ids name several genes, if most do. A few are old symbols."""
    named = {}
    for ids in map("|".join, rows[:: max(1, len(rows) // 500)] if index.matches else []):
        if len(genes := [gene for part in ids.split("|") if (gene := index.match(part).gene)]) > 1:
            named[ids] = len(set(genes)) > 1
    clashes = [ids for ids, differ in named.items() if differ]
    return clashes if len(clashes) > max(2, len(named) / 2) else []


def _refuse_probe_numbers(matrix: Matrix, columns: pd.DataFrame) -> None:
    """Entrez ids are nearly all known, and have gaps. Probe and row numbers are known only by chance."""
    bare = columns[columns["id"].str.fullmatch(r"\d{1,15}") & ~columns["how"].str.contains("gene_map")]
    entrez = (bare["how"] == "entrez").sum()
    if (
        entrez < _MIN_IDS_TO_JUDGE
        or 2 * entrez < columns["gene"].count()
        or "entrez" in name_key(matrix.corner)
    ):
        return
    numbers = bare["id"].astype(int)
    in_a_run = numbers.nunique() > 0.9 * (np.ptp(numbers) + 1)
    if entrez < (0.97 if in_a_run else 0.5) * len(bare) or name_key(matrix.corner) == "id_ref":
        raise InputError(
            f"{matrix.path}: its gene ids ({examples(bare['id'])}) look like probe or row numbers, of which "
            f"{entrez} of {len(bare)} happen to be Entrez ids. Give the platform's table as `gene_map`. "
            "If they are Entrez ids, name their column `entrez_id`."
        )


def _copies(matrix: Matrix, columns: pd.DataFrame) -> list[int]:
    """Rows that repeat another of their gene, value for value. Transcripts may be equal by chance."""
    known = columns.dropna(subset="gene").sort_values("id", kind="stable")
    names = known["gene"].mask(known["how"] == "gene_map", known["gene"] + "|" + known["id"])
    names = names[names.duplicated(keep=False)]
    contents = [hash(matrix.values[:, at].tobytes()) for at in names.index]
    return names.index[pd.DataFrame({"name": names, "values": contents}).duplicated()].tolist()


def _read_gene_map(path: Path, ids: Sequence[str], index: GeneIndex, record: Record) -> dict[str, list[str]]:
    """What a table such as tx2gene or a GEO platform calls each id, by its column that has these ids."""
    sheet = read_sheet(path, {*ID_COLUMNS, *SYMBOL_COLUMNS})
    if sheet.shape[1] < 2:
        raise InputError(f"{path}: expected two columns, a gene id and its symbol.")
    # The first row is kept, since a table of two columns often has no header.
    table = [pd.Series([name, *cells], name=name) for name, cells in sheet.items()]
    wanted = set(map(_unversioned, ids))
    hits = [len(wanted.intersection(map(_unversioned, cells.unique()))) for cells in table]
    if not max(hits):
        record.add(path, "gene_map", "unused", path.name, "none of its columns has the matrix's ids")
        return {}
    numbers = 2 * sum(map(str.isdigit, wanted)) > len(wanted)
    best = [at for at, n in enumerate(hits) if numbers and n > 0.9 * max(hits)]
    if len({tuple(table[at][1:]) for at in best}) > 1:  # Row numbers can match as well as probe numbers.
        named = [at for at in best if re.fullmatch(r"id(_ref)?|probe\w*", name_key(table[at].name))]
        if len(named) != 1:
            raise InputError(
                f"{path}: columns {examples(table[at].name for at in best)} all hold the matrix's ids, but "
                "disagree. Name the right one `ID`."
            )
        hits = [n * (at in named) for at, n in enumerate(hits)]
    keys = table.pop(int(np.argmax(hits)))
    order = [key for key in (*SYMBOL_COLUMNS, *ID_COLUMNS) if key not in _PROBE_COLUMNS]
    targets = [cells for key in order for cells in table if name_key(cells.name) == key] or [
        max(table, key=lambda cells: sum(bool(index.match(_without_numbers(c)).gene) for c in cells[:500]))
    ]
    record.add(path, "gene_map", "chosen", keys.name, examples(cells.name for cells in targets), max(hits))
    found: dict[str, list[tuple[str, ...]]] = {}
    for key, *names in zip(map(_unversioned, keys), *targets, strict=True):
        found.setdefault(key, []).append(tuple(names))
    return {
        key: [" /// ".join(sorted({n for n in names if not is_gap(n)})) for names in zip(*rows, strict=True)]
        for key, rows in found.items()
    }


def _unversioned(gene_id: str) -> str:
    """Without Ensembl's or RefSeq's version, or what GENCODE writes after a transcript's id."""
    return re.sub(r"^(ENS[GT]R?\d+|[NX][MR]_\d+)[.|].*|^(\d+)\.0$", r"\1\2", gene_id.upper())

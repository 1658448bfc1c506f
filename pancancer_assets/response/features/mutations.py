"""Features from somatic variants. What a patient's files cannot give is missing, never zero."""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.cohorts.readers.files import reading
from pancancer_assets.errors import InputError

CHANNELS = [
    f"{before}[{ref}>{alt}]{after}"
    for ref, alt, before, after in product("CT", "ACGT", "ACGT", "ACGT")
    if ref != alt
]
MIN_SUBSTITUTIONS = 10
"""With fewer single-base changes of known context, exposures are missing."""

CLASS_SCORES = {
    "Nonsense_Mutation": 35.0,
    "Frame_Shift_Del": 35.0,
    "Frame_Shift_Ins": 35.0,
    "Splice_Site": 30.0,
    "Translation_Start_Site": 25.0,
}
OTHER_NON_SILENT_SCORE = 20.0
"""Stand-ins for CADD PHRED: 20 is its top 1% of possible changes and 30 its top 0.1%."""

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass(frozen=True)
class Catalog:
    """What summaries are counted against: signatures in the order of `CHANNELS`, and sets of genes."""

    signatures: dict[str, list[float]] = field(default_factory=dict)
    oncogenic: dict[str, list[str]] = field(default_factory=dict)
    drug_categories: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, gene_sets: pd.DataFrame, signatures: Path | None) -> Self:
        def sets(collection: str) -> dict[str, list[str]]:
            rows = gene_sets[gene_sets["collection"] == collection]
            return {name: list(genes) for name, genes in rows.groupby("gene_set")["gene"]}

        profiles = read_signatures(signatures) if signatures else {}
        return cls(profiles, sets("oncogenic_pathways"), sets("drug_categories"))


def read_signatures(path: Path) -> dict[str, list[float]]:
    """COSMIC's SBS96 table, joined on its row labels, whose order differs between copies."""
    with reading(path):
        table = pd.read_csv(path, sep=None, engine="python", index_col=0, encoding="utf-8-sig")
    profiles = table.apply(pd.to_numeric, errors="coerce")
    if sorted(map(str, table.index)) != sorted(CHANNELS) or not (profiles >= 0).all(axis=None):
        raise InputError(
            f"{path}: not an SBS96 table. It needs 96 rows labelled like A[C>A]A in its first column, "
            "and a column of non-negative numbers for each signature."
        )
    profiles = profiles.loc[CHANNELS, profiles.sum() > 0]
    return {str(name): list(column / column.sum()) for name, column in profiles.items()}


def variant_scores(variants: pd.DataFrame) -> pd.DataFrame:
    """Each patient's highest score in each mutated gene."""
    stated = variants["variant_class"].map(CLASS_SCORES).fillna(OTHER_NON_SILENT_SCORE)
    cadd = variants["cadd_phred"].astype(float)
    scored = variants[[*PATIENT_KEY, "gene"]].assign(
        score=cadd.fillna(stated.where(variants["non_silent"].astype(bool))),
        source=np.where(cadd.notna(), "cadd", "variant_class"),
    )
    key = [*PATIENT_KEY, "gene"]
    return scored.dropna().sort_values([*key, "score"]).drop_duplicates(key, keep="last", ignore_index=True)


def mutation_features(patients: pd.DataFrame, variants: pd.DataFrame, catalog: Catalog) -> pd.DataFrame:
    """A row for each patient and summary. A gene panel gives a burden, but no genome-wide summary."""
    index = pd.MultiIndex.from_frame(patients[PATIENT_KEY])
    variants = variants.assign(row=index.get_indexer(pd.MultiIndex.from_frame(variants[PATIENT_KEY])))
    variants = variants[variants["row"] >= 0]
    changing = variants[variants["non_silent"].astype(bool)]
    sequenced = patients["has_mutations"].to_numpy(bool)
    panel = sequenced & patients["mutation_assay"].isin(["panel"]).to_numpy()
    exome = sequenced & ~panel
    count = np.bincount(changing["row"], minlength=len(patients))
    mutated = changing.drop_duplicates(["row", "gene"])

    def hits(genes: list[str]) -> np.ndarray:
        rows = mutated.loc[mutated["gene"].isin(genes), "row"]
        return np.where(exome, np.bincount(rows, minlength=len(patients)), np.nan)

    columns = {
        ("tmb_clinical", "burden"): patients["tmb"].to_numpy(float, na_value=np.nan),
        ("tmb_exome", "burden"): np.where(exome, count, np.nan),
        ("tmb_panel", "burden"): np.where(panel, count, np.nan),
    }
    exposures = _exposures(variants, exome, catalog.signatures)
    columns |= {(name, "signatures"): exposures[:, i] for i, name in enumerate(catalog.signatures)}
    columns |= {(f"oncogenic_{name}", "oncogenic"): hits(genes) for name, genes in catalog.oncogenic.items()}
    for name, genes in catalog.drug_categories.items():
        columns[f"drug_{name}", "drug_categories"] = np.minimum(hits(genes), 1)
    return pd.concat(
        [
            patients[PATIENT_KEY].assign(feature=feature, feature_group=group, value=values)
            for (feature, group), values in columns.items()
        ],
        ignore_index=True,
    )


def channel(context: str, alt: str) -> str:
    """The SBS96 label of a change, read on the strand whose reference base is C or T."""
    if context[1:2] in ("A", "G"):
        context, alt = context.translate(_COMPLEMENT)[::-1], alt.translate(_COMPLEMENT)
    return f"{context[:1]}[{context[1:2]}>{alt}]{context[2:]}"


def _exposures(variants: pd.DataFrame, exome: np.ndarray, signatures: dict[str, list[float]]) -> np.ndarray:
    """Each signature's share of a patient's substitutions, by non-negative least squares."""
    shares = np.full((len(exome), len(signatures)), np.nan)
    if not (signatures and exome.any()):
        return shares
    from scipy.optimize import nnls

    known = variants.dropna(subset=["context", "alt"])
    channels = pd.Index(CHANNELS).get_indexer(list(map(channel, known["context"], known["alt"], strict=True)))
    counts = np.zeros((len(exome), len(CHANNELS)))
    np.add.at(counts, (known["row"].to_numpy()[channels >= 0], channels[channels >= 0]), 1)
    profiles = np.array(list(signatures.values())).T
    for row in np.flatnonzero(exome & (counts.sum(axis=1) >= MIN_SUBSTITUTIONS)):
        exposure, _ = nnls(profiles, counts[row], maxiter=100 * len(signatures))
        if exposure.any():
            shares[row] = exposure / exposure.sum()
    return shares

"""Find one tumour or person under two ids, in time linear in the number of patients."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.clinical.barcodes import tcga_patient
from pancancer_assets.cohorts.cohort import PATIENT_KEY, Cohort

SIMILAR_PROFILE = 0.97
SAME_PROFILE = 0.999
MIN_SHARED_MUTATIONS = 10
_GENES = 1000
_MIN_GENES = 50
_MIN_GROUP = 8
_BLOCK = 256
_ROUNDS = 16


class Twin(NamedTuple):
    """Two rows of a cohort that look like one person. Only a `certain` one is left out."""

    first: int
    second: int
    evidence: str
    certain: bool


def find_twins(cohort: Cohort, variants: pd.DataFrame) -> list[Twin]:
    found = [*_by_expression(cohort), *_by_mutations(cohort, variants), *_by_barcode(cohort.patients)]
    strongest = {(twin.first, twin.second): twin for twin in sorted(found, key=lambda twin: twin.certain)}
    return sorted(strongest.values())


def repeated_people(twins: Sequence[Twin], patients: pd.DataFrame) -> pd.DataFrame:
    """The `exclusions` rows for the later of each certain pair, indexed by the patient's row."""
    reasons = {
        twin.second: f"the same person as {name_of(patients, twin.first)}: {twin.evidence}"
        for twin in reversed(twins)
        if twin.certain
    }
    later = patients.loc[sorted(reasons)]
    return later[["cohort"]].assign(kind="sample", id=later["sample_id"], reason=later.index.map(reasons))


def _by_barcode(patients: pd.DataFrame) -> list[Twin]:
    first: dict[str, int] = {}
    barcodes = enumerate(map(tcga_patient, patients["patient_id"]))
    rows = [(first.setdefault(barcode, row), row) for row, barcode in barcodes if barcode]
    return [Twin(earlier, row, "the same TCGA barcode", True) for earlier, row in rows if earlier != row]


def _by_mutations(cohort: Cohort, variants: pd.DataFrame) -> list[Twin]:
    """Unrelated tumours share hotspots, but not half of their rare mutations."""
    placed = variants.dropna(subset=["chromosome", "position"])
    if placed.empty:
        return []
    sites = placed[["chromosome", "position"]].assign(row=cohort.rows_of(placed)).drop_duplicates()
    sizes = sites["row"].value_counts()
    carriers = sites.groupby(["chromosome", "position"])["row"].transform("size")
    rare = sites[carriers.between(2, 4)].groupby(["chromosome", "position"])["row"].agg(sorted)
    shared = Counter(pair for rows in rare for pair in itertools.combinations(rows, 2))
    return [
        Twin(a, b, f"{count} of {min(sizes[a], sizes[b])} mutations shared", True)
        for (a, b), count in shared.items()
        if count >= max(MIN_SHARED_MUTATIONS, min(sizes[a], sizes[b]) / 2)
    ]


def _by_expression(cohort: Cohort) -> list[Twin]:
    """Profiles that agree once their cancer type's mean is removed."""
    profiles = _profiles(cohort)
    if profiles.shape[1] < _MIN_GENES:
        return []
    twins = []
    # A copy in a second cohort shows either as it is or, if processed otherwise, beside its cohort's mean.
    for grouping in (["cancer_type"], ["cohort", "cancer_type"])[: cohort.patients["cohort"].nunique()]:
        groups = cohort.patients.groupby(grouping).indices.values()
        centred = profiles.copy()
        for rows in groups:
            centred[rows] -= profiles[rows].mean(axis=0) if len(rows) >= _MIN_GROUP else np.nan
        for a, b, similarity in _close_pairs(np.nan_to_num(centred)):
            twins.append(Twin(a, b, f"expression correlates {similarity:.3f}", similarity >= SAME_PROFILE))
    return twins


def _profiles(cohort: Cohort) -> np.ndarray:
    """The most variable genes that every patient has."""
    spread = cohort.expression[:: max(1, len(cohort.expression) // 200)].std(axis=0)
    genes = np.argsort(-np.nan_to_num(spread), kind="stable")[: min(_GENES, np.sum(spread > 0))]
    profiles = cohort.expression.take(genes, axis=1)
    return profiles[:, np.isfinite(profiles).all(axis=0)]


def _close_pairs(profiles: np.ndarray) -> list[tuple[int, int, float]]:
    """Sort by the signs of random projections, which close profiles share, and compare neighbours only."""
    profiles = profiles / np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-9)
    random = np.random.default_rng(0)
    sketches = profiles @ random.standard_normal((profiles.shape[1], 128), np.float32)
    sketches /= np.maximum(np.linalg.norm(sketches, axis=1, keepdims=True), 1e-9)
    candidates: set[tuple[int, int]] = set()
    for _ in range(_ROUNDS if len(profiles) > _BLOCK else 1):
        order = np.lexsort(sketches[:, random.choice(128, 16, replace=False)].T > 0)
        for start in range(0, len(order), _BLOCK):
            rows = np.sort(order[start : start + _BLOCK])
            similarity = np.triu(sketches[rows] @ sketches[rows].T, 1)
            nearest = similarity.argmax(axis=0)
            close = similarity.max(axis=0) > SIMILAR_PROFILE - 0.04
            candidates.update(zip(rows[nearest[close]].tolist(), rows[close].tolist(), strict=True))
    pairs = [(a, b, float(profiles[a] @ profiles[b])) for a, b in sorted(candidates)]
    return [pair for pair in pairs if pair[2] >= SIMILAR_PROFILE]


def name_of(patients: pd.DataFrame, row: int) -> str:
    return "/".join(patients.loc[row, PATIENT_KEY])

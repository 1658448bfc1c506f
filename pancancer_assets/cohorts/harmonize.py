"""Harmonize one cohort's files. The result depends on nothing but them and the gene index."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.clinical.barcodes import id_key
from pancancer_assets.cohorts.clinical.columns import ENDPOINTS, ClinicalSheet
from pancancer_assets.cohorts.clinical.joining import NO_CLINICAL_ROW, Clinical
from pancancer_assets.cohorts.clinical.sheets import read_clinical_sheet
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.eligibility import (
    DEFAULT_RESPONDERS,
    Objections,
    Rule,
    first_objection,
    label_responses,
)
from pancancer_assets.cohorts.genes.index import GeneIndex, read_gene_map
from pancancer_assets.cohorts.library_metrics import failed_libraries
from pancancer_assets.cohorts.matrices.expression import scale_expression
from pancancer_assets.cohorts.matrices.folders import read_folder
from pancancer_assets.cohorts.matrices.matrix import Matrix
from pancancer_assets.cohorts.matrices.rds import read_tcga_rds
from pancancer_assets.cohorts.matrices.read import read_matrix
from pancancer_assets.cohorts.matrices.units import INFER, Unit, parse_unit, resolve_unit
from pancancer_assets.cohorts.mutations.joining import UNJOINED_CALLS, VARIANT_COLUMNS, join_mutations
from pancancer_assets.cohorts.readers.bundles import unpacked
from pancancer_assets.cohorts.readers.cells import examples, is_summary
from pancancer_assets.cohorts.readers.files import extension
from pancancer_assets.cohorts.tables import MORTALITY, RESPONSE
from pancancer_assets.errors import InputError
from pancancer_assets.study.cohort import CohortFiles

PATIENT_COLUMNS = list(dict.fromkeys(c.name for line in (MORTALITY, RESPONSE) for c in line.patients.columns))
EXCLUSION_COLUMNS = [column.name for column in MORTALITY.exclusions.columns]
_SAMPLES_TO_JUDGE_UNIT = 64


@dataclass(frozen=True)
class Samples:
    """One harmonized cohort.

    Its patients have the columns of both lines, NaN where not given, and two more: `person`, the patient
    whatever the key is, and `note`, why a line would have left the sample out. `variants` and `exclusions`
    are laid out as their tables are. The last four fields are the cohort's row of the `units` table.
    """

    cohort: Cohort
    variants: pd.DataFrame
    exclusions: pd.DataFrame
    unit: str
    inferred: bool
    scale: str
    rescaled: bool


def read_samples(
    files: CohortFiles,
    index: GeneIndex,
    rule: Rule | None = None,
    *,
    responders: Sequence[str] = DEFAULT_RESPONDERS,
    mutations: bool = True,
) -> Samples:
    """With a rule from `eligibility`: one untreated tumour for each patient who meets it.

    Without one: every sample that has expression, keyed by its own id, so `patient_id` is `sample_id`.
    """
    with unpacked(files) as files:
        matrix, clinical = _read_files(files, index)
        samples = _describe(matrix, clinical, files, responders)
        calls = join_mutations(files, samples, clinical, index) if mutations and files.mutations else None
        samples["has_mutations"] = calls.sequenced if calls else False
        samples["mutation_assay"] = files.mutation_assay if calls else None
        unusable = first_objection(
            pd.Series(np.nan, samples.index, object), _unusable(matrix, samples, files)
        )
        samples["note"] = first_objection(samples["problem"], _not_a_baseline_tumour(samples))
        reasons = _choose(samples, unusable, files, rule) if rule else unusable
        kept = samples[reasons.isna()]
        if kept.empty:
            counts = "; ".join(f"{count}: {reason}" for reason, count in reasons.value_counts()[:4].items())
            raise InputError(f"{matrix.path}: no sample of cohort {files.name} is left ({counts}).")
        kept = kept.assign(patient_id=kept["patient" if rule else "sample"]).sort_values("patient_id")

        unit = _judge_unit(matrix, samples["sample"][unusable.isna()], files.unit)
        gene_map = read_gene_map(files.gene_map) if files.gene_map else {}
        scaled = scale_expression(matrix, kept.index.to_numpy(), unit, index, gene_map)

    measured = set(samples["patient"].map(id_key))
    left_out = [("sample", samples["sample"][row], reason) for row, reason in reasons.dropna().items()]
    left_out += [
        ("patient", name, "no expression") for name in clinical.patients if id_key(name) not in measured
    ]
    left_out += [("sample", name, UNJOINED_CALLS) for name in (calls.unjoined if calls else [])]
    left_out += [("gene", name, reason) for name, reason in scaled.left_out]
    genes = gene_table(scaled.genes, index.protein_coding(scaled.genes))
    return Samples(
        Cohort(_as_patients(kept), genes, scaled.values),
        calls.variants_of(kept) if calls else pd.DataFrame(columns=VARIANT_COLUMNS),
        pd.DataFrame([(files.name, *row) for row in sorted(set(left_out))], columns=EXCLUSION_COLUMNS),
        str(unit),
        files.unit.lower() == INFER,
        scaled.scale,
        scaled.rescaled,
    )


def gene_table(genes: Sequence[str], protein_coding: Sequence[bool] | np.ndarray) -> pd.DataFrame:
    positions = np.arange(1, len(genes) + 1)
    return pd.DataFrame({"gene": genes, "position": positions, "protein_coding": protein_coding})


def _judge_unit(matrix: Matrix, samples: pd.Series, stated: str) -> Unit:
    """From a few samples, chosen by id so that the order of the file does not matter."""
    rows = samples.sort_values().index[:: math.ceil(len(samples) / _SAMPLES_TO_JUDGE_UNIT)]
    genes = [not is_summary(gene) for gene in matrix.genes]
    return resolve_unit(stated, matrix.take(rows.to_numpy())[:, genes], matrix.path)


def _read_files(files: CohortFiles, index: GeneIndex) -> tuple[Matrix, Clinical]:
    quantity = None if files.unit.lower() == INFER else parse_unit(files.unit).quantity
    tables = dict.fromkeys(path for path in (files.clinical, files.sample_sheet) if path)
    sheets = [
        ClinicalSheet(path, read_clinical_sheet(path, files), files)
        for path in tables
        if extension(path) != ".rds"
    ]
    if extension(files.expression) == ".rds":
        matrix, *own_tables = read_tcga_rds(files.expression)
        if files.clinical in (None, files.expression):
            sheets[:0] = [ClinicalSheet(files.expression, cells, files) for cells in own_tables]
        return matrix, Clinical(sheets, files)
    clinical = Clinical(sheets, files)
    if files.expression.is_dir():
        return read_folder(files.expression, files.sample_sheet or files.clinical, quantity), clinical
    return read_matrix(files.expression, index, clinical.ids), clinical


def _describe(
    matrix: Matrix, clinical: Clinical, files: CohortFiles, responders: Sequence[str]
) -> pd.DataFrame:
    """A row for each row of the matrix."""
    if garbled := [sample for sample in matrix.samples if "\ufffd" in sample]:
        raise InputError(f"{matrix.path}: {examples(garbled)} is not UTF-8 text. Save it as 'CSV UTF-8'.")
    samples = clinical.describe(matrix.samples).assign(cohort=files.name)
    if (samples["problem"] == NO_CLINICAL_ROW).all():
        raise InputError(
            f"{clinical.paths[0]}: none of its ids ({examples(clinical.written_ids)}) is a sample of "
            f"{matrix.path.name} ({examples(matrix.samples)}). Name the id column with "
            "`columns: {sample: NAME}`, or give a `patient_pattern` that finds the patient in a sample id."
        )
    if files.cancer_type:
        samples["cancer_type"] = files.cancer_type
    return label_responses(samples, files, responders)


def _unusable(matrix: Matrix, samples: pd.DataFrame, files: CohortFiles) -> Objections:
    yield samples["sample"] == "", "blank sample id"
    yield samples["sample"].map(is_summary), "a summary, not a sample"
    yield pd.Series(matrix.empty_samples()), "no expression values"
    repeated = samples["sample"][samples["sample"].duplicated(keep=False)]
    totals = [np.nansum(np.sort(matrix.values[row]), dtype=float) for row in repeated.index]
    lesser = repeated.iloc[np.argsort(totals)].duplicated(keep="last")
    yield lesser.reindex(samples.index, fill_value=False), "repeats a sample id; the larger total is kept"
    if files.library_metrics:
        yield from failed_libraries(files.library_metrics, samples["sample"])


def _not_a_baseline_tumour(samples: pd.DataFrame) -> Objections:
    yield samples["normal"], "normal tissue"
    yield samples["on_treatment"], "on-treatment biopsy"


def _choose(samples: pd.DataFrame, unusable: pd.Series, files: CohortFiles, rule: Rule) -> pd.Series:
    """Why each sample is left out, or NaN."""
    reasons = unusable.where(unusable.notna(), samples["note"])
    if (eligible := reasons.isna()).any():
        reasons[eligible] = first_objection(reasons[eligible], rule(samples[eligible], files))
    ranked = samples[reasons.isna()].sort_values(["preference", "sample"])
    later = ranked["patient"].map(id_key).duplicated().reindex(samples.index, fill_value=False)
    return reasons.mask(later, "a further sample of its patient")


def _as_patients(samples: pd.DataFrame) -> pd.DataFrame:
    patients = samples.rename(columns={"sample": "sample_id", "patient": "person"}).reset_index(drop=True)
    for name in ("cancer_type", "stage"):
        patients[name] = patients[name].where(patients[name].notna(), "unknown")
    if patients["pfi_time"].isna().all():  # cBioPortal calls TCGA's progression-free interval PFS.
        patients[["pfi_time", "pfi_event"]] = patients[["pfs_time", "pfs_event"]]
    for endpoint in ENDPOINTS:
        time, event = f"{endpoint}_time", f"{endpoint}_event"
        patients.loc[~(patients[time] >= 0) | patients[event].isna(), [time, event]] = np.nan
    patients = patients[[*PATIENT_COLUMNS, "person", "note"]]
    text = patients.select_dtypes(object)
    return patients.assign(**text.where(text.notna(), None))

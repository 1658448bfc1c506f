"""Read a clinical table, with what is particular to GEO, GDC and h5ad."""

import csv
from pathlib import Path

import pandas as pd

from pancancer_assets.cohorts.clinical.columns import ClinicalSheet
from pancancer_assets.cohorts.clinical.vocabulary import COLUMN_NAMES
from pancancer_assets.cohorts.readers.cells import name_key
from pancancer_assets.cohorts.readers.files import extension, open_bytes, read_lines, reading
from pancancer_assets.cohorts.readers.sheets import MAX_SHEET_BYTES, find_column, frame_as_sheet, read_sheet
from pancancer_assets.cohorts.record import Record
from pancancer_assets.study.cohort import CohortFiles


def read_clinical_sheet(path: Path, files: CohortFiles, record: Record) -> ClinicalSheet:
    """The table as text, under its own column names."""
    if (cells := own_table(path)) is None:
        known = {key for keys in COLUMN_NAMES.values() for key in keys}
        known |= {name_key(name) for name in (*files.columns.values(), *files.where) if name}
        whole = read_sheet(path, known)
        cells = _with_follow_ups(_primary_diagnoses(whole, path), path, files.follow_up)
        record.tally(
            path, "rows", "dropped", "not the primary diagnosis", "left out", len(whole) - len(cells)
        )
    return ClinicalSheet(path, cells, files, record)


def own_table(path: Path) -> pd.DataFrame | None:
    """What an h5ad or a GEO series matrix says of its samples. None for any other file."""
    if extension(path) == ".h5ad":
        import anndata
        import h5py

        with reading(path, KeyError, ValueError), h5py.File(path) as file:
            samples: pd.DataFrame = anndata.io.read_elem(file["obs"])
        return frame_as_sheet(samples.rename_axis("").reset_index())
    with open_bytes(path) as stream:
        is_geo = b"!Series_" in stream.read(32)
    return read_series_matrix(path) if is_geo else None


def read_series_matrix(path: Path) -> pd.DataFrame:
    """A row per GEO sample. Characteristics are read by their keys, since their rows are not aligned."""
    samples: dict[int, dict[str, str]] = {}
    with reading(path):
        for field, *cells in filter(
            None, csv.reader(read_lines(path, MAX_SHEET_BYTES, whole=False), delimiter="\t")
        ):
            if field == "!series_matrix_table_begin":
                break
            for number, cell in enumerate(cells if field.startswith("!Sample_") else [], 1):
                name, _, value = cell.partition(":") if "characteristics" in field else (field[1:], "", cell)
                if name.strip():
                    samples.setdefault(number, {}).setdefault(name.strip(), value.strip())
    return pd.DataFrame.from_dict(samples, orient="index").fillna("")


def _primary_diagnoses(sheet: pd.DataFrame, path: Path) -> pd.DataFrame:
    """GDC lists a patient's earlier and later cancers too."""
    flags = find_column(
        sheet, ["diagnoses_diagnosis_is_primary_disease", "diagnosis_is_primary_disease"], path
    )
    patients = find_column(sheet, COLUMN_NAMES["patient"], path)
    if flags is None or patients is None:
        return sheet
    primary = flags.str.lower() == "true"
    return sheet[primary | ~patients.isin(patients[primary])]


def _with_follow_ups(sheet: pd.DataFrame, path: Path, beside: Path | None) -> pd.DataFrame:
    """Some GDC releases keep the last contact in `follow_up.tsv`, beside `clinical.tsv`."""
    patients = find_column(sheet, ["cases_submitter_id", "case_submitter_id"], path)
    if patients is None or not beside:
        return sheet
    visits = read_sheet(beside, {*COLUMN_NAMES["patient"], *COLUMN_NAMES["contact_time"]}, only_known=True)
    days = find_column(visits, COLUMN_NAMES["contact_time"], beside)
    visitors = find_column(visits, COLUMN_NAMES["patient"], beside)
    if days is None or visitors is None:
        return sheet
    last = pd.to_numeric(days, errors="coerce").groupby(visitors).max().dropna().astype(str)
    return sheet.assign(days_to_follow_up=patients.map(last).fillna(""))

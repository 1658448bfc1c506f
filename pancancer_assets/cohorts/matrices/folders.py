"""A folder with a file per sample, as GDC's STAR counts, HTSeq and RSEM write them."""

import io
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pancancer_assets.cohorts.clinical.vocabulary import COLUMN_NAMES
from pancancer_assets.cohorts.matrices.matrix import Matrix, require_size
from pancancer_assets.cohorts.readers.cells import examples, name_key
from pancancer_assets.cohorts.readers.files import decode, open_bytes, plain_name, reading
from pancancer_assets.cohorts.readers.sheets import read_sheet, require_column
from pancancer_assets.errors import InputError

MAX_SAMPLE_BYTES = 64 * 2**20
FILE_COLUMNS = ("file_name", "filename", "file")
_ENDING = re.compile(
    r"(\.rna_seq)?[._](augmented_star_gene_counts\.tsv|(rsem\.)?genes\.results|(htseq[._])?counts(\.t[sx][vt])?)$"
)
_VALUE_COLUMNS = {
    "counts": ("unstranded", "expected_count"),
    "tpm": ("tpm_unstranded", "tpm"),
    "fpkm": ("fpkm_unstranded", "fpkm"),
    "normalized": ("fpkm_uq_unstranded",),
}


def read_folder(folder: Path, sample_sheet: Path | None, quantity: str | None) -> Matrix:
    """`quantity` chooses among a file's columns. Without a sheet, a file's name is its sample."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    named = _named_by_sheet(files, sample_sheet) if sample_sheet else None
    if named is None:
        stems = [(_ENDING.split(plain_name(path).name), path) for path in files]
        named = [(parts[0], path) for parts, path in stems if len(parts) > 1]
    if not named:
        raise InputError(
            f"{folder}: holds no cBioPortal study, and no STAR-counts, HTSeq or RSEM files. Name the matrix "
            "itself, or give a `sample_sheet` with the columns `File Name` and `Sample ID`."
        )
    genes, symbols, _ = read_sample_file(named[0][1], quantity)
    require_size(folder, len(named), len(genes))
    values = np.empty((len(named), len(genes)), np.float32)
    for row, (_, path) in enumerate(named):
        ids, _, sample = read_sample_file(path, quantity)
        if ids.equals(genes):
            values[row] = sample
        elif ids.sort().equals(genes.sort()):
            values[row, pc.sort_indices(genes)] = sample[pc.sort_indices(ids)]
        else:
            raise InputError(
                f"{path}: lists other genes than {named[0][1].name}. Check that it is complete, and keep "
                "files from different annotations in separate cohorts."
            )
    return Matrix(folder, values, [sample for sample, _ in named], genes.to_pylist(), symbols.to_pylist())


def _named_by_sheet(files: list[Path], path: Path) -> list[tuple[str, Path]] | None:
    sheet = read_sheet(path, {*FILE_COLUMNS, *COLUMN_NAMES["sample"]})
    if not any(name_key(name) in FILE_COLUMNS for name in sheet.columns):
        return None
    names = [plain_name(Path(name)).name for name in require_column(sheet, FILE_COLUMNS, path)]
    listed = dict(zip(require_column(sheet, FILE_COLUMNS, path).map(Path), names, strict=True))
    if len(set(listed.values())) < len(listed):
        raise InputError(f"{path}: files in different folders share a name. Give each file its own name.")
    samples = dict(zip(names, require_column(sheet, COLUMN_NAMES["sample"], path), strict=True))
    # A GDC cart's sheet may list slides and mutation files too.
    wanted = [name for name in samples if _ENDING.search(name)] or list(samples)
    present = {plain_name(file).name: file for file in files}
    if missing := [name for name in wanted if name not in present]:
        raise InputError(
            f"{path}: {len(missing)} of its {len(wanted)} files are not in the folder: {examples(missing)}. "
            "Download them, or remove their rows."
        )
    return [(samples[name], present[name]) for name in wanted]


def read_sample_file(path: Path, quantity: str | None) -> tuple[pa.Array, pa.Array, np.ndarray]:
    """One sample's gene ids, their symbols where it has them, and its values."""
    with open_bytes(path) as stream:
        data = stream.read(MAX_SAMPLE_BYTES + 1)
    if len(data) > MAX_SAMPLE_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_SAMPLE_BYTES // 2**20} MB for one sample's file.")
    head = decode(data[:8192]).splitlines()
    skipped = next((at for at, line in enumerate(head) if not line.startswith("#")), None)
    if skipped is None:
        raise InputError(f"{path}: the file is empty.")
    first = head[skipped].split("\t")
    if len(first) == 2:
        names, column = ["gene_id", "value"], "value"
        skipped += not re.fullmatch(r"[\d.e+-]+", first[1].strip())
    else:
        names = [name_key(name) for name in first]
        wanted = _VALUE_COLUMNS.get(quantity or "tpm", ())
        column = next((name for name in wanted if name in names), "")
        skipped += 1
        if not column:
            raise InputError(
                f"{path}: no column for the unit {quantity or 'tpm'}. Found {examples(first, 9)}."
            )
    text = list(dict.fromkeys([names[0], "gene_name"]))
    types = dict.fromkeys(text, pa.string()) | {column: pa.float32()}
    with reading(path, pa.ArrowException):
        table = csv.read_csv(
            io.BytesIO(data),
            csv.ReadOptions(column_names=names, skip_rows=skipped),
            csv.ParseOptions(delimiter="\t"),
            csv.ConvertOptions(column_types=types, include_columns=list(types), include_missing_columns=True),
        )
    table = table.filter(pc.invert(pc.match_substring_regex(table[names[0]], "^(__|N_)")))
    return (
        table[names[0]].combine_chunks(),
        table["gene_name"].fill_null("").combine_chunks(),
        table[column].to_numpy(),
    )

"""A file per sample, as STAR, HTSeq, RSEM, salmon and kallisto write them."""

import io
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pancancer_assets.cohorts.clinical.vocabulary import COLUMN_NAMES
from pancancer_assets.cohorts.matrices.matrix import Matrix, require_size
from pancancer_assets.cohorts.matrices.measures import FILE_ENDING, chosen_measure, sample_of
from pancancer_assets.cohorts.readers.cells import examples, is_number, name_key
from pancancer_assets.cohorts.readers.files import decode, open_bytes, plain_name, reading
from pancancer_assets.cohorts.readers.sheets import read_sheet, require_column
from pancancer_assets.cohorts.record import Record
from pancancer_assets.errors import InputError

MAX_SAMPLE_BYTES = 64 * 2**20
FILE_COLUMNS = ("file_name", "filename", "file")
_STAR_COLUMNS = ["unstranded", "stranded_first", "stranded_second"]
_STRANDED_SHARE = 0.8


def read_folder(folder: Path, sample_sheet: Path | None, quantity: str | None) -> Matrix:
    """`quantity` chooses among a file's columns. Without a sheet, a file's name is its sample."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    named = _named_by_sheet(files, sample_sheet) if sample_sheet else None
    if named is None:
        # salmon writes the same sample by gene, beside its transcripts.
        by_gene = {path.parent / "quant.sf" for path in files if path.name == "quant.genes.sf"}
        known = [path for path in files if FILE_ENDING.search(plain_name(path).name) and path not in by_gene]
        named = [(sample_of(path), path) for path in known]
    if not named:
        raise InputError(
            f"{folder}: holds no cBioPortal study, and no files of STAR, HTSeq, RSEM, salmon or kallisto. "
            "Name the matrix itself, or give a `sample_sheet` with the columns `File Name` and `Sample ID`."
        )
    matrix = read_sample_files(folder, named, quantity)
    for path in sorted({*files} - {path for _, path in named}):
        matrix.record.add(folder, "files", "unused", path.relative_to(folder))
    return matrix


def read_sample_files(source: Path, named: list[tuple[str, Path]], quantity: str | None) -> Matrix:
    genes, symbols, _, _ = read_sample_file(named[0][1], quantity)
    require_size(source, len(named), len(genes))
    values, columns = np.empty((len(named), len(genes)), np.float32), Counter[str]()
    for row, (_, path) in enumerate(named):
        ids, _, sample, column = read_sample_file(path, quantity)
        columns[column] += 1
        if ids.equals(genes):
            values[row] = sample
        elif ids.sort().equals(genes.sort()):
            values[row, pc.sort_indices(genes)] = sample[pc.sort_indices(ids)]
        else:
            raise InputError(
                f"{path}: lists other genes than {named[0][1].name}. Check that it is complete, and keep "
                "files from different annotations in separate cohorts."
            )
    record = Record()
    for column, n in columns.items():
        record.add(source, "values", "chosen", column, None, n)
    samples = [sample for sample, _ in named]
    return Matrix(source, values, samples, genes.to_pylist(), symbols.to_pylist(), record=record)


def _named_by_sheet(files: list[Path], path: Path) -> list[tuple[str, Path]] | None:
    """A listed file is the one whose path ends most like it, since the folder may have been moved."""
    sheet = read_sheet(path, {*FILE_COLUMNS, *COLUMN_NAMES["sample"]})
    if not any(name_key(name) in FILE_COLUMNS for name in sheet.columns):
        return None
    listed = [_parts(Path(name.replace("\\", "/"))) for name in require_column(sheet, FILE_COLUMNS, path)]
    rows = list(dict.fromkeys(zip(require_column(sheet, COLUMN_NAMES["sample"], path), listed, strict=True)))
    # A GDC cart's sheet may list slides and mutation files too.
    rows = [row for row in rows if FILE_ENDING.search(row[1][-1])] or rows
    endings = {
        parts[start:]: file for file in files for parts in [_parts(file)] for start in range(len(parts))
    }
    found = [next(filter(None, (endings.get(p[start:]) for start in range(len(p)))), None) for _, p in rows]
    if missing := [parts[-1] for (_, parts), file in zip(rows, found, strict=True) if not file]:
        raise InputError(
            f"{path}: {len(missing)} of its {len(rows)} files are not in the folder: {examples(missing)}. "
            "Download them, or remove their rows."
        )
    if repeated := [file.name for file, n in Counter(found).items() if file and n > 1]:
        raise InputError(
            f"{path}: several rows lead to {repeated[0]!r}. Give each its own file, with its folder."
        )
    return [(sample, file) for (sample, _), file in zip(rows, found, strict=True) if file]


def _parts(path: Path) -> tuple[str, ...]:
    return *path.parent.parts, plain_name(path).name


def read_sample_file(path: Path, quantity: str | None) -> tuple[pa.Array, pa.Array, np.ndarray, str]:
    """One sample's gene ids, their symbols where it has them, its values, and the name of their column."""
    with open_bytes(path) as stream:
        data = stream.read(MAX_SAMPLE_BYTES + 1)
    if len(data) > MAX_SAMPLE_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_SAMPLE_BYTES // 2**20} MB for one sample's file.")
    head = decode(data[:8192]).splitlines()
    skipped = next((at for at, line in enumerate(head) if not line.startswith("#")), None)
    if skipped is None:
        raise InputError(f"{path}: the file is empty.")
    first = [cell.strip() for cell in head[skipped].split("\t")]
    has_header = not is_number(first[-1])
    if len(first) == 2:
        names, columns = ["gene_id", "value"], ["value"]
    elif len(first) == 4 and not has_header:
        chosen_measure(_STAR_COLUMNS, quantity, path)
        names, columns = ["gene_id", *_STAR_COLUMNS], _STAR_COLUMNS
    else:
        names = [name_key(name) for name in first]
        columns = [chosen_measure(names, quantity, path)]
    types = dict.fromkeys([names[0], "gene_name"], pa.string()) | dict.fromkeys(columns, pa.float32())
    with reading(path, pa.ArrowException):
        table = csv.read_csv(
            io.BytesIO(data),
            csv.ReadOptions(column_names=names, skip_rows=skipped + has_header),
            csv.ParseOptions(delimiter="\t"),
            csv.ConvertOptions(column_types=types, include_columns=list(types), include_missing_columns=True),
        )
    table = table.filter(pc.invert(pc.match_substring_regex(table[names[0]], "^(__|N_)")))
    # A stranded library has nearly all of its reads in one of STAR's two stranded columns.
    totals = {name: pc.sum(table[name]).as_py() or 0 for name in columns[1:]}
    column = next(
        (name for name in totals if totals[name] > _STRANDED_SHARE * sum(totals.values())), columns[0]
    )
    symbols = table["gene_name"].fill_null("").combine_chunks()
    return table[names[0]].combine_chunks(), symbols, table[column].to_numpy(), column

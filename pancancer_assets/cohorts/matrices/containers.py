"""Matrices in binary files: Parquet, h5ad and workbooks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pancancer_assets.cohorts.genes.index import ID_COLUMNS, SYMBOL_COLUMNS
from pancancer_assets.cohorts.matrices.layout import Layout, labelled, split_columns
from pancancer_assets.cohorts.matrices.matrix import Labelled, each_block, require_size
from pancancer_assets.cohorts.readers.cells import examples, name_key
from pancancer_assets.cohorts.readers.files import reading
from pancancer_assets.cohorts.readers.sheets import HEAD_ROWS, best_sheet, frame_as_sheet
from pancancer_assets.errors import InputError


def read_parquet_matrix(path: Path) -> Labelled:
    with reading(path, pa.ArrowException), pq.ParquetFile(path) as file:
        schema, height = file.schema_arrow, file.metadata.num_rows
        require_size(path, height, len(schema))
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        fields = sorted(schema, key=lambda field: field.name not in indexes)
        names = [field.name for field in fields]
        if len(set(names)) < len(names):
            raise InputError(f"{path}: two columns have the same name. Give each its own.")
        is_text = [not _is_numeric(field.type) for field in fields]
        header = ["" if name.startswith("__index_level_") else name.strip() for name in names]
        ids, kept = split_columns(header, is_text)
        if not kept or (pa.types.is_floating(fields[ids[0]].type) and not any(is_text)):
            raise InputError(f"{path}: expected a column of ids and columns of numbers: {examples(names)}.")
        labels = frame_as_sheet(file.read([names[at] for at in ids]).to_pandas(ignore_metadata=True))
        values = np.empty((len(kept), height), np.float32)

        def read(block: slice) -> None:
            with pq.ParquetFile(path, metadata=file.metadata) as own:  # Threads cannot share a reader.
                table = own.read([names[at] for at in kept[block]])
            for row, column in zip(values[block], table.columns, strict=True):
                row[:] = column.cast(pa.float32(), safe=False).to_numpy()

        each_block(read, len(kept), height // 8)
    return labelled(path, values.T, labels.to_numpy().tolist(), header, ids, kept)


def _is_numeric(kind: pa.DataType) -> bool:
    return any(
        test(kind)
        for test in (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    )


def read_h5ad_matrix(path: Path) -> Labelled:
    """`X`, with the variables as rows so that their other ids come along."""
    import anndata
    import h5py

    with reading(path, KeyError, ValueError), h5py.File(path) as file:
        read: Callable[[Any], Any] = anndata.io.read_elem
        samples, genes = read(file["obs"]), read(file["var"])
        require_size(path, len(samples), len(genes))
        stored = file["X"]
        if isinstance(stored, h5py.Dataset):
            values = stored.astype(np.float32)[:]
        else:
            values = read(stored).astype(np.float32).toarray()
    id_keys = {*SYMBOL_COLUMNS, *ID_COLUMNS, "gene_ids", "gene_symbols", "feature_name"}
    other = frame_as_sheet(genes[[name for name in genes if name_key(name) in id_keys]])
    other_ids = ["|".join(row) for row in other.to_numpy()]
    return Labelled(
        path, values.T, list(map(str, genes.index)), list(map(str, samples.index)), other_ids, "gene"
    )


def read_workbook_matrix(path: Path) -> Labelled:
    """The workbook's one large sheet."""
    rows = best_sheet(path, lambda sheet: len(sheet) * len(sheet[0][1]), margin=2)
    layout = Layout.of(rows[:HEAD_ROWS], path)
    return layout.label(*layout.parse([row for row in rows if row[0] > layout.lines_above]))

"""DataFrames to and from Parquet, checked against their table's declaration."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from pancancer_assets.lake.declare import Table

ARROW_TYPES = {
    "VARCHAR": pa.string(),
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "FLOAT[]": pa.large_list(pa.float32()),
    "BLOB": pa.large_binary(),
}
ROW_GROUP_BYTES = 32 * 2**20


def checked(table: Table, frame: pd.DataFrame) -> pa.Table:
    """The frame with its table's schema. Raises if its columns, types or keys break the declaration."""
    names = table.names
    if frame.empty:
        return pa.schema([(column.name, ARROW_TYPES[column.type]) for column in table.columns]).empty_table()
    if sorted(frame.columns) != sorted(names):
        missing, extra = set(names) - set(frame.columns), set(frame.columns) - set(names)
        raise ValueError(f"{table.name} lacks columns {sorted(missing)} and does not declare {sorted(extra)}")
    arrays = {}
    for column in table.columns:
        values, kind = frame[column.name], ARROW_TYPES[column.type]
        try:
            empty = values.isna().all()
            arrays[column.name] = pa.nulls(len(values), kind) if empty else pa.array(values).cast(kind)
        except pa.ArrowException as error:
            raise ValueError(f"{table.name}.{column.name} is not {column.type}: {error}") from error
    result = pa.table(arrays)
    keys = [key.name for key in table.keys]
    if any(result[key].null_count for key in keys):
        raise ValueError(f"{table.name} has a NULL in its keys {keys}")
    if keys and frame.duplicated(keys).any():
        raise ValueError(
            f"{table.name} repeats its keys: {frame[keys][frame.duplicated(keys)].iloc[0].to_dict()}"
        )
    return result


def write_parquet(table: Table, rows: pa.Table, path: Path) -> None:
    """Vectors and weights hardly compress, so they are stored plainly, which is several times quicker."""
    scalars = [column.name for column in table.columns if column.type not in ("FLOAT[]", "BLOB")]
    pq.write_table(
        rows,
        path,
        row_group_size=max(1, ROW_GROUP_BYTES * len(rows) // max(1, rows.nbytes)),
        use_dictionary=scalars,
        write_statistics=scalars,
        compression=dict.fromkeys(scalars, "zstd"),
        write_page_checksum=True,
    )


def read_parquet(fs: AbstractFileSystem, paths: Sequence[str], columns: Sequence[str] | None) -> pd.DataFrame:
    """The files' rows in order, read a row group at a time to keep wide tables near their own size."""
    return to_frame(pa.concat_tables([group for path in paths for group in row_groups(fs, path, columns)]))


def row_groups(fs: AbstractFileSystem, path: str, columns: Sequence[str] | None) -> Iterator[pa.Table]:
    with fs.open(path, "rb") as stream:
        file = pq.ParquetFile(stream, page_checksum_verification=True)
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns)


def to_frame(rows: pa.Table) -> pd.DataFrame:
    """Vectors stay in Arrow memory, where `to_matrix` finds them without a Python object for each row."""
    return rows.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_large_list(kind) else None
    )

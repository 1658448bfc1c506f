"""`results.duckdb`: views over the files that the manifest names."""

import glob
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import duckdb

from pancancer_assets.errors import InputError
from pancancer_assets.lake.store import Store, filesystem_of, is_remote, move_into_place

DATABASE = "results.duckdb"


def quoted(text: str) -> str:
    """Text as an SQL literal."""
    return "'" + text.replace("'", "''") + "'"


def tables_in(sql: str, names: Iterable[str]) -> list[str]:
    """Which of these tables a query reads."""
    words = set(re.findall(r'(?:\bFROM|\bJOIN|,)\s*"?(\w+)', sql, re.IGNORECASE))
    return [name for name in names if name in words]


def query_files(tables: Mapping[str, Iterable[str]]) -> duckdb.DuckDBPyConnection:
    """A connection that has each table as a view over its files."""
    connection = duckdb.connect(config={"threads": 1})  # Sums in one order, so figures repeat exactly.
    for name, files in tables.items():
        urls = list(files)
        _reach(connection, urls[0])
        connection.execute(f'CREATE VIEW "{name}" AS {_scan(urls)}')
    return connection


def point_at(connection: duckdb.DuckDBPyConnection, name: str, urls: list[str]) -> None:
    """Make or replace one such view, which is far quicker than a new connection."""
    _reach(connection, urls[0])
    connection.execute(f'CREATE OR REPLACE VIEW "{name}" AS {_scan(urls)}')


def query_partitions(tables: Mapping[str, Any]) -> duckdb.DuckDBPyConnection:
    """The same for a step's `Partitions`."""
    return query_files({name: partitions.files.values() for name, partitions in tables.items()})


def write_database(store: Store, manifest: dict[str, Any]) -> None:
    """Built under another name and renamed, so an open connection neither blocks it nor sees it change."""
    with store.draft() as draft:
        _create(store, manifest, str(draft)).close()
        move_into_place(draft, store.local / DATABASE)


def open_results(store: Store) -> duckdb.DuckDBPyConnection:
    """A read-only connection to the published results, made anew if the lake has moved or moved on."""
    manifest = store.manifest()
    if manifest is None:
        raise InputError(f"{store.url} has no results yet. Use `pancancer run` first, with the same --lake.")
    try:
        connection = _attach(store)
        if connection.sql("FROM lake.source").fetchall() == [(manifest["id"], store.url)]:
            return connection
        connection.close()
    except duckdb.Error:
        pass  # Absent or damaged: the manifest has all that it takes to build another.
    try:
        write_database(store, manifest)
    except OSError, duckdb.IOException:  # A lake may be read-only.
        return _create(store, manifest, ":memory:")
    return _attach(store)


def connect(study_folder: str | Path) -> duckdb.DuckDBPyConnection:
    """The results in `<lake>/<study name>`."""
    return open_results(store_of(study_folder))


def store_of(study_folder: str | Path) -> Store:
    location = (
        str(study_folder).rstrip("/") if is_remote(study_folder) else str(Path(study_folder).absolute())
    )
    lake, _, name = location.rpartition("/")
    return Store(lake or "/", name)


def _create(store: Store, manifest: dict[str, Any], place: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    _reach(connection, store.url)
    connection.execute(f"ATTACH {quoted(place)} AS results (TYPE duckdb); USE results; BEGIN")
    for name, entry in manifest["tables"].items():
        sql = entry.get("sql") or _scan([store.url_of(file) for file in entry["files"]])
        comments = [f'VIEW "{name}" IS {quoted(entry["description"])}'] + [
            f'COLUMN "{name}"."{column}" IS {quoted(text)}' for column, text in entry["columns"].items()
        ]
        connection.execute(f'CREATE VIEW "{name}" AS {sql}')
        connection.execute(";".join(f"COMMENT ON {comment}" for comment in comments))
    connection.execute("CREATE SCHEMA lake")
    source = f"{quoted(manifest['id'])} AS id, {quoted(store.url)} AS url"
    connection.execute(f"CREATE VIEW lake.source AS SELECT {source}")
    connection.execute("COMMIT; CHECKPOINT")
    return connection


def _attach(store: Store) -> duckdb.DuckDBPyConnection:
    # Connecting by path would hand back the database that this process opened before a re-run.
    connection = duckdb.connect()
    _reach(connection, store.url)
    connection.execute(f"ATTACH {quoted(str(store.local / DATABASE))} AS results (READ_ONLY); USE results")
    return connection


def _reach(connection: duckdb.DuckDBPyConnection, url: str) -> None:
    if is_remote(url) and not connection.filesystem_is_registered(url.partition("://")[0]):
        connection.register_filesystem(filesystem_of(url))


def _scan(urls: Iterable[str]) -> str:
    files = ", ".join(quoted(glob.escape(url)) for url in urls)
    return f"SELECT * FROM read_parquet([{files}], hive_partitioning = false)"

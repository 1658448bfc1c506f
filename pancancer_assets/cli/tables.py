"""Rows on standard output, for a person or for a spreadsheet."""

import csv
import shutil
import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pancancer_assets.api.sheets import as_text

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def print_result(result: DuckDBPyConnection, most: int) -> None:
    rows = result.fetchmany(most + 1)
    print_rows(_header(result), rows[:most])
    if len(rows) > most:
        print(f"These are the first {most} rows. --csv prints all.")


def print_rows(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        numeric = any(isinstance(row[place], int | float) for row in rows)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_shown(value)) for value in row))
    Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000).print(table)


def print_csv(result: DuckDBPyConnection) -> None:
    # The writer's own CRLF makes it quote both of those characters. Shell tools want lines to end in LF.
    writer = csv.writer(SimpleNamespace(write=lambda line: print(line.removesuffix("\r\n"))))
    writer.writerow(map(as_text, _header(result)))
    while rows := result.fetchmany(2048):
        writer.writerows([as_text(value) for value in row] for row in rows)


def _header(result: DuckDBPyConnection) -> list[str]:
    return [column[0] for column in result.description or ()]


def _shown(value: Any) -> str:
    if isinstance(value, list) and len(value) > 8:
        return f"[{', '.join(map(_shown, value[:3]))}, ... {len(value)} values]"
    if isinstance(value, bytes):
        return f"{len(value)} bytes"
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    text = "NULL" if value is None else str(value)
    return "".join(letter if letter.isprintable() else " " for letter in text[:500])

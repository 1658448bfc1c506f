"""What the Dagster UI shows about a table."""

import base64
import html
import re
from collections.abc import Sequence
from typing import Any

import dagster as dg

from pancancer_assets.engine.plan import Plan
from pancancer_assets.lake.database import query_files
from pancancer_assets.lake.declare import Table

SHOWN_ROWS = 30


def column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(c.name, c.type, c.description) for c in table.columns])


def key_figures(plan: Plan, table: Table) -> dict[str, Any]:
    """The row count, and the figure or summary, of the table's fresh partitions."""
    files = plan.files(table.name).values()
    shown: dict[str, Any] = {
        "dagster/row_count": sum(file.rows for file in files),
        "megabytes": round(sum(file.size for file in files) / 1e6, 2),
    }
    if plan.study.simulated:
        shown["data"] = "simulated"
    if any(column.name == "png" for column in table.columns):
        ((png,),) = query(plan, table, f"SELECT png FROM {table.name}")[1]
        image = f"![figure](data:image/png;base64,{base64.b64encode(png).decode()})"
        return shown | {"figure": dg.MetadataValue.md(image)}
    header, rows = query(plan, table, table.summary or _first_rows(table))
    return shown | {"key figures": dg.MetadataValue.md(_markdown(header, rows))}


def query(plan: Plan, table: Table, sql: str) -> tuple[list[str], list[Any]]:
    urls = [plan.store.url_of(file.name) for file in plan.files(table.name).values()]
    with query_files({table.name: urls}) as connection:
        result = connection.execute(sql)
        return [column[0] for column in result.description], result.fetchmany(SHOWN_ROWS)


def _first_rows(table: Table) -> str:
    scalars = [f'"{column.name}"' for column in table.columns if column.type not in ("FLOAT[]", "BLOB")]
    return f"SELECT {', '.join(scalars) or 'count(*)'} FROM {table.name} LIMIT 8"


def _markdown(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [map(as_text, header), ["---"] * len(header), *(map(as_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def as_text(value: Any) -> str:
    """A value that Markdown shows as it is, so that an id cannot become a link or an image."""
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return re.sub(r"([\\`*_\[\]|!~:])", r"\\\1", html.escape(" ".join(text.split()), quote=False))

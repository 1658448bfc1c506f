"""A study's results as a supplementary workbook."""

import io
import json
import math
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from pancancer_assets.cohorts.clinical.vocabulary import holds_ids
from pancancer_assets.errors import InputError
from pancancer_assets.lake.store import write_whole

if TYPE_CHECKING:
    from pancancer_assets.api.results import Results

SUMMARIES = (
    *("leaderboard", "mortality_types", "mortality_scores", "response_scores", "*_calibration"),
    *("*_validation", "*_validation_scores", "validation_*", "*signature*", "*_predictor*"),
    *("top_genes", "top_pathways", "survival_genes", "survival_gene_types", "pathway_evidence"),
    *("programs", "program_hazards", "subgroups", "subgroup_programs", "tissue_probes"),
    *("cluster_survival", "cluster_genes", "cluster_enrichment", "response_survival_tests"),
    *("*_further_scores", "*_further_weights"),
)
"""What a workbook has by default, in this order, but for any of these tables that lists patients."""
PER_PATIENT = (
    *("*_patients", "*_covariates", "mortality_predictions", "response_predictions"),
    *("*_validation_predictions", "*_predictor_predictions", "*_signature_predictions"),
)

MAX_ROWS, MAX_TEXT, MAX_NAME = 1_048_576, 32_767, 31
"""Excel's limits on a sheet's rows, a cell's text and a sheet's name."""
_MARK = "Written by pancancer export."
_ID_COLUMNS = {"patient_id", "sample_id"}
_FLOW = "exclusion_counts"
_FLOW_SQL = "SELECT line, cohort, kind, reason, count(*) AS n FROM exclusions GROUP BY ALL ORDER BY ALL"


@dataclass(frozen=True)
class _Sheet:
    table: str
    sql: str
    description: str
    columns: dict[str, str]

    @property
    def per_patient(self) -> bool:
        return bool(_ID_COLUMNS & self.columns.keys()) or self.table.endswith("exclusions")


def write_workbook(results: Results, path: Path, tables: Sequence[str], patients: bool) -> pd.DataFrame:
    """See `Results.export`."""
    _refuse_to_overwrite(path)
    sheets = _chosen(results, tables, patients)
    contents = pd.DataFrame(
        {
            "sheet": f"S{number} {sheet.table}"[:MAX_NAME],
            "table": sheet.table,
            "rows": _count_rows(results, sheet),
            "per_patient": sheet.per_patient,
            "description": sheet.description,
        }
        for number, sheet in enumerate(sheets, 1)
    )
    study, content = results.study, io.BytesIO()
    title = f"Supplementary tables of {study['name']}"
    caveat = " Simulated data: no real patients." * study["simulated"]
    with Workbook(content, {"constant_memory": True}) as book:
        book.set_properties({"title": title, "comments": _MARK})
        writer = _Writer(book, caveat)
        lead = f"{title}. Columns explains every column, and an empty cell has no value."
        writer.add("Contents", [lead, study.get("note")], contents.columns, contents.to_numpy(object))
        named = list(zip(contents["sheet"], sheets, strict=True))
        described = [(name, *column) for name, sheet in named for column in sheet.columns.items()]
        writer.add("Columns", ["What each column holds."], ["sheet", "column", "description"], described)
        lead = "The study's settings, its input files with their SHA-256, and the software that made it."
        writer.add("Settings", [lead], ["setting", "value", "sha256"], _settings(results, patients))
        for number, (name, sheet) in enumerate(named, 1):
            cursor = results.connection.execute(sheet.sql)
            header = [column[0] for column in cursor.description]
            writer.add(name, [f"Table S{number}. {sheet.description}"], header, cursor.fetchall())
    try:
        write_whole(path, content.getvalue())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Close it, or choose another name.") from None
    return contents


def _chosen(results: Results, patterns: Sequence[str], patients: bool) -> list[_Sheet]:
    known = {
        name: _Sheet(name, f'FROM "{name}"', entry["description"], entry["columns"])
        for name, entry in results.manifest["tables"].items()
        if not name.startswith("figure")
    }
    if "exclusions" in known:
        columns = {key: text for key, text in known["exclusions"].columns.items() if key != "id"}
        description = "How many samples, patients and genes were left out, for each reason."
        known[_FLOW] = _Sheet(_FLOW, _FLOW_SQL, description, columns | {"n": "How many were left out."})

    def matching(some: Iterable[str]) -> list[str]:
        return [name for pattern in some for name in sorted(known) if fnmatchcase(name, pattern)]

    for pattern in patterns:
        if not matching([pattern]):
            results.require(pattern, list(known), f"{results.url} has no table")
    summaries = [name for name in matching([*SUMMARIES, _FLOW]) if not known[name].per_patient]
    names = (matching(patterns) or summaries) + matching(PER_PATIENT * patients)
    if not names:
        raise InputError(f"{results.url} has none of a workbook's tables yet. Run the whole study first.")
    return [known[name] for name in dict.fromkeys(names)]


def _count_rows(results: Results, sheet: _Sheet) -> int:
    remedy = "Leave it out, or write what you need of it with `pancancer sql --csv`."
    for column, kind, *_ in results.connection.execute(f"DESCRIBE {sheet.sql}").fetchall():
        if kind in ("BLOB", "FLOAT[]"):
            raise InputError(f"{sheet.table} cannot be a sheet: its `{column}` does not fit a cell. {remedy}")
    ((rows,),) = results.connection.execute(f"SELECT count(*) FROM ({sheet.sql} LIMIT {MAX_ROWS})").fetchall()
    if rows > (most := MAX_ROWS - 2):
        raise InputError(f"{sheet.table} has more than the {most:,} rows that fit in a sheet. {remedy}")
    return rows


def _settings(results: Results, patients: bool) -> list[tuple[str, Any, str | None]]:
    hashes, used = results.manifest.get("inputs", {}), results.sql("SELECT DISTINCT packages FROM provenance")
    versions = {item for text in used["packages"] for item in json.loads(text).items()}
    settings = results.settings | ({} if patients else _without_ids(results.settings))
    rows = [*settings.items(), *((f"software.{name}", each) for name, each in sorted(versions))]
    return [(key, value, hashes.get(key)) for key, value in rows]


def _without_ids(settings: dict[str, Any]) -> dict[str, str]:
    """What stands for each `where` that lists patients or samples."""
    found = {}
    for key in settings:
        cohort, _, column = key.partition(".where.")
        named = {role: settings.get(f"{cohort}.columns.{role}") for role in ("patient", "sample")}
        if holds_ids(column.removesuffix(".not"), named):
            found[key] = "a list of ids"
    return found


def _refuse_to_overwrite(path: Path) -> None:
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"{path}: the tables are written as a workbook, so give a name that ends in .xlsx.")
    if path.is_file() and path.stat().st_size:
        about = zipfile.is_zipfile(path) and zipfile.Path(path, "docProps/core.xml")
        if not (about and about.exists() and _MARK.encode() in about.read_bytes()):
            raise InputError(
                f"{path} exists, and `export` did not write it. Move it, or choose another name."
            )


class _Writer:
    """Each cell is written by its type, and text is formatted as text: MARCH1 survives an edit too."""

    def __init__(self, book: Workbook, caveat: str) -> None:
        self.book, self.caveat = book, caveat
        self.text, self.title = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
        self.header = book.add_format({"bold": True, "bottom": 1})

    def add(self, name: str, above: Sequence[str | None], header: Sequence[str], rows: Sequence[Any]) -> None:
        """Lines of text, then the header, then the rows."""
        sheet, lines = self.book.add_worksheet(name), [f"{above[0]}{self.caveat}", *filter(None, above[1:])]
        for at, line in enumerate(lines):
            sheet.write_string(at, 0, line, None if at else self.title)
        for column, label in enumerate(header):
            texts = [len(row[column]) for row in rows[:500] if isinstance(row[column], str)]
            sheet.set_column(column, column, min(max(len(label) + 2, 10, *texts) + 2, 90))
            sheet.write_string(len(lines), column, label, self.header)
        for at, row in enumerate(rows, len(lines) + 1):
            for column, value in enumerate(row):
                self._cell(sheet, at, column, value)
        sheet.freeze_panes(len(lines) + 1, 0)
        sheet.autofilter(len(lines), 0, len(lines) + len(rows), len(header) - 1)

    def _cell(self, sheet: Worksheet, row: int, column: int, value: Any) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, int | float) and math.isfinite(value):
            sheet.write_number(row, column, value)
        elif value is not None and value == value:  # NaN is no value either.
            text, cut = str(value), " ... (cut short)"
            fitted = text if len(text) <= MAX_TEXT else text[: MAX_TEXT - len(cut)] + cut
            sheet.write_string(row, column, fitted, self.text)

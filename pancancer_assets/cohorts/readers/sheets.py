"""Read a table as people save it: any delimiter or a workbook, with titles, blank rows and padding."""

import csv
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from pancancer_assets.cohorts.readers.cells import examples, is_summary, name_key
from pancancer_assets.cohorts.readers.files import extension, read_lines, reading
from pancancer_assets.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
MAX_SHEET_BYTES = 256 * 2**20
MAX_WORKBOOK_BYTES = 1024 * 2**20
HEAD_ROWS = 60
_STAND_IN = re.compile(r"Unnamed: \d+|(\.\.\.|X|V|Column ?)\d+|X|NA")
"""What pandas, R or a spreadsheet calls a column that had no name."""

Row = tuple[int, list[str]]
"""A line number, and that line's cells."""


def find_delimiter(lines: Sequence[str]) -> str:
    """A tab if most lines have one, else the mark that splits most lines into equally many cells."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or list(lines)
    if 2 * sum("\t" in line for line in lines) >= len(lines):
        return "\t"

    def alike(delimiter: str) -> int:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    best = max("\t;,", key=alike)
    return best if 2 * alike(best) >= len(lines) else max(best + "| ", key=alike)


def split_rows(lines: Iterable[str], delimiter: str, path: Path, first_line: int = 1) -> Iterator[Row]:
    """The rows that are not blank, with their padding removed."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    previous = 0
    for row in reader:
        if reader.line_num > previous + 1 and any(cell.count(delimiter) >= len(row) - 1 > 0 for cell in row):
            raise InputError(f"{path}, line {previous + first_line}: a quote is never closed. Remove it.")
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield previous + first_line, cells
        previous = reader.line_num


def best_sheet(path: Path, merit: Callable[[list[Row]], int], margin: float) -> list[Row]:
    """The sheet of a workbook whose merit is more than `margin` times that of any other."""
    sheets = sorted(_workbook_sheets(path), key=merit, reverse=True)
    if not sheets:
        raise InputError(f"{path}: the workbook is empty.")
    if len(sheets) > 1 and merit(sheets[0]) <= margin * merit(sheets[1]):
        raise InputError(f"{path}: several sheets could be the table. Save the right one on its own.")
    return sheets[0]


def _workbook_sheets(path: Path) -> Iterator[list[Row]]:
    """The rows of each sheet that has any, as text."""
    from python_calamine import CalamineError, CalamineWorkbook

    with reading(path, CalamineError):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise InputError(f"{path}: unpacks to more than the limit of 1 GB. Save it as text.")
        workbook = CalamineWorkbook.from_path(path)
        for name in workbook.sheet_names:
            values = workbook.get_sheet_by_name(name, load_merged_cells=False).iter_rows()
            rows = [(line, [_as_text(value) for value in row]) for line, row in enumerate(values, 1)]
            if rows := [row for row in rows if any(row[1])]:
                yield rows


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def frame_as_sheet(frame: pd.DataFrame) -> pd.DataFrame:
    """A typed table as text, like any other sheet."""
    sheet = frame.astype(object).where(frame.notna(), "").map(_as_text).rename(columns=str)
    return sheet.set_axis(range(2, len(sheet) + 2))


def read_sheet(
    path: Path, known: Collection[str], *, only_known: bool = False, max_bytes: int = MAX_SHEET_BYTES
) -> pd.DataFrame:
    """A table of text, indexed by line number. Its header is the row with most `known` name keys."""
    with reading(path, ValueError):
        return _read_sheet(path, known, only_known, max_bytes)


def _read_sheet(path: Path, known: Collection[str], only_known: bool, max_bytes: int) -> pd.DataFrame:
    if extension(path) in PARQUET:
        frame = pd.read_parquet(path)
        return frame_as_sheet(frame.reset_index(drop=isinstance(frame.index, pd.RangeIndex)))
    if extension(path) in WORKBOOKS:
        rows = iter(best_sheet(path, lambda sheet: _find_header(sheet[:HEAD_ROWS], known)[0], margin=1))
    else:
        lines = read_lines(path, max_bytes)
        head = list(itertools.islice(lines, HEAD_ROWS))
        rows = split_rows(itertools.chain(head, lines), find_delimiter(head), path)
    return _tabulate(rows, path, known, only_known, max_bytes // 8)


def _find_header(rows: Sequence[Row], known: Collection[str]) -> tuple[int, int]:
    """How many known names the header has, and its position."""
    hits = [sum(name_key(cell) in known for cell in cells) for _, cells in rows]
    plain = [at for at, (_, cells) in enumerate(rows) if not cells[0].startswith("#")]
    filled = [sum(map(bool, cells)) for _, cells in rows]
    wide = [at for at in plain if 2 * filled[at] > max(filled)]
    for candidates in (wide, range(len(rows))):
        best = max(candidates, key=hits.__getitem__, default=None)
        # A value such as "response" can be a known name by chance, but not two in a row of data.
        if best is not None and (hits[best] > 1 or (hits[best] and best in wide[:1])):
            return hits[best], best
    return 0, (wide or [0])[0]


def _tabulate(
    rows: Iterator[Row], path: Path, known: Collection[str], only_known: bool, max_cells: int
) -> pd.DataFrame:
    head = list(itertools.islice(rows, HEAD_ROWS))
    start = _find_header(head, known)[1]
    if len(head) <= start + 1:
        raise InputError(f"{path}: expected a header with rows below it.")
    body = head[start + 1 :]
    header = aligned_header(head[start], [cells for _, cells in body], path)
    kept = [at for at, name in enumerate(header) if not only_known or name_key(name) in known]
    table = {}
    for line, cells in itertools.chain(body, rows):
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under a header of {len(header)}. "
                "Put quotes around any value that holds the delimiter."
            )
        if cells != header and not is_note(cells) and not is_summary(cells[0]):
            cells += [""] * (len(header) - len(cells))
            table[line] = [cells[at] for at in kept]
        if len(table) * len(kept) > max_cells:
            raise InputError(f"{path}: past the limit of {max_cells:,} cells. Remove the unused columns.")
    return pd.DataFrame(list(table.values()), list(table), [header[at] for at in kept], dtype=object)


def aligned_header(row: Row, body: Sequence[list[str]], path: Path) -> list[str]:
    """R writes no name above its row names, and a spreadsheet then pads that header at the wrong end."""
    line, header = row
    if all(len(cells) == len(header) + 1 for cells in body) and any(cells[-1] for cells in body):
        return ["", *header]
    if len(header) > 3 and _STAND_IN.fullmatch(header[-1]) and _alike(header[:3]) and not _alike(header[-2:]):
        header = [*header[:-1], ""]
    first, *_, last = [at for at, name in enumerate(header) if name] * 2
    filled = [cells for cells in body if any(cells[last + 1 : last + 2])]
    if 2 * len(filled) <= len(body) or last + 1 == len(header) or any(any(c[:first]) for c in filled):
        return header
    # The first name stands above the row names, so it is surely misplaced if it is like the next two.
    if last > first + 1 and _alike(header[first : first + 3]):
        return ["", *header[:-1]]
    raise InputError(
        f"{path}, line {line}: the header is a cell short, so the column after {header[last]!r} has no name. "
        "Name or delete that column. If R wrote the file, insert a cell at the start of the header."
    )


def _alike(names: Sequence[str]) -> bool:
    return len({re.sub(r"\d+", "0", name) for name in names}) == 1


def is_note(cells: Sequence[str]) -> bool:
    """A comment, or the line that ends a GEO table."""
    return cells[0].startswith(("#", "!")) and not any(cells[1:])


def find_column(sheet: pd.DataFrame, keys: Iterable[str], path: Path) -> pd.Series | None:
    """The column named by the first of these name keys that the sheet has."""
    names = [name_key(name) for name in sheet.columns]
    for key in keys:
        matches = [sheet.iloc[:, at] for at, name in enumerate(names) if name == key]
        if any(not match.equals(matches[0]) for match in matches):
            raise InputError(f"{path}: two different columns are named {matches[0].name!r}. Rename one.")
        if matches:
            return matches[0]
    return None


def require_column(sheet: pd.DataFrame, keys: Sequence[str], path: Path) -> pd.Series:
    column = find_column(sheet, keys, path)
    if column is None:
        raise InputError(f"{path}: expected a column named {keys[0]!r}. Found {examples(sheet.columns, 8)}.")
    return column

"""What a cell of a table means: a gap, a number, or a column's name."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from pancancer_assets.errors import InputError

_GAP = re.compile(
    r"'?[-\u2013\u2014]*|[.?]|[#<]?n[./]?a[.>]?|n\.?d\.?|nan|null|unknown|missing|discrepancy"
    r"|not (available|applicable|reported|evaluated)",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"(grand |row)?(totals?|sums?|means?):?|median|average|avg|stdev|__\w+"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)",
    re.IGNORECASE,
)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}({re.escape(mark)}\d{{3}})+") for mark in ",."}


def fold(text: str) -> str:
    """Text for comparing: one letter case, and one way to write accents and wide letters."""
    return unicodedata.normalize("NFKC", text).casefold()


def name_key(name: object) -> str:
    """A name with its case and punctuation evened out: `OS.time` and `os time` are both `os_time`."""
    return re.sub(r"[\W_]+", "_", fold(str(name))).strip("_")


def same_value(cell: str, wanted: str) -> bool:
    """Whether a cell is the value that a study file names. YAML reads `yes` and `on` as True."""
    if wanted in ("True", "False"):
        return fold(cell) in (("true", "yes", "on") if wanted == "True" else ("false", "no", "off"))
    return re.sub(r"\.0+$", "", fold(cell)) == re.sub(r"\.0+$", "", fold(wanted.strip()))


def place_of(path: Path, cells: pd.Series) -> str:
    """Where the first of these cells is, in a sheet that is indexed by line."""
    return f"{path}, line {cells.index[0]}, column {cells.name!r}"


def is_gap(cell: str) -> bool:
    return bool(_GAP.fullmatch(cell.strip("[]")))


def is_summary(label: str) -> bool:
    """Whether a label names a spreadsheet's totals, or the reads that HTSeq and STAR gave to no gene."""
    return bool(_SUMMARY.fullmatch(label))


def without_gaps(cells: pd.Series) -> pd.Series:
    """The cells, with NaN for every spelling of a gap."""
    return cells.mask(cells.isin([cell for cell in cells.dropna().unique() if is_gap(cell)]))


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+\u2212]?(inf|[.,]?\d[\d.,\s']*(e[-+]?\d+)?)", cell, re.IGNORECASE))


def examples(values: Iterable[object], limit: int = 3) -> str:
    """A few values, quoted for a message."""
    distinct = list(dict.fromkeys(str(value)[:60] for value in values))
    return ", ".join(map(repr, distinct[:limit])) + (
        f" and {len(distinct) - limit} more" if len(distinct) > limit else ""
    )


def decimal_mark(cells: Iterable[str], place: str, ceiling: float = 0) -> str:
    """Whether these numbers are written with a decimal point or a decimal comma.

    If all are like `1.234`, they are decimals only where, as thousands, one would pass `ceiling`.
    """
    numbers = [cell for cell in cells if is_number(cell)]
    marked = {mark: [cell for cell in numbers if mark in cell] for mark in ",."}
    for cell in marked[","]:
        if "." in cell:
            return max(",.", key=cell.rfind)
    decimal = [mark for mark in ",." if not all(map(_GROUPED[mark].fullmatch, marked[mark]))]
    if decimal:
        return decimal[-1]
    for mark, other in (",.", ".,"):
        if any(cell.count(mark) > 1 for cell in marked[mark]):
            return other
    # Grouping writes every number below 1,000 bare, and none above. Three fixed decimals leave none bare.
    bare = [int(cell) for cell in numbers if cell.isdecimal() and int(cell)]
    thousands = [abs(int(cell.replace(".", ""))) for cell in marked["."]]
    could_group = max(bare) < 1000 if bare else max(thousands, default=0) < ceiling
    if doubtful := marked[","] or (could_group and marked["."]):
        raise InputError(
            f"{place}: {doubtful[0]!r} could have a decimal mark or a thousands separator. "
            "Save the numbers without thousands separators, and with a decimal point."
        )
    return "."


def column_numbers(cells: pd.Series, path: Path, ceiling: float = 0) -> pd.Series:
    """The finite numbers in a column of a sheet that is indexed by line. See `decimal_mark` for `ceiling`."""
    column = f"column {cells.name!r}"
    mark = decimal_mark(cells.dropna()[:5000], f"{path}, {column}", ceiling)
    numbers = to_numbers(cells, mark, lambda at: f"{path}, line {cells.index[at]}, {column}")
    return numbers.where(np.isfinite(numbers))


def to_numbers(cells: pd.Series, mark: str, place: Callable[[int], str]) -> pd.Series:
    """Numbers, with NaN for gaps. `place` names the cell at a position, should it be neither."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    odd = cells.notna() & (numbers.isna() | (mark == ","))
    parsed = {cell: _to_number(cell, mark) for cell in cells[odd].unique()}
    if wrong := [cell for cell, number in parsed.items() if number is None]:
        position = int(np.argmax(cells.to_numpy() == wrong[0]))
        raise InputError(
            f"{place(position)}: {wrong[0][:60]!r} is not a number. Correct it or leave it blank."
        )
    return numbers.mask(odd, cells[odd].map(parsed).astype(float))


def _to_number(cell: str, mark: str) -> float | None:
    if is_gap(cell) or cell.casefold() == "none":
        return np.nan
    whole, _, fraction = fold(cell).replace("\u2212", "-").partition(mark)
    separator = "," if mark == "." else "."
    grouped = re.sub(r"[\s']", separator, whole)
    if _GROUPED[separator].fullmatch(grouped):
        whole = grouped.replace(separator, "")
    try:
        return float(f"{whole}.{fraction}" if fraction else whole)
    except ValueError:
        return None

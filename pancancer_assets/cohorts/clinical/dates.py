"""Calendar dates in a clinical table."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pancancer_assets.cohorts.readers.cells import fold, name_key, place_of
from pancancer_assets.errors import InputError

_YEAR_LAST = r"^(\d\d?)-(\d\d?)-(?:\d\d){1,2}$"
_FORMATS = ("%Y-%m-%d", "%Y%m%d", "%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y", "%b-%d-%Y", "%B-%d-%Y", "%d%b%Y")
_SPREADSHEET_EPOCH = "1899-12-30"


def is_dated(cells: pd.Series) -> bool:
    written = cells.dropna()[:1].map(_plain)
    return "date" in name_key(cells.name).split("_") or any(re.fullmatch(r"\w+-\w+-\d+", c) for c in written)


def read_dates(cells: pd.Series, path: Path, beside: Sequence[pd.Series]) -> pd.Series:
    """Whether the day or the month comes first is settled by all of the table's dates, or refused."""
    text = cells.dropna().map(_plain).astype(str)
    formats = list(_FORMATS)
    if text.str.match(_YEAR_LAST).any():
        pairs = pd.concat(beside).dropna().map(_plain).astype(str).str.extract(_YEAR_LAST).astype(float)
        day_first, month_first = (pairs > 12).any()
        # A spreadsheet of the other order turns the dates that it can into its own, and leaves the rest.
        days = text.str.extract(r"^\d{4}-\d+-(\d+)$")[0].dropna().astype(int)
        if day_first == month_first or (len(days) > 3 and days.max() <= 12):
            raise InputError(
                f"{place_of(path, cells.dropna())}: the order of day and month is ambiguous in "
                f"{cells.dropna().iloc[0]!r}. Write the dates as YYYY-MM-DD."
            )
        formats = [f"{'%d-%m' if day_first else '%m-%d'}-{year}" for year in ("%Y", "%y")] + formats
    serial = text.str.fullmatch(r"\d{5}")
    dates = pd.to_datetime(pd.to_numeric(text.where(serial)), unit="D", origin=_SPREADSHEET_EPOCH)
    for form in formats:
        dates = dates.fillna(pd.to_datetime(text.where(text.str.len() > 5), format=form, errors="coerce"))
    if len(wrong := cells[dates.index[~dates.dt.year.between(1901, 2090)]]):
        raise InputError(
            f"{place_of(path, wrong)}: {wrong.iloc[0][:60]!r} is not a whole date of follow-up. "
            "Write it as YYYY-MM-DD, or leave it blank."
        )
    return dates.reindex(cells.index)


def _plain(cell: str) -> str:
    """Without the time of day, and with dashes between the parts."""
    return re.sub(r"[-/., ]+", "-", re.sub(r"[ t]\d\d?:\d\d.*|\.0$", "", fold(cell)))

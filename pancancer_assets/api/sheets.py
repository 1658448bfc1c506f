"""Write tables for a spreadsheet."""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `pancancer sql` starts quicker without pandas.
    import pandas as pd

_FORMULA = re.compile(r"\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    cells = table.copy(deep=False)
    for position, kind in enumerate(table.dtypes):
        if kind.kind not in "biuf":
            cells.isetitem(position, table.iloc[:, position].astype(object).map(as_text))
    # With this line ending, a cell that holds either half of it is quoted.
    return cells.rename(columns=as_text).to_csv(index=False, lineterminator="\r\n")


def as_text(cell: Any) -> Any:
    return (
        f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    )

"""The record of how a cohort's files were read. Every reader writes its choices and losses here."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from pancancer_assets.cohorts.readers.cells import examples, place_of, same_value
from pancancer_assets.errors import InputError

Action = Literal["chosen", "label", "merged", "dropped", "not understood", "unused"]


class Entry(NamedTuple):
    """A row of a line's `reading` table."""

    file: str
    role: str
    action: Action
    written: str
    became: str | None
    n: int


class Record(list[Entry]):
    def add(
        self, path: Path, role: str, action: Action, written: object, became: str | None = None, n: int = 1
    ) -> None:
        entry = Entry(path.name, role, action, str(written), became, int(n))
        if action != "chosen" or entry not in self:
            self.append(entry)

    def tally(self, path: Path, role: str, action: Action, written: str, became: str, n: int) -> None:
        """Add an entry, unless it happened to nothing."""
        if n:
            self.add(path, role, action, written, became, n)

    def rows(self) -> list[tuple[Any, ...]]:
        """The entries, numbered in an order that does not depend on that of the files' rows or columns."""
        entries = sorted(self, key=lambda entry: (entry.role, *map(str, entry)))
        return [(number, *entry) for number, entry in enumerate(entries, 1)]

    def translate(
        self,
        path: Path,
        role: str,
        cells: pd.Series,
        meaning: Callable[[str], Any],
        stated: Mapping[str, Any] | None = None,
        choices: str | None = None,
    ) -> pd.Series:
        """What each label of a column means. The study file's `stated` spelling replaces a label first.

        With `choices`, the meanings to offer the user, a label that is not understood is refused.
        """
        meanings, unknown = {}, []
        for cell, n in sorted(cells.value_counts().items()):
            said = next((to for label, to in (stated or {}).items() if same_value(cell, label)), cell)
            became = meanings[cell] = meaning(said) if said else None
            if became is None and said:
                unknown.append(cell)
                self.add(path, role, "not understood", cell, None, n)
            else:
                self.add(path, role, "label", cell, str(became).removesuffix(".0") if said else "missing", n)
        if unknown and choices:
            raise InputError(
                f"{place_of(path, cells[cells.isin(unknown)])}: {examples(unknown)} is not understood. "
                f"Say what it means, as in `values: {{{role}: {{{unknown[0][:60]!r}: MEANING}}}}`: {choices}."
            )
        return cells.map(meanings).astype(object)

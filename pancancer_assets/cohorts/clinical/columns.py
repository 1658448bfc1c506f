"""Turn a clinical table of text into the standard columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.clinical import vocabulary
from pancancer_assets.cohorts.clinical.vocabulary import COLUMN_NAMES, DAYS_IN, same_value
from pancancer_assets.cohorts.readers.cells import (
    column_numbers,
    examples,
    fold,
    is_gap,
    name_key,
    without_gaps,
)
from pancancer_assets.cohorts.readers.sheets import find_column
from pancancer_assets.errors import InputError
from pancancer_assets.study.cohort import CohortFiles, Except

ENDPOINTS = ("os", "pfi", "pfs")
TEXT_COLUMNS = ["patient", "sample", "cancer_type", "sex", "stage", "response", "therapy", "problem"]
NUMBER_COLUMNS = [
    *("age", "tmb", "has_mutations", "normal", "on_treatment"),
    *(f"{endpoint}_{part}" for endpoint in ENDPOINTS for part in ("time", "event")),
]
_MAX_AGE = 130
_MAX_YEARS_OF_FOLLOW_UP = 100


@dataclass(frozen=True)
class ClinicalSheet:
    """A table of text indexed by line, and the cohort's settings for reading it."""

    path: Path
    cells: pd.DataFrame
    files: CohortFiles

    def named(self, name: str) -> pd.Series | None:
        if list(self.cells.columns).count(name) == 1:
            return self.cells[name]
        return find_column(self.cells, [name_key(name)], self.path)

    def standardized(self) -> pd.DataFrame:
        """The standard columns, a row for a row. `problem` is why a row may not be used."""
        problem = self._filter()
        used = ClinicalSheet(self.path, self.cells[problem.isna()], self.files)
        table = pd.DataFrame({**self._ids(), "problem": problem}).join(used._values())
        table = table.dropna(how="all", subset=["patient", "sample"])
        table = table.reindex(columns=[*TEXT_COLUMNS, *NUMBER_COLUMNS])
        return table.astype(dict.fromkeys(TEXT_COLUMNS, object) | dict.fromkeys(NUMBER_COLUMNS, float))

    def _candidates(self, standard: Any) -> list[pd.Series]:
        """The columns that could be this standard one and are not empty, the most trusted first."""
        if standard in self.files.columns:
            name = self.files.columns[standard]
            found = [self.named(name)] if name else []
        else:
            taken = {name_key(name) for name in self.files.columns.values() if name}
            found = [
                find_column(self.cells, [key], self.path) for key in self._keys(standard) if key not in taken
            ]
        columns = [without_gaps(column) for column in found if column is not None]
        return [column for column in columns if column.notna().any()]

    def _keys(self, standard: str) -> list[str]:
        """The sheet's name keys for a standard column, with the short names that its values decide."""
        keys = COLUMN_NAMES[standard]
        endpoint, _, part = standard.partition("_")
        # A bare `OS` is the flag beside `OS.time`, as in TCGA-CDR, or the time beside `OS_status`.
        if endpoint in ENDPOINTS and (values := self._distinct(endpoint)):
            is_flag = all(len(value) == 1 or vocabulary.event_of(value) is not None for value in values)
            if is_flag == (part == "event"):
                keys = (endpoint, *keys) if is_flag else (*keys, endpoint)
        # A bare `Status` could be any endpoint's, and 1 could mean either, unless it says alive or dead.
        if standard == "os_event" and all(map(vocabulary.is_vital_status, self._distinct("status"))):
            keys = (*keys, "status")
        if standard in ("cancer_type", "sample_type") and (values := self._distinct("type")):
            of_samples = all(map(vocabulary.is_sample_type, values))
            keys = (*keys, "type") if of_samples == (standard == "sample_type") else keys
        present = set(map(name_key, self.cells.columns))
        return [key for key in keys if key in present]

    def _distinct(self, key: str) -> list[str]:
        cells = find_column(self.cells, [key], self.path)
        return [] if cells is None else list(without_gaps(cells).dropna().unique())

    def _column(self, standard: str) -> pd.Series:
        column = next(iter(self._candidates(standard)), self._blank())
        garbled = column[column.map(lambda cell: "\ufffd" in str(cell)).astype(bool)]
        if len(garbled):
            raise InputError(f"{self._place(garbled)}: not UTF-8 text. Save the table as 'CSV UTF-8'.")
        return column

    def _blank(self) -> pd.Series:
        return pd.Series(np.nan, self.cells.index, object)

    def _place(self, cells: pd.Series) -> str:
        return f"{self.path}, line {cells.index[0]}, column {cells.name!r}"

    def _filter(self) -> pd.Series:
        problem = self._blank()
        for name, condition in self.files.where.items():
            if (cells := self.named(name)) is None:
                continue
            values = condition.values if isinstance(condition, Except) else condition
            listed = cells.isin([cell for cell in cells.unique() if any(same_value(cell, v) for v in values)])
            if not listed.any():
                raise InputError(
                    f"{self.path}: `where` looks for {examples(values)} in column {name!r}, which has only "
                    f"{examples(cells, 8)}."
                )
            dropped = listed if isinstance(condition, Except) else ~listed
            problem = problem.mask(
                dropped & problem.isna(), f"`where`: {name} is " + cells.replace("", "blank")
            )
        return problem

    def _ids(self) -> dict[str, pd.Series]:
        ids = {"patient": self._column("patient"), "sample": self._column("sample")}
        if any(column.notna().any() for column in ids.values()):
            return ids
        if name_key(self.cells.columns[0]) in ("", "id", "index", "barcode"):
            return ids | {"sample": without_gaps(self.cells.iloc[:, 0])}
        raise InputError(
            f"{self.path}: no column of patient or sample ids among {examples(self.cells.columns, 12)}. "
            "Name it with `columns: {patient: NAME}`."
        )

    def _values(self) -> pd.DataFrame:
        stages = [_translated(column, vocabulary.stage_of) for column in self._candidates("stage")]
        table = pd.DataFrame(
            {
                "cancer_type": self._cancer_types(),
                "age": self._ages(),
                "sex": _translated(self._column("sex"), vocabulary.sex_of),
                "stage": pd.concat(stages).groupby(level=0).first() if stages else None,
                "response": self._column("response"),
                "therapy": self._column("therapy"),
                "tmb": column_numbers(self._column("tmb"), self.path),
                "has_mutations": _translated(self._column("has_mutations"), vocabulary.event_of),
                "normal": _translated(self._column("sample_type"), vocabulary.is_normal),
                "on_treatment": self._on_treatment(),
            },
            self.cells.index,
        )
        for endpoint in ENDPOINTS:
            table[f"{endpoint}_time"] = self._days(self._column(f"{endpoint}_time"))
            table[f"{endpoint}_event"] = self._events(f"{endpoint}_event")
        if table["os_time"].isna().all():
            table["os_time"], table["os_event"] = self._survival_from_dates(table["os_event"])
        return table

    def _cancer_types(self) -> pd.Series:
        """One spelling for each type, whatever its letter case, and GDC's `TCGA-BRCA` as `BRCA`."""
        types = _translated(self._column("cancer_type"), lambda cell: cell.removeprefix("TCGA-"))
        spellings = sorted(types.value_counts().items(), key=lambda pair: (pair[1], pair[0]))
        usual = {fold(name): name for name, _ in spellings}
        return _translated(types, lambda name: usual[fold(name)])

    def _ages(self) -> pd.Series:
        """Ages that are capped for privacy, such as `>89`, count as the cap. Bands count as their middle."""
        cells = _translated(self._column("age"), _plain_age)
        ages = column_numbers(cells, self.path, _MAX_AGE * DAYS_IN["years"])
        ages = ages / DAYS_IN["years"] if (ages > _MAX_AGE).sum() > ages.count() / 2 else ages
        return ages.where(ages.between(0, _MAX_AGE))

    def _on_treatment(self) -> pd.Series:
        cells = self._column("timepoint")
        if name_key(cells.name) in map(name_key, self.files.where):
            return cells.notna().map({True: 0.0})  # The user has chosen which timepoints to keep.
        flags = _translated(cells, vocabulary.is_on_treatment)
        if len(unclear := cells[cells.notna() & flags.isna()]):
            raise InputError(
                f"{self._place(unclear)}: is {examples(unclear)} before treatment or after its start? "
                f"List the values to keep with `where: {{{cells.name}: [...]}}`."
            )
        return flags

    def _days(self, cells: pd.Series) -> pd.Series:
        stated = self._column("time_unit")
        units = _translated(stated, vocabulary.time_unit_of)
        named = vocabulary.time_unit_of(str(cells.name))
        is_cdr = {"bcr_patient_barcode", "_PATIENT"} & {*self.cells.columns} and str(cells.name).endswith(
            ".time"
        )
        unit = named or self.files.time_unit or ("days" if is_cdr else None)
        factors = pd.Series(DAYS_IN[named], cells.index) if named else units.map(DAYS_IN).astype(float)
        factors = factors.fillna(DAYS_IN.get(unit or "", np.nan))
        longest = _MAX_YEARS_OF_FOLLOW_UP * DAYS_IN["years"]
        times = column_numbers(cells, self.path, longest / factors.max())
        if times.isna().all():
            return times
        if len(unknown := stated[stated.notna() & units.isna()]):
            raise InputError(
                f"{self._place(unknown)}: {examples(unknown)} is not one of {', '.join(DAYS_IN)}."
            )
        days = times * factors
        if len(unstated := cells[times.notna() & days.isna()]):
            raise InputError(
                f"{self._place(unstated)}: the unit of time is not stated. Add `time_unit: days` "
                "(or weeks, months, years) to the cohort."
            )
        if days.max() > longest:
            raise InputError(
                f"{self._place(cells[days == days.max()])}: this is {days.max() / DAYS_IN['years']:.0f} "
                "years of follow-up. Correct the value or the `time_unit`."
            )
        return days

    def _events(self, standard: Any) -> pd.Series:
        cells, chosen = self._column(standard), self.files.event_value
        value = chosen.get(standard) if isinstance(chosen, dict) else chosen
        present = cells.dropna()
        events = _translated(cells, vocabulary.event_of).astype(float)
        if value is not None:
            matches = _translated(cells, lambda cell: same_value(cell, value)).astype(float)
            if matches.any():
                return matches
            if len(present) and (isinstance(chosen, dict) or value.isdigit()):
                raise InputError(
                    f"{self._place(present)}: `event_value` {value!r} is not among {examples(present)}."
                )
        remedy = f"State the value that means an event with `event_value: {{{standard}: VALUE}}`."
        if len(unknown := present[events[present.index].isna()]):
            raise InputError(f"{self._place(unknown)}: is {examples(unknown)} an event? {remedy}")
        if re.search("cens|cnsr|alive", str(cells.name).lower()) and present.str.len().max() <= 5:
            raise InputError(f"{self._place(present)}: by its name, 1 may mean no event here. {remedy}")
        return events

    def _survival_from_dates(self, dead: pd.Series) -> tuple[pd.Series, pd.Series]:
        """A date of death outweighs both a last contact and a vital status that was never updated."""
        death = self._days(self._column("death_time"))
        contacts = [self._days(cells) for cells in self._candidates("contact_time")]
        contact = pd.concat([self._blank().astype(float), *contacts], axis=1).max(axis=1)
        if dead.isna().all() and death.notna().any():
            dead = contact.notna().map({True: 0.0})
        dead = dead.mask(death.notna(), 1.0)
        return death.where(dead == 1, contact), dead


def _translated(cells: pd.Series, meaning: Callable[[str], Any]) -> pd.Series:
    return cells.map({cell: meaning(cell) for cell in cells.dropna().unique()}).astype(object)


def _plain_age(cell: str) -> str | None:
    if band := re.fullmatch(r"(\d+)\s*[-\u2013]\s*(\d+)", cell):
        return str((int(band[1]) + int(band[2]) + 1) // 2)
    age = re.sub(r"^[<>\u2264\u2265=\s]+|\s*(\+|or older|y(ea)?r?s?)$", "", cell, flags=re.IGNORECASE)
    return None if is_gap(age) else age

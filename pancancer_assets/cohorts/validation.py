"""Validation cohorts: read as the study's own are, less anyone whom the study already has."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.duplicates import Twin, find_twins, name_of
from pancancer_assets.cohorts.harmonize import Samples
from pancancer_assets.cohorts.pooling import Line

_COMPARED_GENES = 3000
_RECORD = ["patient_id", "cancer_type", "os_time", "os_event"]


class Validation(NamedTuple):
    """Each cohort's samples by its name, and the rows of `LineTables.of_validation` for them all."""

    samples: dict[str, Samples]
    tables: tuple[pd.DataFrame, ...]


def apart_from(study: Cohort, variants: pd.DataFrame | None, cohorts: Sequence[Line]) -> Validation:
    """A patient who looks like one of the study, or of an earlier validation cohort, is left out."""
    found = [variants, *(line.variants for line in cohorts)]
    calls = pd.concat([each for each in found if each is not None and len(each)] or found[-1:])
    known, samples, tables = [study], {}, []
    for line in cohorts:
        reasons = dict(twin for earlier in known[::-1] for twin in _twins(earlier, line.cohort, calls))
        known.append(line.cohort)
        twins = line.cohort.patients.loc[sorted(reasons)]
        left_out = twins[["cohort"]].assign(kind="sample", id=twins["sample_id"], reason=pd.Series(reasons))
        cohort = line.cohort.take(~line.cohort.patients.index.isin(reasons))
        people = replace(cohort, patients=cohort.patients.assign(person=cohort.patients["patient_id"]))
        name, *units = line.units.iloc[0]
        samples[name] = Samples(people, line.variants, line.exclusions, *units)
        exclusions = pd.concat([line.exclusions, left_out.dropna(subset="id")])
        tables.append((cohort.patients, exclusions, line.units, line.reading, line.checks))
    stacked = (pd.concat(each, ignore_index=True) for each in zip(*tables, strict=True))
    return Validation(samples, tuple(stacked))


def _twins(earlier: Cohort, later: Cohort, variants: pd.DataFrame) -> Iterator[tuple[int, str]]:
    """The later cohort's rows that are not new, and why. A likely twin counts, since a leak costs more.

    Cohorts are compared two at a time: beside a third platform, any two samples of one platform look alike.
    """
    _, *columns = np.intersect1d(earlier.genes["gene"], later.genes["gene"], return_indices=True)
    first, second = (each[:: 1 + len(each) // _COMPARED_GENES] for each in columns)
    for rows in earlier.patients.groupby("cohort").indices.values():
        patients = pd.concat([earlier.patients.iloc[rows], later.patients], ignore_index=True)
        patients["cancer_type"] = patients["cancer_type"].str.casefold()
        values = np.vstack([earlier.expression[np.ix_(rows, first)], later.expression[:, second]])
        calls = variants[variants["cohort"].isin(patients["cohort"])]
        twins = find_twins(Cohort(patients, later.genes.iloc[second], values), calls)
        records = patients[_RECORD].dropna().reset_index()
        pairs = records.merge(records, on=_RECORD)[["index_x", "index_y"]].to_numpy()
        for twin in [*(Twin(a, b, "the same id, type and survival", False) for a, b in pairs), *twins]:
            if twin.first < len(rows) <= twin.second:
                why = f"not external: it looks like {name_of(patients, twin.first)} ({twin.evidence})"
                yield twin.second - len(rows), why

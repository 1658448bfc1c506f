"""Validation cohorts: read as the study's own are, less anyone whom the study already has."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.duplicates import find_twins, name_of
from pancancer_assets.cohorts.harmonize import Samples
from pancancer_assets.cohorts.pooling import Line

_COMPARED_GENES = 3000


class Validation(NamedTuple):
    """Each cohort's samples by its name, and the rows of `LineTables.of_validation` for them all."""

    samples: dict[str, Samples]
    tables: tuple[pd.DataFrame, ...]


def apart_from(study: Cohort, variants: pd.DataFrame | None, cohorts: Sequence[Line]) -> Validation:
    """A patient who looks like one of the study, or of an earlier validation cohort, is left out."""
    known, samples, tables = [(study, variants)], {}, []
    for line in cohorts:
        reasons: dict[int, str] = {}
        for earlier, calls in reversed(known):
            reasons |= _twins(earlier, line.cohort, pd.concat([calls, line.variants]))
        known.append((line.cohort, line.variants))
        twins = line.cohort.patients.loc[sorted(reasons)]
        left_out = twins[["cohort"]].assign(kind="sample", id=twins["sample_id"], reason=pd.Series(reasons))
        cohort = line.cohort.take(~line.cohort.patients.index.isin(reasons))
        people = replace(cohort, patients=cohort.patients.assign(person=cohort.patients["patient_id"]))
        name, *units = line.units.iloc[0]
        samples[name] = Samples(people, line.variants, line.exclusions, *units)
        exclusions = pd.concat([line.exclusions, left_out.dropna(subset="id")])
        tables.append((cohort.patients, exclusions, line.units, line.reading, line.checks))
    return Validation(
        samples, tuple(pd.concat(each, ignore_index=True) for each in zip(*tables, strict=True))
    )


def _twins(earlier: Cohort, later: Cohort, variants: pd.DataFrame) -> dict[int, str]:
    """Why each of the later cohort's rows is not new. A likely twin counts, since a leak costs more."""
    _, *columns = np.intersect1d(earlier.genes["gene"], later.genes["gene"], return_indices=True)
    first, second = (each[:: 1 + len(each) // _COMPARED_GENES] for each in columns)
    patients = pd.concat([earlier.patients, later.patients], ignore_index=True)
    patients["cancer_type"] = patients["cancer_type"].str.casefold()
    values = np.vstack([earlier.expression[:, first], later.expression[:, second]])
    start = len(earlier.patients)
    return {
        twin.second - start: f"not external: it looks like {name_of(patients, twin.first)} ({twin.evidence})"
        for twin in find_twins(Cohort(patients, later.genes.iloc[second], values), variants)
        if twin.first < start <= twin.second
    }

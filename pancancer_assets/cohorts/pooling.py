"""Pool harmonized cohorts into the tables that a line starts from."""

import difflib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from pancancer_assets.cohorts import checks, eligibility
from pancancer_assets.cohorts.cohort import PATIENT_KEY, Cohort
from pancancer_assets.cohorts.covariates import (
    LEAST_LEVEL,
    Coding,
    column_of,
    covariate_table,
    covariates_in,
    with_covariates,
)
from pancancer_assets.cohorts.duplicates import find_twins, repeated_people
from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.harmonize import Samples, gene_table, read_samples
from pancancer_assets.cohorts.matrices.units import RELATIVE
from pancancer_assets.cohorts.readers.cells import examples
from pancancer_assets.cohorts.tables import MORTALITY, RESPONSE, LineTables
from pancancer_assets.cohorts.verdicts import judged
from pancancer_assets.errors import InputError
from pancancer_assets.lake.vectors import to_vectors
from pancancer_assets.study.cohort import CohortFiles
from pancancer_assets.study.question import STANDARD_COVARIATES, USUAL, Question

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Line:
    """A line's pooled patients, and the record of how they came to be."""

    cohort: Cohort
    variants: pd.DataFrame
    exclusions: pd.DataFrame
    units: pd.DataFrame
    reading: pd.DataFrame
    checks: pd.DataFrame
    covariates: pd.DataFrame

    def tables(self) -> tuple[pd.DataFrame, ...]:
        """The patients, genes, expression, exclusions, units, reading, checks and covariates tables."""
        expression = self.cohort.patients[PATIENT_KEY].assign(expression=to_vectors(self.cohort.expression))
        return (
            self.cohort.patients,
            self.cohort.genes,
            expression,
            self.exclusions,
            self.units,
            self.reading,
            self.checks,
            self.covariates,
        )

    def with_usable_covariates(self, setting: str) -> Line:
        """Refuses one that nothing could be adjusted for. Age, sex and stage may be absent."""
        patients = with_covariates(self.cohort.patients, self.covariates)
        for name in covariates_in(patients):
            if name in STANDARD_COVARIATES or Coding.fit(patients, [name]).terms:
                continue
            if len(values := patients[column_of(name)].dropna()):
                raise InputError(
                    f"{setting}: {name!r} has one value, or no category of {LEAST_LEVEL} patients "
                    f"({examples(values)}). Group its values with the cohort's `values`, or take it out."
                )
            unused = self.reading["written"][self.reading["role"] == "columns"].unique()
            close = difflib.get_close_matches(name, unused, n=1)
            hint = (
                f"Did you mean {close[0]!r}?"
                if close
                else f"Their unused columns are {examples(unused, 12)}."
            )
            raise InputError(f"{setting}: no cohort's clinical table has a value of {name!r}. {hint}")
        return self


def load_mortality(
    cohorts: Sequence[CohortFiles], index: GeneIndex, centred: bool = True, question: Question = USUAL
) -> Line:
    """Patients with a cancer type and the endpoint. `centred` says that each cohort will be, by gene."""
    rule = partial(eligibility.with_survival, endpoint=question.endpoint)
    parts = [read_samples(files, index, rule, mutations=False, question=question) for files in cohorts]
    return _assemble(parts, MORTALITY, "endpoint_event", ["zscore"] if centred else RELATIVE)


def load_response(
    cohorts: Sequence[CohortFiles],
    index: GeneIndex,
    responders: Sequence[str] = eligibility.DEFAULT_RESPONDERS,
    require_mutations: bool = False,
    question: Question = USUAL,
) -> Line:
    """Pre-treatment patients with a response."""
    rule = eligibility.with_response(require_mutations, question)
    return _assemble(
        [read_samples(files, index, rule, responders=responders, question=question) for files in cohorts],
        RESPONSE,
        "responder",
    )


def load_unlabelled(cohorts: Sequence[CohortFiles], index: GeneIndex) -> Cohort:
    """One tumour for each patient, with or without a clinical table."""
    return pool(
        [read_samples(files, index, eligibility.any_tumour, mutations=False).cohort for files in cohorts]
    )


def pool(cohorts: Sequence[Cohort]) -> Cohort:
    """The cohorts one below another, over every gene that any has, with one spelling of each type."""
    if len(cohorts) == 1:
        return cohorts[0]
    listed = pd.concat([cohort.genes for cohort in cohorts])
    shared = listed["gene"][listed["gene"].duplicated()]
    coding = listed.groupby("gene")["protein_coding"].first()
    patients = pd.concat([cohort.patients for cohort in cohorts], ignore_index=True)
    types = patients["cancer_type"]
    patients["cancer_type"] = types.groupby(types.str.casefold()).transform("first")
    values = np.full((len(patients), len(coding)), np.nan, np.float32)
    start = 0
    for cohort in cohorts:
        genes = cohort.genes["gene"]
        if not genes.isin(shared).any():
            raise InputError(
                f"cohort {_name(cohort)} shares no gene with the others: its ids are like {examples(genes)}. "
                "Give HGNC's table as `genes`, so that all ids become symbols."
            )
        values[start : start + len(cohort.patients), coding.index.get_indexer(genes)] = cohort.expression
        start += len(cohort.patients)
    return Cohort(patients, gene_table(coding.index, coding.to_numpy()), values)


def _name(cohort: Cohort) -> str:
    return cohort.patients["cohort"][0]


def _assemble(parts: Sequence[Samples], tables: LineTables, outcome: str, apart: Sequence[str] = ()) -> Line:
    """`apart` are the scales that the line's model cannot mix with others."""
    cohort = pool([part.cohort for part in parts])
    variants = _stacked([part.variants for part in parts])
    twins = find_twins(cohort, variants)
    correlations = checks.profile_correlations([part.cohort for part in parts if part.scale not in RELATIVE])
    verdicts = []
    for part in parts:
        name = _name(part.cohort)
        found = {
            "distinct_tumours": checks.distinct_tumours(twins, cohort.patients, name),
            "one_scale": checks.one_scale(part.scale, parts[0].scale, len(parts), apart),
            "profile_is_typical": checks.profile_is_typical(correlations, name),
            "enough_events": checks.enough_events(part.cohort.patients, outcome),
        }
        if {*(named := covariates_in(cohort.patients))} - {*STANDARD_COVARIATES}:
            found["covariates_recorded"] = checks.covariates_recorded(part.cohort.patients, named)
        verdicts += judged(name, part.verdicts | found, part.accepted)
    reading = [(_name(part.cohort), *row) for part in parts for row in part.record.rows()]
    units = [(_name(part.cohort), part.unit, part.inferred, part.scale, part.rescaled) for part in parts]
    repeats = repeated_people(twins, cohort.patients)
    if len(repeats):
        variants = variants[~np.isin(cohort.rows_of(variants), repeats.index)].reset_index(drop=True)
        cohort = cohort.take(~cohort.patients.index.isin(repeats.index))
    log.info("%d patients by %d genes", *cohort.expression.shape)
    return Line(
        replace(
            cohort, patients=cohort.patients[tables.patients.names].astype({outcome: int}, errors="ignore")
        ),
        variants,
        _stacked([*(part.exclusions for part in parts), repeats]),
        pd.DataFrame(units, columns=tables.units.names),
        pd.DataFrame(reading, columns=tables.reading.names),
        pd.DataFrame(verdicts, columns=tables.checks.names),
        covariate_table(cohort.patients),
    )


def _stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)

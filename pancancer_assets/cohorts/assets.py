"""From the study's files to harmonized tables."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.covariates import cohort_with_covariates, with_covariates
from pancancer_assets.cohorts.from_reads import TABLES, with_reads
from pancancer_assets.cohorts.tables import (
    EXCLUSIONS,
    GENE_INDEX,
    MORTALITY,
    PROGNOSTIC_CALLS,
    RESPONSE,
    RESPONSE_VARIANTS,
    LineTables,
)
from pancancer_assets.engine.step import Assembled, IfPresent, Matrix, Setting, step
from pancancer_assets.lake.declare import COHORT, GENE, PATIENT_ID, Table, View, number, text
from pancancer_assets.study.cohort import CohortFiles
from pancancer_assets.study.question import Question
from pancancer_assets.study.schema import Study

if TYPE_CHECKING:
    from pancancer_assets.cohorts.validation import Validation

MORTALITY_COHORT = Assembled(
    Cohort, MORTALITY.patients, MORTALITY.genes, Matrix(MORTALITY.expression, "expression")
)
MortalityCohort = Annotated[Cohort, MORTALITY_COHORT]
RESPONSE_COHORT = Assembled(
    Cohort, RESPONSE.patients, RESPONSE.genes, Matrix(RESPONSE.expression, "expression")
)
ResponseCohort = Annotated[Cohort, RESPONSE_COHORT]

# With the study's covariates. A step that trains a network takes the plain cohort, so they retrain nothing.
ADJUSTED_COHORT = Assembled(cohort_with_covariates, MORTALITY_COHORT, MORTALITY.covariates)
AdjustedCohort = Annotated[Cohort, ADJUSTED_COHORT]
MortalityPatients = Annotated[
    pd.DataFrame, Assembled(with_covariates, MORTALITY.patients, MORTALITY.covariates)
]
ResponsePatients = Annotated[pd.DataFrame, Assembled(with_covariates, RESPONSE.patients, RESPONSE.covariates)]
MORTALITY_QUESTION, RESPONSE_QUESTION = Setting("mortality.question"), Setting("response.question")

Frames = tuple[pd.DataFrame, ...]
_RESPONSE_COLLECTIONS = (
    "gene_sets",
    "tissue_gene_sets",
    "cancer_gene_sets",
    "oncogenic_pathways",
    "drug_categories",
)


def _cohort_tables(line: LineTables) -> tuple[Table, ...]:
    return (
        line.patients,
        line.genes,
        line.expression,
        line.exclusions,
        line.units,
        line.reading,
        line.cohort_checks,
        line.covariates,
    )


def _with_reads(cohorts: Setting) -> Assembled:
    return Assembled(with_reads, cohorts, *map(IfPresent, TABLES))


def _response_collections(study: Study) -> dict[str, list[Path]]:
    given = {key: getattr(study.response, key) for key in _RESPONSE_COLLECTIONS}
    return {key: paths if isinstance(paths, list) else [paths] for key, paths in given.items() if paths}


def _centres_each_cohort(study: Study) -> bool:
    assert study.mortality
    return study.mortality.inputs.within_type or len(study.mortality.cohorts) == 1


def _idle_keys(study: Study) -> list[str]:
    """What the study names, outside its cohorts, that its other settings leave without a use."""
    pretraining = study.response.pretraining if study.response else None
    lines = [line for line in (study.mortality, study.response, pretraining) if line]
    cohorts = [each for line in lines for each in (*line.cohorts, *getattr(line, "validation_cohorts", ()))]
    units = " ".join(cohort.unit.lower() for cohort in cohorts)
    idle = {
        "`gene_lengths`: no cohort has counts": study.gene_lengths
        and not re.search("count|raw|cpm|infer", units),
        "`features` of a validation cohort: only those of `cohorts` are scored": any(
            each.features for line in lines for each in getattr(line, "validation_cohorts", ())
        ),
        "`pretraining.cohorts`: its `epochs` is 0": pretraining
        and pretraining.cohorts
        and not pretraining.epochs,
    }
    return [note for note, applies in idle.items() if applies]


def _has_signatures(study: Study) -> bool:
    return bool(study.response and study.response.mutational_signatures)


@step(GENE_INDEX, group="inputs")
def gene_index(
    hgnc: Annotated[Path | None, Setting("genes")], lengths: Annotated[Path | None, Setting("gene_lengths")]
) -> pd.DataFrame:
    """Read HGNC's table and the gene lengths, to map any gene id to its current symbol."""
    from pancancer_assets.cohorts.genes.index import read_gene_index

    return read_gene_index(hgnc, lengths)


@step(*_cohort_tables(MORTALITY), group="mortality_inputs")
def mortality_cohort(
    gene_index: pd.DataFrame,
    cohorts: Annotated[list[CohortFiles], _with_reads(Setting("mortality.cohorts"))],
    centred: Annotated[bool, Setting(_centres_each_cohort)],
    question: Annotated[Question, MORTALITY_QUESTION],
) -> Frames:
    """Read the survival cohorts, keep one tumour for each patient, and bring them to one scale."""
    from pancancer_assets.cohorts.genes.index import GeneIndex
    from pancancer_assets.cohorts.pooling import load_mortality

    line = load_mortality(cohorts, GeneIndex.from_table(gene_index), centred, question)
    return line.with_usable_covariates("mortality.covariates").tables()


@step(*_cohort_tables(RESPONSE), RESPONSE_VARIANTS, group="response_inputs")
def response_cohort(
    gene_index: pd.DataFrame,
    cohorts: Annotated[list[CohortFiles], _with_reads(Setting("response.cohorts"))],
    responders: Annotated[list[str], Setting("response.responders")],
    require_mutations: Annotated[bool, Setting("response.require_mutations")],
    question: Annotated[Question, RESPONSE_QUESTION],
) -> Frames:
    """Read the immunotherapy cohorts, keep one pre-treatment tumour for each patient, and join mutations."""
    from pancancer_assets.cohorts.genes.index import GeneIndex
    from pancancer_assets.cohorts.pooling import load_response

    line = load_response(cohorts, GeneIndex.from_table(gene_index), responders, require_mutations, question)
    return *line.with_usable_covariates("response.covariates").tables(), line.variants


def _mortality_validation(
    index: pd.DataFrame, cohorts: list[CohortFiles], study: Cohort, question: Question
) -> Validation:
    from pancancer_assets.cohorts.genes.index import GeneIndex
    from pancancer_assets.cohorts.pooling import load_mortality
    from pancancer_assets.cohorts.validation import apart_from

    genes = GeneIndex.from_table(index)
    return apart_from(study, None, [load_mortality([files], genes, question=question) for files in cohorts])


def _response_validation(
    index: pd.DataFrame, cohorts: list[CohortFiles], study: Cohort, variants: pd.DataFrame, *rules: Any
) -> Validation:
    from pancancer_assets.cohorts.genes.index import GeneIndex
    from pancancer_assets.cohorts.pooling import load_response
    from pancancer_assets.cohorts.validation import apart_from

    genes = GeneIndex.from_table(index)
    return apart_from(study, variants, [load_response([files], genes, *rules) for files in cohorts])


_OF_MORTALITY, _OF_RESPONSE = Setting("mortality.validation_cohorts"), Setting("response.validation_cohorts")
_RULES = Setting("response.responders"), Setting("response.require_mutations"), RESPONSE_QUESTION
MortalityValidation = Annotated[
    "Validation",
    Assembled(
        _mortality_validation, GENE_INDEX, _with_reads(_OF_MORTALITY), MORTALITY_COHORT, MORTALITY_QUESTION
    ),
]
ResponseValidation = Annotated[
    "Validation",
    Assembled(
        _response_validation,
        GENE_INDEX,
        _with_reads(_OF_RESPONSE),
        RESPONSE_COHORT,
        RESPONSE_VARIANTS,
        *_RULES,
    ),
]


@step(*MORTALITY.of_validation, group="mortality_validation_inputs", when=_OF_MORTALITY.of)
def mortality_validation_cohorts(cohorts: MortalityValidation) -> Frames:
    """Read the survival cohorts that nothing is trained on, less the patients whom the study has."""
    return cohorts.tables


@step(*RESPONSE.of_validation, group="response_validation_inputs", when=_OF_RESPONSE.of)
def response_validation_cohorts(cohorts: ResponseValidation) -> Frames:
    """Read the immunotherapy cohorts that nothing is trained on, less the patients whom the study has."""
    return cohorts.tables


@step(MORTALITY.gene_sets, group="mortality_inputs")
def mortality_gene_sets(
    gene_index: pd.DataFrame, paths: Annotated[list[Path], Setting("mortality.gene_sets")]
) -> pd.DataFrame:
    """Read the gene sets that describe the clusters."""
    from pancancer_assets.cohorts.genes.gene_sets import read_gene_sets
    from pancancer_assets.cohorts.genes.index import GeneIndex

    return read_gene_sets({"gene_sets": paths}, GeneIndex.from_table(gene_index))


@step(RESPONSE.gene_sets, group="response_inputs")
def response_gene_sets(
    gene_index: pd.DataFrame, collections: Annotated[dict[str, list[Path]], Setting(_response_collections)]
) -> pd.DataFrame:
    """Read the gene sets that become encoders and summaries of mutations."""
    from pancancer_assets.cohorts.genes.gene_sets import read_gene_sets
    from pancancer_assets.cohorts.genes.index import GeneIndex

    return read_gene_sets(collections, GeneIndex.from_table(gene_index))


@step(MORTALITY.coverage, MORTALITY.checks, group="mortality_inputs")
def mortality_checks(
    cohort: MortalityCohort,
    mortality_gene_sets: pd.DataFrame,
    mortality_cohort_checks: pd.DataFrame,
    prognostic_calls: pd.DataFrame | None,
    idle: Annotated[list[str], Setting(_idle_keys)],
) -> Frames:
    """Add the gene sets' coverage, and any unused input, to the checks on the survival cohorts."""
    from pancancer_assets.cohorts.checks import check_coverage

    if prognostic_calls is not None:
        called = prognostic_calls["gene"][prognostic_calls["prognostic"].astype(bool)]
        if not called.isin(cohort.genes["gene"]).any():
            idle = [*idle, "`prognostic_genes`: none of its prognostic genes is measured"]
    return check_coverage(cohort, mortality_gene_sets, mortality_cohort_checks, idle)


@step(RESPONSE.coverage, RESPONSE.checks, group="response_inputs")
def response_checks(
    cohort: ResponseCohort,
    response_gene_sets: pd.DataFrame,
    response_cohort_checks: pd.DataFrame,
    response_variants: pd.DataFrame,
    idle: Annotated[list[str], Setting(_idle_keys)],
    signatures: Annotated[bool, Setting(_has_signatures)],
    min_genes: Annotated[int, Setting("response.masks.min_genes")],
    cancer_keywords: Annotated[list[str], Setting("response.masks.cancer_keywords")],
) -> Frames:
    """Add the gene sets' coverage, and any unused input, to the checks on the immunotherapy cohorts."""
    from pancancer_assets.cohorts.checks import check_coverage, idle_for_response

    idle = idle + idle_for_response(
        cohort, response_variants, response_gene_sets, signatures, min_genes, cancer_keywords
    )
    return check_coverage(cohort, response_gene_sets, response_cohort_checks, idle)


@step(
    PROGNOSTIC_CALLS,
    group="mortality_inputs",
    when=lambda study: study.mortality and study.mortality.prognostic_genes,
)
def prognostic_calls(
    gene_index: pd.DataFrame, path: Annotated[Path, Setting("mortality.prognostic_genes")]
) -> pd.DataFrame:
    """Read the Human Protein Atlas's prognostic genes."""
    from pancancer_assets.cohorts.genes.index import GeneIndex
    from pancancer_assets.cohorts.genes.prognostic import read_prognostic_calls

    return read_prognostic_calls(path, GeneIndex.from_table(gene_index))


@step(EXCLUSIONS, group="inputs")
def exclusions(
    mortality_exclusions: pd.DataFrame | None,
    mortality_validation_exclusions: pd.DataFrame | None,
    response_exclusions: pd.DataFrame | None,
    response_validation_exclusions: pd.DataFrame | None,
) -> pd.DataFrame:
    """Gather all that was left out, and why."""
    lines = {
        "mortality": (mortality_exclusions, mortality_validation_exclusions),
        "response": (response_exclusions, response_validation_exclusions),
    }
    return pd.concat([rows.assign(line=line) for line in lines for rows in lines[line] if rows is not None])


LONG_EXPRESSION = [
    View(
        f"{line}_expression_long",
        f"`{line}_expression` with a row for each patient and measured gene. Filter it by gene to be quick.",
        f"""
        SELECT cohort, patient_id, sample_id, gene, expression[position]::DOUBLE AS value
        FROM {line}_expression JOIN {line}_patients USING (cohort, patient_id) CROSS JOIN {line}_genes
        WHERE NOT isnan(expression[position])""",
        [COHORT, PATIENT_ID, text("sample_id", "The patient's sample."), GENE, number("value", "log2(x+1).")],
    )
    for line in ("mortality", "response")
]

"""Which samples a line can use, and the reason for each that it cannot."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import pandas as pd

from pancancer_assets.cohorts.clinical import vocabulary
from pancancer_assets.cohorts.readers.cells import examples
from pancancer_assets.cohorts.record import Record
from pancancer_assets.errors import InputError
from pancancer_assets.study.cohort import CohortFiles

Objections = Iterable[tuple[pd.Series, str | pd.Series]]
Rule = Callable[[pd.DataFrame, CohortFiles], Objections]
"""Yields masks of the samples to leave out, each with its reason. A sample's first reason counts."""

DEFAULT_RESPONDERS = ("CR", "PR")


def any_tumour(samples: pd.DataFrame, files: CohortFiles) -> Objections:
    """For unlabelled cohorts."""
    return ()


def with_survival(samples: pd.DataFrame, files: CohortFiles) -> Objections:
    for column, what in (("os_event", "vital status"), ("os_time", "survival time")):
        _require(samples, column, what, files)
    _require(
        samples, "cancer_type", "cancer type", files, " If all have one type, state it as `cancer_type`."
    )
    yield samples["os_event"].isna(), "no vital status"
    yield samples["os_time"].isna() & (samples["os_event"] == 1), "dead, with no date of death"
    yield samples["os_time"].isna(), "no follow-up time"
    yield samples["os_time"] < 0, "negative follow-up time"
    yield samples["cancer_type"].isna(), "no cancer type"


def with_response(require_mutations: bool = False) -> Rule:
    return partial(_with_response, require_mutations=require_mutations)


def _with_response(samples: pd.DataFrame, files: CohortFiles, require_mutations: bool) -> Objections:
    _require(samples, "response_as_written", "response", files, key="response")
    written = samples["response_as_written"]
    untreated = samples["therapy"].map(vocabulary.is_untreated, na_action="ignore").eq(True)
    if len(unknown := written[written.notna() & samples["response"].isna() & ~untreated]):
        raise InputError(
            f"{files.clinical or files.expression}: the responses {examples(unknown, 6)} are not recognised. "
            "Say what they mean with `response_values`, as in {good: R, poor: NR, unsure: NE}."
        )
    yield untreated, "received no checkpoint inhibitor"
    yield written.isna(), "no response recorded"
    yield samples["responder"].isna(), "neither a responder nor a non-responder: " + written.astype(str)
    if require_mutations:
        yield ~samples["has_mutations"], "no mutation calls"


def _require(
    samples: pd.DataFrame, column: str, what: str, files: CohortFiles, remedy: str = "", key: str = ""
) -> None:
    if samples[column].isna().all():
        source = files.clinical or files.expression
        how = "Name its column" if files.clinical else "Give a `clinical` table, or name the column"
        raise InputError(
            f"{source}: no {what} was found for cohort {files.name}. "
            f"{how} with `columns: {{{key or column}: NAME}}`.{remedy}"
        )


def label_responses(
    samples: pd.DataFrame, files: CohortFiles, responders: Sequence[str], record: Record
) -> pd.DataFrame:
    """Add the response category, the label and the drug class."""
    listed = [vocabulary.response_of(name) or "" for name in responders]
    if not set(listed) <= {"CR", "PR", "SD", "PD", "MR"}:
        raise InputError(f"`responders` has {examples(responders, 6)}. Choose among CR, PR, SD and MR.")
    written, path = samples["response"], files.clinical or files.expression
    categories = record.translate(path, "response", written, vocabulary.response_of, files.response_values)
    labels = {name: vocabulary.responder_of(name, listed) for name in categories.dropna().unique()}
    return samples.assign(
        response_as_written=written,
        response=categories,
        responder=categories.map(labels).astype(float),
        drug_class=record.translate(path, "therapy", samples["therapy"], vocabulary.drug_class_of).fillna(
            "unknown"
        ),
    )


def first_objection(problem: pd.Series, objections: Objections) -> pd.Series:
    """`problem`, with its gaps filled by the first objection to each sample."""
    for applies, reason in objections:
        problem = problem.mask(applies & problem.isna(), reason)
    return problem

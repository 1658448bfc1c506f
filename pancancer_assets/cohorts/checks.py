"""Checks on harmonized inputs. Each gives whether it passed, and what it found."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.clinical.joining import NO_CLINICAL_ROW
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.duplicates import Twin, name_of
from pancancer_assets.cohorts.genes.gene_sets import measure_coverage
from pancancer_assets.cohorts.matrices.matrix import row_blocks
from pancancer_assets.cohorts.readers.cells import examples

Verdict = tuple[bool, str]

MIN_EVENTS = 10
MIN_PROFILE_CORRELATION = 0.5
_MIN_SHARED_GENES = 50
_Y_GENES = ("RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "UTY", "USP9Y")


def ids_join(exclusions: pd.DataFrame, kept: int, sequenced: int) -> Verdict:
    samples = exclusions[exclusions["kind"] == "sample"]
    unjoined = samples[samples["reason"].str.endswith(NO_CLINICAL_ROW)]
    of_matrix = (unjoined["reason"] == NO_CLINICAL_ROW).sum()
    of_maf = len(unjoined) - of_matrix
    total = kept + len(samples) - of_maf
    detail = f"{total - of_matrix} of the matrix's {total} samples have a clinical row."
    if of_maf:
        detail += f" {of_maf} samples of the MAF have none."
    if len(unjoined):
        detail += f" Not joined: {examples(unjoined['id'])}."
    return bool(of_matrix <= 0.1 * total and of_maf <= 0.1 * (of_maf + sequenced)), detail


def distinct_tumours(twins: Sequence[Twin], patients: pd.DataFrame, cohort: str) -> Verdict:
    findings = [
        f"{name_of(patients, twin.second)} looks like {name_of(patients, twin.first)} ({twin.evidence})"
        + (", and is left out." if twin.certain else ". If they are one person, drop one with `where`.")
        for twin in twins
        if patients["cohort"][twin.second] == cohort
    ]
    shown = " ".join(findings[:5]) + (f" {len(findings) - 5} more." if len(findings) > 5 else "")
    return not findings, shown or "No two patients look like one."


def one_scale(scale: str, first_scale: str) -> Verdict:
    if scale == first_scale:
        return True, f"On the {scale} scale."
    return (
        False,
        f"On the {scale} scale, but the first cohort is on {first_scale}: a gene's level differs by cohort.",
    )


def profile_correlations(cohorts: Sequence[Cohort]) -> pd.DataFrame:
    """Between the cohorts' median profiles, over the genes that each pair shares."""
    medians = {
        cohort.patients["cohort"][0]: pd.DataFrame(
            cohort.expression[:: max(1, len(cohort.patients) // 50)], columns=cohort.genes["gene"]
        ).median()
        for cohort in cohorts
    }
    return pd.DataFrame(medians).corr(min_periods=_MIN_SHARED_GENES)


def profile_is_typical(correlations: pd.DataFrame, cohort: str) -> Verdict:
    """Even tumours of different organs agree on which genes are abundant, unless a matrix is faulty."""
    others = correlations[cohort].drop(cohort).dropna()
    if others.empty:
        return True, f"Not tested: it needs another cohort that shares {_MIN_SHARED_GENES} genes."
    detail = f"Its median profile correlates {others.max():.2f} with the closest, {others.idxmax()}."
    if others.max() < MIN_PROFILE_CORRELATION:
        return False, f"{detail} Check its unit, its gene ids and how it was quantified."
    return True, detail


def samples_have_signal(cohort: Cohort) -> Verdict:
    values = cohort.expression
    detected = np.concatenate([(values[block] > 0).sum(axis=1) for block in row_blocks(*values.shape)])
    usual = np.median(detected)
    sparse = cohort.patients["sample_id"][detected < usual / 2]
    if len(sparse):
        return False, f"{len(sparse)} detect under half of the usual {usual:.0f} genes: {examples(sparse)}."
    return True, f"Every sample detects at least {detected.min()} genes; {usual:.0f} is usual."


def sex_matches_expression(cohort: Cohort) -> Verdict:
    """Tumours often lose Y or silence XIST, so only the other sex's genes being present is a mismatch."""
    genes, sex = cohort.genes["gene"], cohort.patients["sex"]
    y_genes = cohort.expression[:, genes.isin(_Y_GENES)]
    if sex.isna().all() or y_genes.shape[1] < 2:
        return True, "Not tested: it needs recorded sex and two Y-chromosome genes."
    some = cohort.expression[:: max(1, len(sex) // 50), cohort.genes["protein_coding"].to_numpy(bool)]
    typical = np.median(some[some > 0])
    y_level = np.sort(np.nan_to_num(y_genes), axis=1)[:, -2] / typical
    xist = np.nan_to_num(cohort.expression[:, genes == "XIST"]).sum(axis=1) / typical
    men, lacks_y = sex == "male", y_level < 0.3
    wrong = ((sex == "female") & (y_level > 0.7) & (xist < 0.7)) | (men & lacks_y & (xist > 0.7))
    if men.sum() >= 5 and lacks_y[men].mean() > 0.5:
        wrong |= men & lacks_y
    if wrong.any():
        ids = examples(cohort.patients["sample_id"][wrong])
        return False, f"{wrong.sum()} of {sex.count()} do not look like their recorded sex: {ids}."
    return True, f"All {sex.count()} with a recorded sex agree."


def enough_events(patients: pd.DataFrame, outcome: str) -> Verdict:
    events = int(patients[outcome].sum())
    if outcome == "responder":
        others = len(patients) - events
        return min(events, others) >= MIN_EVENTS, f"{events} responders and {others} non-responders."
    return events >= MIN_EVENTS, f"{events} deaths among {len(patients)} patients."


def check_coverage(
    cohort: Cohort, gene_sets: pd.DataFrame, verdicts: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each gene set's coverage, and the other checks' verdicts with the one on coverage added."""
    coverage = measure_coverage(gene_sets, cohort)
    rows = verdicts.to_numpy().tolist()
    for name in verdicts["cohort"].unique():
        rows.append([name, "gene_set_coverage", *gene_set_coverage(coverage[coverage["cohort"] == name])])
    return coverage, pd.DataFrame(sorted(rows), columns=verdicts.columns)


def gene_set_coverage(coverage: pd.DataFrame) -> Verdict:
    if coverage.empty:
        return True, "Not tested: the study has no gene sets."
    poor = coverage[coverage["measured"] < coverage["genes"] / 2]
    detail = f"{len(poor)} of {len(coverage)} gene sets have under half of their genes measured"
    return len(poor) <= len(coverage) / 5, detail + (f": {examples(poor['gene_set'])}." if len(poor) else ".")


def events_not_reversed(patients: pd.DataFrame) -> Verdict:
    """Events come sooner than the end of follow-up, and sooner for those who do not respond."""
    findings = []
    for endpoint in ("os", "pfs"):
        known = patients.dropna(subset=f"{endpoint}_event")
        event, name = known[f"{endpoint}_event"] == 1, endpoint.upper()
        if _clearly_higher(known[f"{endpoint}_time"], event, by=0.65):
            findings.append(f"{name} events come later than censoring does.")
        labelled = known["responder"].notna()
        if _clearly_higher(event[labelled], known["responder"][labelled] == 1, by=0.6):
            findings.append(f"Responders have more {name} events than non-responders.")
    if findings:
        return False, " ".join([*findings, "If 1 means censored, set `event_value: 0`."])
    return True, "Nothing suggests that 1 means censored."


def _clearly_higher(values: pd.Series, group: pd.Series, by: float) -> bool:
    """Whether the group's Mann-Whitney AUC against the rest is above `by`, and 2.5 errors above chance."""
    inside, outside = int(group.sum()), int((~group).sum())
    if not inside or not outside:
        return False
    ranks = values.astype(float).rank()
    auc = (ranks[group].mean() - (inside + 1) / 2) / outside
    error = ranks.std() / np.sqrt(inside * outside * len(ranks))
    return bool(auc > max(by, 0.5 + 2.5 * error))

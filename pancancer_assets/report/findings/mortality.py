"""What held, and what did not, in the mortality line."""

from collections.abc import Iterator

import pandas as pd

from pancancer_assets.report.findings import common
from pancancer_assets.report.findings.common import Finding, Verdict, lead_of, score_of
from pancancer_assets.report.published import Published
from pancancer_assets.report.wording import LAYERS, PROBES, counted, interval, listed, p_value, reason_in

LITTLE_TISSUE = 1 / 8
"""The share of the way from guessing to a perfect probe that counts as little tissue signal."""

MAX_TYPE_AMI = 0.05
LEADING_GENES = 30
CLINICAL = ("age", "sex", "stage")


def findings(results: Published) -> Iterator[Finding]:
    for rule, tables in [
        (_prediction, ["mortality_scores"]),
        (_clinical_gaps, ["mortality_scores", "mortality_patients"]),
        (_tissue, ["tissue_probes"]),
        (_clusters, ["mortality_cluster_tests", "mortality_cluster_hazards", "mortality_cluster_summary"]),
        (_genes, ["survival_genes"]),
    ]:
        if results.has(*tables):
            yield from rule(results)
    yield from common.input_checks(results, "mortality")


def _recorded(results: Published, *covariates: str) -> list[str]:
    """Those that vary among the patients. Nothing is adjusted for a column that the sheet lacks."""
    if not results.has("mortality_patients"):
        return []
    (counts,) = results.rows("""
        SELECT count(DISTINCT age) AS age, count(DISTINCT sex) AS sex,
               count(DISTINCT nullif(stage, 'unknown')) AS stage
        FROM mortality_patients""")
    return [name for name in covariates if counts[name] > 1]


def _clinical_gaps(results: Published) -> Iterator[Finding]:
    recorded = _recorded(results, *CLINICAL)
    if absent := [name for name in CLINICAL if name not in recorded]:
        yield Finding(
            Verdict.note,
            f"The clinical baseline lacks {listed(absent)}.",
            f"A column that was not read, or has one value, cannot be used. So “age, sex and stage” "
            f"here means {listed(recorded) or 'nothing'}, and beating that baseline says little.",
            "mortality_leaderboard",
        )


def _prediction(results: Published) -> Iterator[Finding]:
    anchor = "mortality_leaderboard"
    overall = results.frame("FROM mortality_scores WHERE subset = 'all' ORDER BY model")
    concordance = overall[overall.metric == "within_type_c"]
    scores = concordance[concordance.scheme == "cv"]
    added = listed(_recorded(results, *CLINICAL))
    more = "".join(
        f" With {added} added it is {score_of(row)}."
        for _, row in scores[scores.model == "dann_clinical"].dropna(subset="value").iterrows()
        if added
    )
    yield common.against_chance(scores, "survival within a cancer type", "The within-type C", anchor, more)
    yield from common.against_baselines(scores, anchor)
    yield from common.shuffled_control(scores, anchor)
    for _, row in scores[scores.model == "lambda_0"].dropna(subset="difference_low").iterrows():
        effect = {
            Verdict.held: "raises",
            Verdict.open: "makes no clear difference to",
            Verdict.failed: "lowers",
        }
        detail = f"With lambda 0 it is {row.value:.3f}. The paired difference is {lead_of(row)}."
        yield Finding(
            Verdict.note, f"The adversary {effect[common.judge_lead(row)]} the score.", detail, anchor
        )
    yield from _accuracy(overall[(overall.metric == "vital_status_accuracy") & (overall.scheme == "cv")])
    unseen = concordance[concordance.scheme == "leave_type_out"]
    if len(unseen):
        yield common.against_chance(
            unseen, "survival in an unseen type", "The within-type C", "mortality_by_type"
        )
    slopes = overall[(overall.metric == "calibration_slope_3y") & (overall.scheme == "cv")]
    yield from common.calibration(slopes, "Predicted 3-year risks", "mortality_calibration")


def _accuracy(scores: pd.DataFrame) -> Iterator[Finding]:
    """The paper's own metric, for a model of vital status. The type's death rate alone earns much of it."""
    for _, row in scores[scores.model == "cancer_type"].dropna(subset="difference_low").iterrows():
        verdict = common.judge_lead(row)
        compares = {Verdict.held: "is above", Verdict.open: "cannot be told from", Verdict.failed: "is below"}
        detail = (
            f"It is {row.value - row.difference:.3f}, against {row.value:.3f}. "
            f"The paired difference is {lead_of(row)}."
        )
        headline = f"Accuracy on vital status {compares[verdict]} that of cancer type alone."
        yield Finding(verdict, headline, detail, "mortality_leaderboard")


def _tissue(results: Published) -> Iterator[Finding]:
    probes = results.frame("""
        SELECT layer, probe, avg(accuracy) AS accuracy, avg(majority_share) AS guess, avg(units) AS units,
               avg(effective_rank) AS effective_rank, min(reason) AS reason
        FROM tissue_probes GROUP BY ALL ORDER BY accuracy DESC, probe""")
    features = probes[probes.layer == LAYERS[0]]
    if features.accuracy.isna().all():
        yield Finding(
            Verdict.untested, "Tissue signal was not measured.", reason_in(features), "tissue_probes"
        )
        return
    best = features.iloc[0]
    little = best.guess + LITTLE_TISSUE * (1 - best.guess)
    detail = (
        f"The best newly trained classifier ({PROBES[best.probe]}) reads the cancer type of "
        f"{best.accuracy:.0%} of held-out patients from it. Guessing the largest type gives "
        f"{best.guess:.0%}, and up to {little:.0%} counts as little. The layer's effective rank is "
        f"{best.effective_rank:.1f} of {best.units:,.0f}."
    )
    if pd.notna(from_input := probes.accuracy[probes.layer == "input"].max()):
        detail += f" From the network's input the best classifier reads {from_input:.0%}."
    if best.accuracy <= little:
        yield Finding(
            Verdict.held, "Little tissue signal is left in the feature layer.", detail, "tissue_probes"
        )
    else:
        yield Finding(Verdict.failed, "Tissue signal remains in the feature layer.", detail, "tissue_probes")


def _clusters(results: Published) -> Iterator[Finding]:
    tests = results.frame("FROM mortality_cluster_tests WHERE fold = 'cv' AND sample = 'held_out'")
    trend = tests[tests.test == "trend"]
    if trend.p_value.isna().all():
        yield Finding(
            Verdict.untested,
            "The clusters' survival could not be compared.",
            reason_in(trend),
            "cluster_survival",
        )
        return
    row = trend.iloc[0]
    detail = (
        f"The trend over their training risk order has {p_value(row.p_value)}, stratified by fold and type."
    )
    covariates = listed(_recorded(results, "age", "stage"))
    adjustment = f"Adjusted for {covariates}" if covariates else "With no age or stage to adjust for"
    for hazard in results.rows("""
        SELECT hazard_ratio, ci_low, ci_high FROM mortality_cluster_hazards
        WHERE fold = 'cv' AND sample = 'held_out' AND risk_group = 'high' AND adjusted
          AND ci_low IS NOT NULL"""):
        ratio = interval(hazard["hazard_ratio"], hazard["ci_low"], hazard["ci_high"], ".2f")
        detail += f" {adjustment}, the high-risk clusters' hazard ratio is {ratio}."
    stability = results.frame(
        "SELECT stability FROM mortality_cluster_summary WHERE fold = 'final'"
    ).stability.mean()
    yield common.cluster_trend(row, stability, detail, "cluster_survival")
    for ami in tests.statistic[tests.test == "type_ami"].dropna():
        detail = (
            f"Their adjusted mutual information with type is {ami:.3f} on held-out patients. "
            f"Under {MAX_TYPE_AMI} counts as nearly free."
        )
        if ami < MAX_TYPE_AMI:
            yield Finding(
                Verdict.held, "The clusters are nearly free of cancer type.", detail, "cluster_types"
            )
        else:
            yield Finding(Verdict.failed, "The clusters partly follow cancer type.", detail, "cluster_types")


def _genes(results: Published) -> Iterator[Finding]:
    genes = results.frame("FROM survival_genes WHERE rank <= ? ORDER BY rank", LEADING_GENES)
    if genes.empty:
        return
    steady = genes[
        (genes.folds_agreeing == genes.folds)
        & (3 * genes.types_agreeing >= 2 * genes.types)
        & (genes.types > 0)
    ]
    headline = (
        f"{len(steady)} of the {counted(len(genes), 'leading gene')} keep their direction in every fold "
        "and in two thirds of cancer types."
    )
    named = [
        f"The first {side} ones: {listed(rows.gene.head(8).tolist())}. "
        for side, rows in steady.groupby("direction")
    ]
    caveat = "They are ranked on training patients, whom the folds share, so test them in another cohort."
    yield Finding(Verdict.note, headline, "".join(named) + caveat, "survival_genes")

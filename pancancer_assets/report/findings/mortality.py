"""What held, and what did not, in the mortality line."""

from collections.abc import Iterator

import pandas as pd

from pancancer_assets.report.findings import common
from pancancer_assets.report.findings.common import Finding, Verdict, lead_of, score_of
from pancancer_assets.report.published import Published
from pancancer_assets.report.wording import (
    LAYERS,
    PROBES,
    SIGNIFICANT,
    counted,
    interval,
    listed,
    p_value,
    reason_in,
)

LITTLE_TISSUE = 1 / 8
"""The share of the way from guessing to a perfect probe that counts as little tissue signal."""

MAX_TYPE_AMI = 0.05
DISTINCT = 0.75
"""The mean adjusted Rand index between folds from which clusters count as distinct, not as a continuum."""

CLINICAL = ("age", "sex", "stage")


def findings(results: Published) -> Iterator[Finding]:
    for rule, tables in [
        (_prediction, ["mortality_scores"]),
        (_clinical_gaps, ["mortality_scores", "mortality_patients"]),
        (_programs, ["programs"]),
        (_tissue, ["tissue_probes"]),
        (_ablations, ["tissue_ablations"]),
        (_clusters, ["mortality_cluster_tests", "mortality_cluster_hazards", "mortality_cluster_summary"]),
        (_subgroups, ["subgroups", "mortality_cluster_matches"]),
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
            f"A column that was not read, or has one value, cannot be used. So that baseline has "
            f"{'only ' + listed(recorded) if recorded else 'nothing to go on'}, and beating it says little.",
            "mortality_leaderboard",
        )


def _prediction(results: Published) -> Iterator[Finding]:
    anchor = "mortality_leaderboard"
    overall = results.frame("FROM mortality_scores WHERE subset = 'all' ORDER BY model")
    concordance = overall[overall.metric == "within_type_c"]
    scores = concordance[concordance.scheme == "cv"]
    if recorded := listed(_recorded(results, *CLINICAL)):
        yield from _gain(overall[overall.scheme == "cv"], recorded, anchor)
    yield common.against_chance(scores, "survival within a cancer type", "The within-type C", anchor)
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
    slopes = overall[overall.metric.str.startswith("calibration_slope") & (overall.scheme == "cv")]
    yield from common.calibration(slopes, "Predicted risks", "type", "mortality_calibration")


def _gain(scores: pd.DataFrame, recorded: str, anchor: str) -> Iterator[Finding]:
    """Whether the profile is worth measuring: the network with the clinical data, against those alone."""
    both = scores[scores.model == "dann_clinical"].set_index("metric")
    for _, gain in both[both.index == "gain_over_clinical"].dropna(subset="ci_low").iterrows():
        row = both.loc["within_type_c"]
        detail = (
            f"The within-type C is {score_of(row)} with both, against {row.value - gain.value:.3f} without "
            f"expression. The paired gain is {interval(gain.value, gain.ci_low, gain.ci_high, '+z.3f')}."
        )
        if gain.ci_low > 0:
            verdict, does = Verdict.held, "adds to"
        else:
            verdict, does = (
                (Verdict.failed, "detracts from")
                if gain.ci_high < 0
                else (Verdict.open, "is not shown to add to")
            )
        yield Finding(verdict, f"Expression {does} the prediction from {recorded}.", detail, anchor)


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
    if best.accuracy <= little and from_input <= little:
        headline = "The probes find little tissue signal in the network's input, so they show no removal."
        yield Finding(Verdict.untested, headline, detail, "tissue_probes")
    elif best.accuracy <= little:
        yield Finding(
            Verdict.held, "Little tissue signal is left in the feature layer.", detail, "tissue_probes"
        )
    else:
        yield Finding(Verdict.failed, "Tissue signal remains in the feature layer.", detail, "tissue_probes")


def _ablations(results: Published) -> Iterator[Finding]:
    read = results.frame("""
        SELECT variant, avg(accuracy) AS accuracy, avg(majority_share) AS guess FROM tissue_ablations
        GROUP BY ALL""").set_index("variant")
    if read.accuracy.notna().all():
        best, margin = read.accuracy, LITTLE_TISSUE * (1 - read.guess.mean()) / 2
        working = [part for part in ("alignment", "adversary") if best[f"no_{part}"] > best.whole + margin]
        headline = (
            f"Tissue signal returns without the {' or the '.join(working)}."
            if working
            else "Neither the alignment nor the adversary is shown to remove tissue signal."
        )
        detail = (
            f"In the mapped folds the best probe reads {best.whole:.0%}: {best.no_alignment:.0%} without the "
            f"alignment within type, and {best.no_adversary:.0%} without the adversary. A random layer as "
            f"wide gives {best.random_projection:.0%}."
        )
        yield Finding(Verdict.note, headline, detail, "tissue_probes")


def _programs(results: Published) -> Iterator[Finding]:
    programs = results.frame("FROM programs ORDER BY p_value, program")
    if programs.fdr.isna().all():
        yield Finding(Verdict.untested, "No program could be tested.", reason_in(programs), "programs")
        return
    held = programs[(programs.fdr < SIGNIFICANT) & programs.recurs.astype(bool)]
    detail = f"{programs.recurs.sum()} of {counted(len(programs), 'program')} of genes recur in every fold."
    for side, rows in held.groupby(held.hazard_ratio.gt(1).map({True: "Worse", False: "Better"})):
        names = [row.name + " [may be technical]" * pd.notna(row.caution) for row in rows.itertuples()]
        detail += f" {side} survival: {'; '.join(names)}."
    claim = "held-out survival, given " + listed([*_recorded(results, *CLINICAL), "the other programs"])
    if len(held):
        headline = f"{counted(len(held), 'recurring program')} predict{'s' * (len(held) == 1)} {claim}."
        yield Finding(Verdict.held, headline, detail, "programs")
    else:
        yield Finding(Verdict.open, f"No recurring program is shown to predict {claim}.", detail, "programs")


def _subgroups(results: Published) -> Iterator[Finding]:
    groups = results.frame("FROM subgroups ORDER BY cluster")
    if len(groups) > 1:
        agreement = results.frame(
            "SELECT DISTINCT fold, agreement FROM mortality_cluster_matches"
        ).agreement.mean()
        are = (
            "recur in every fold"
            if agreement >= DISTINCT
            else "are cuts through a continuum, not distinct subtypes"
        )
        named = " ".join(f"Cluster {row.cluster}: {row.name}." for row in groups.itertuples())
        detail = (
            f"Between folds their adjusted Rand index is {agreement:.2f}; distinct is {DISTINCT}. {named}"
        )
        yield Finding(Verdict.note, f"The {len(groups)} clusters {are}.", detail, "subgroup_programs")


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
        detail += (
            f" {adjustment}, the highest third of the risk has a hazard ratio of {ratio} against the lowest."
        )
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
    anchor, genes = "survival_genes", results.frame("FROM survival_genes ORDER BY rank")
    if genes.fdr.isna().all():
        yield Finding(Verdict.untested, "No gene could be tested.", reason_in(genes, "No events."), anchor)
        return
    recorded, held = listed(_recorded(results, *CLINICAL)), genes[genes.significant.astype(bool)]
    claim = "with survival within cancer type" + f", beyond {recorded}" * bool(recorded)
    test = f"Each of {counted(len(genes), 'gene')} is tested alone, at an FDR of {SIGNIFICANT}."
    if held.empty:
        yield Finding(Verdict.open, f"No gene is shown to go {claim}.", test, anchor)
        return
    named = [
        f" The first {side} ones: {listed(rows.gene.head(8).tolist())}."
        for side, rows in held.groupby("direction")
    ]
    headline = f"{counted(len(held), 'gene')} {'goes' if len(held) == 1 else 'go'} {claim}."
    yield Finding(Verdict.held, headline, test + "".join(named), anchor)

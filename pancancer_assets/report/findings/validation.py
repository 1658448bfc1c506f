"""What held, and what did not, in a line's validation cohorts."""

from collections.abc import Iterator
from dataclasses import replace

from pancancer_assets.report.findings import common
from pancancer_assets.report.findings.common import Finding, Verdict, score_of
from pancancer_assets.report.published import Published

_HEADLINES = {
    "mortality": ("within_type_c", "Pooled within cohort and type, the C", "survival"),
    "response": ("auc", "Pooled within cohort, the AUC", "response"),
}


def findings(results: Published, line: str) -> Iterator[Finding]:
    name = f"{line}_validation"
    if not results.has(name, f"{name}_scores"):
        return
    metric, called, outcome = _HEADLINES[line]
    scores = results.frame(f"FROM {name}_scores WHERE metric = ? ORDER BY subset, model", metric)
    pooled, each = (
        scores.query("subset_kind == 'all'"),
        scores.query("subset_kind != 'all' and role == 'main'"),
    )
    found = []
    if len(pooled):
        listing = "; ".join(
            f"{row.subset} {score_of(row)}" for _, row in each.dropna(subset="value").iterrows()
        )
        found += [common.against_chance(pooled, outcome, called, name, f" By cohort: {listing}.")]
        found += common.against_baselines(pooled, name)
    for finding in [*found, *common.input_checks(results, name)]:
        headline = f"In the validation cohorts, {finding.headline[0].lower()}{finding.headline[1:]}"
        yield replace(finding, headline=headline, anchor=name)
    for row in results.rows(f"SELECT cohort, reason FROM {name} WHERE reason IS NOT NULL ORDER BY cohort"):
        headline = f"The validation cohort {row['cohort']} could not be scored."
        yield Finding(Verdict.untested, headline, f"The reason: {row['reason']}.", name)

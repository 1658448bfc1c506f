"""The whole product on simulated studies whose outcomes are shuffled: how often it claims something."""

import duckdb
import pandas as pd
import pytest

from pancancer_assets.report.findings import mortality, response
from pancancer_assets.report.findings.common import Verdict
from pancancer_assets.report.published import Published
from pancancer_assets.study.simulate import write_simulated_study
from pancancer_assets_tests.conftest import with_quick_settings
from pancancer_assets_tests.mortality.helpers import build

SIZES = {
    "large": {"patients": 600, "cancer_types": 3, "response_patients": 300, "response_cohorts": 3},
    "small": {"patients": 60, "cancer_types": 2, "response_patients": 45, "response_cohorts": 1},
    "tiny": {"patients": 25, "cancer_types": 1, "response_patients": 16, "response_cohorts": 1},
}
SETTINGS = [
    *("mortality.folds=5", "mortality.bootstrap_samples=200", "mortality.controls=[permuted_labels]"),
    *("response.folds=5", "response.bootstrap=200", "response.controls=[permuted_labels]"),
    *("mortality.snapshots=[]", "mortality.clusters.leiden.stability_repeats=0", "response.snapshots=[]"),
]
# Each table's flag, as SQL. A study fires if any row has it.
FLAGS = {
    "survival_genes": "significant",
    "programs": "fdr < 0.05",
    "cluster_enrichment": "q_value < 0.05",
    "prognostic_enrichment": "q_value < 0.05",
    "mortality_cluster_hazards": "p_value < 0.05 AND adjusted AND risk_group = 'high' AND fold = 'cv'",
    "pathway_evidence": "significant",
    "response_gene_evidence": "fdr < 0.05",
    "gene_attributions": "prioritized",
    "latent_associations": "significant AND fold = 'final'",
    "pathway_enrichment": "fdr < 0.05",
}
# Here each row is a test of its own, so the share of rows is counted.
TESTS = {
    "mortality_scores": "metric = 'within_type_c' AND (ci_low > 0.5 OR ci_high < 0.5)",
    "response_scores": "metric = 'auc' AND (ci_low > 0.5 OR ci_high < 0.5)",
    "mortality_cluster_tests": "p_value < 0.05",
    "response_survival_tests": "p_value < 0.05",
    "latent_separation": "p_value < 0.05",
    "pathway_evidence": "p_value < 0.05",
    "survival_genes": "p_value < 0.05",
    "programs": "p_value < 0.05",
}
CLAIMS = {
    "predicts survival": ("predicts survival", Verdict.held),
    "adds to clinical data": ("Expression adds", Verdict.held),
    "predicts response": ("predicts response", Verdict.held),
    "beats every baseline": ("beats every", Verdict.held),
    "the BDVAE helps": ("The BDVAE", Verdict.held),
    "beats the response rate": ("as a forecast", Verdict.held),
    "responders lie apart": ("in latent space", Verdict.held),
    "clusters differ": ("clusters differ", Verdict.held),
    "a gene goes with survival": ("with survival", Verdict.held),
    "a program predicts survival": ("recurring program", Verdict.held),
    "a pathway goes with response": ("with response", Verdict.held),
    "worse than chance": ("worse than chance", Verdict.failed),
    "the control is not at chance": ("shuffled outcomes", Verdict.failed),
}


def fired(folder, size, seed):
    """For one shuffled study: 1 or 0 for each claim and flag, and each table's share of false tests."""
    study = write_simulated_study(folder, genes=200, seed=seed, shuffle_seed=seed, **SIZES[size])
    built, connection = build(with_quick_settings(study), folder / "lake", *SETTINGS), duckdb.connect()
    summaries = ["mortality_patients", "mortality_cluster_summary", "response_cluster_summary"]
    for table in {*FLAGS, *TESTS, *summaries}:
        connection.register(table, built.read(table))
    results = Published(connection)
    found = [*mortality.findings(results), *response.findings(results)]
    rates = {
        f"finding: {name}": any(words in each.headline and each.verdict is verdict for each in found)
        for name, (words, verdict) in CLAIMS.items()
    }
    for table, flag in FLAGS.items():
        rates[f"any flag: {table}"] = bool(results.rows(f"FROM {table} WHERE {flag}"))
    for table, test in TESTS.items():
        tested = test.split(" AND ")[0] if "metric" in test else "true"
        given = "ci_low < ci_high" if "metric" in test else "p_value IS NOT NULL"
        query = f"SELECT avg(({test})::INTEGER) AS share FROM {table} WHERE {tested} AND {given}"
        rates[f"share of tests: {table}"] = results.rows(query)[0]["share"]
    return rates


def test_a_tiny_shuffled_study_claims_nothing(tmp_path):
    rates = fired(tmp_path, "tiny", 1)
    assert not [name for name, value in rates.items() if value and not name.startswith("share")]
    assert rates["share of tests: response_scores"] is rates["share of tests: latent_separation"] is None


@pytest.mark.long
@pytest.mark.parametrize("size", SIZES)
def test_nothing_fires_above_its_stated_rate(tmp_path, size):
    runs = pd.DataFrame([fired(tmp_path / str(seed), size, seed) for seed in range(1, 41)], dtype=float)
    print(runs.mean().round(3).to_string())
    # A true rate of 5% passes 6 in 40 about once in 300 times.
    assert runs.mean().max() <= 0.15
    assert runs.filter(like="share").mean().max() <= 0.08

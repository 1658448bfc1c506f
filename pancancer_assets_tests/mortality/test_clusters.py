import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats

from pancancer_assets.mortality.subgroups.annotation import (
    enrich_clusters,
    if_clusters_hold,
    look_up_prognosis,
)
from pancancer_assets.mortality.subgroups.marker_genes import explain_clusters
from pancancer_assets.mortality.subgroups.survival import cluster_survival, match_clusters
from pancancer_assets.study.mortality import ClusterGenes
from pancancer_assets_tests.mortality.helpers import toy_fold

FOLD = toy_fold()
TREES = {"trees": 10, "depth": 2}


def survival_of(labels):
    table = FOLD.keys.assign(
        fold="0",
        split="test",
        cluster=labels,
        risk_order=(labels + 0.5) / (labels.max() + 1),
        risk_third=np.where(labels, "high", "low"),
        time=FOLD.outcome.time,
        event=FOLD.outcome.event.astype(int),
    )
    matches = pd.DataFrame({"fold": "0", "cluster": np.unique(labels), "subgroup": np.unique(labels)})
    tests, _, hazards, _ = cluster_survival(table, matches, FOLD.patients)
    return tests.set_index(["fold", "test"]), hazards.query("fold == 'cv'").set_index(
        ["adjusted", "risk_group"]
    )


def test_clusters_of_risk_show_a_trend_with_lifelines_hazard_ratio():
    high = (FOLD.x[:, :8].sum(axis=1) > 0).astype(int)
    tests, hazards = survival_of(high)
    frame = FOLD.patients[["os_time", "os_event", "cancer_type"]].assign(high=high)
    expected = CoxPHFitter().fit(frame, "os_time", "os_event", strata="cancer_type").hazard_ratios_["high"]
    assert hazards.hazard_ratio[False].to_dict() == pytest.approx({"low": 1, "high": expected}, rel=1e-3)
    z = tests.statistic["0", "trend"]
    assert z > 4
    assert tests.p_value["cv", "trend"] == pytest.approx(2 * stats.norm.sf(z), rel=1e-6, abs=0)


def test_clusters_that_are_only_the_types_pass_no_stratified_test():
    tests, _ = survival_of(np.arange(240) % 3)
    assert tests.statistic["cv", "type_ami"] == 1
    assert tests.p_value["0", "logrank_unstratified"] < 0.05
    assert np.isnan(tests.p_value["cv", "trend"])
    assert tests.reason["cv", "trend"]


def test_one_cluster_gives_reasons_and_no_genes():
    labels = np.zeros(240, int)
    assert survival_of(labels)[0].reason["cv", "trend"] == "only one group"
    report, genes, _ = explain_clusters(FOLD, labels, ClusterGenes(**TREES), 0)
    assert report.reason.item() == "one cluster"
    assert genes.empty


@pytest.mark.parametrize("share", [None, 0.3])
@pytest.mark.parametrize("count", [2, 5])
def test_a_clusters_own_gene_leads_even_beside_a_cluster_of_one(count, share):
    labels = FOLD.x[:, 20 : 20 + count].argmax(axis=1)
    labels[0] = count
    report, genes, values = explain_clusters(FOLD, labels, ClusterGenes(**TREES, training_share=share), 0)
    leading = genes[
        (genes["rank"] <= 3) & (genes.gene == [f"G{20 + cluster:03d}" for cluster in genes.cluster])
    ]
    assert len(leading) >= count - 1
    assert (leading.mean_difference > 0).all()
    support = report.set_index("label").support["macro avg"]
    assert support == pytest.approx(len(FOLD.training) * (1 - (share or 0)), abs=2)
    point = values[(values.cluster == 0) & (values.gene == "G020")]
    assert point.shap.corr(point.expression) > 0.5


BACKGROUND = pd.Series([f"C{number}orf1" for number in range(200)])
LEADING = pd.DataFrame({"cluster": 0, "gene": BACKGROUND[:10], "rank": range(1, 11), "expression": "low"})


def test_enrichment_is_fishers_test_against_the_measured_genes():
    sets = {"a, b: c/d": [*BACKGROUND[4:24], "UNMEASURED"], "elsewhere": BACKGROUND[100:120]}
    table = pd.DataFrame(
        [("file", name, gene) for name in sets for gene in sets[name]], columns=["source", "gene_set", "gene"]
    )
    (row,) = enrich_clusters(LEADING, BACKGROUND, table).itertuples()
    expected = stats.fisher_exact([[6, 4], [14, 176]], alternative="greater").pvalue
    assert (row.gene_set, row.overlap, row.set_size) == ("a, b: c/d", 6, 20)
    assert (row.p_value, row.q_value) == pytest.approx((expected, 2 * expected))
    assert row.genes.split(";") == BACKGROUND[4:10].tolist()
    assert enrich_clusters(LEADING, BACKGROUND, table[table.gene_set == "elsewhere"]).empty


def test_only_prognostic_calls_of_measured_genes_count():
    genes = [*BACKGROUND[:30], "UNMEASURED"]
    calls = pd.DataFrame(
        {"gene": genes, "cancer": "x", "direction": "unfavorable", "prognostic": np.arange(31) >= 4}
    )
    ribbons, tests = look_up_prognosis(LEADING, 10, BACKGROUND, calls)
    row = tests.set_index("direction").loc["unfavourable"]
    assert ribbons.gene.tolist() == BACKGROUND[4:10].tolist()
    assert row.background_rate == 26 / 200
    assert row.p_value == pytest.approx(stats.fisher_exact([[6, 4], [20, 170]], alternative="greater").pvalue)
    assert row.implies == "better survival" and set(ribbons.implies) == {"better survival"}


def test_high_and_low_genes_are_tested_apart():
    sets = pd.DataFrame({"source": "file", "gene_set": np.repeat(["up", "down"], 5), "gene": BACKGROUND[:10]})
    found = enrich_clusters(LEADING.assign(expression=np.repeat(["high", "low"], 5)), BACKGROUND, sets)
    assert dict(zip(found.gene_set, found.expression, strict=True)) == {"up": "high", "down": "low"}


@pytest.mark.parametrize(("z", "p_value", "kept"), [(4, 0.001, True), (1, 0.3, False), (-4, 0.001, False)])
def test_enrichment_is_tested_only_if_held_out_patients_bear_the_clusters_out(z, p_value, kept):
    tests = pd.DataFrame([{"fold": "cv", "test": "trend", "statistic": z, "p_value": p_value}])
    (row,) = if_clusters_hold(pd.DataFrame({"p_value": [1e-9], "q_value": [1e-7]}), tests).itertuples()
    assert (row.q_value < 0.05) == kept == (row.reason is None)


def test_ribbons_follow_the_genes_that_recur_in_most_cancers_and_tests_do_not():
    calls = pd.DataFrame({"gene": BACKGROUND[[0, 8, 8, 9, 9, 9]], "cancer": list("aababc")})
    ribbons, tests = look_up_prognosis(
        LEADING, 2, BACKGROUND, calls.assign(direction="favorable", prognostic=True)
    )
    assert set(ribbons.gene) == set(BACKGROUND[8:10])
    assert tests.set_index("direction").prognostic["any"] == 1


def test_clusters_are_matched_across_folds_by_their_training_patients():
    labels = np.arange(240) % 3
    final, fold = (
        FOLD.keys.assign(fold=name, cluster=own) for name, own in (("final", labels), ("0", 2 - labels))
    )
    fold.loc[FOLD.held_out, "cluster"] = 0
    matches = match_clusters(pd.concat([final, fold]))
    assert matches.subgroup.tolist() == [2, 1, 0]
    assert (matches[["overlap", "agreement"]] == 1).all(axis=None)

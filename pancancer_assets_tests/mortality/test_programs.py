"""Programs, the aligned feature layer, and subgroups, on a simulated cohort whose programs are planted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from lifelines import CoxPHFitter
from scipy import stats
from sklearn.decomposition import FactorAnalysis

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.mortality.model.alignment import AlignedLayer, Normalizer
from pancancer_assets.mortality.model.network import FEATURE_LAYER, PROGRAMS, UNALIGNED
from pancancer_assets.mortality.model.training import trained
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.mortality.programs.artefacts import artefacts
from pancancer_assets.mortality.programs.factors import varimax_factors
from pancancer_assets.mortality.programs.hazards import held_out_scores, program_hazards
from pancancer_assets.mortality.programs.matching import match_programs
from pancancer_assets.mortality.programs.subgroups import Subgroups
from pancancer_assets.mortality.subgroups.clusters import find_clusters
from pancancer_assets.mortality.tissue.probes import probe_layers
from pancancer_assets.study.analysis import Umap
from pancancer_assets.study.mortality import Clusters, Explainer
from pancancer_assets_tests.mortality.helpers import RIGOROUS, toy_cohort, toy_fold

RNG = np.random.default_rng(5)
COUNT, KIND = 1500, np.arange(1500) % 3
TRUTH = RNG.standard_normal((COUNT, 4))
EFFECTS = np.column_stack(
    [np.full(COUNT, 0.7), np.full(COUNT, -0.7), np.where(KIND == 0, 0.8, 0), np.zeros(COUNT)]
)
DEATH, FOLLOWED = RNG.exponential(1500 / np.exp((TRUTH * EFFECTS).sum(axis=1))), RNG.uniform(200, 4000, COUNT)
PATIENTS = toy_cohort(COUNT).patients.assign(
    os_time=np.minimum(DEATH, FOLLOWED), os_event=(DEATH <= FOLLOWED) * 1
)
# The types differ in each program's spread, which centring leaves in place.
SPREADS = np.array([[0.6, 1, 2.5, 1], [2, 0.6, 1, 1], [1, 2, 0.6, 2.5]])[KIND]
EXPRESSION = (
    9 + np.pad(np.repeat(TRUTH * SPREADS, 15, axis=1), ((0, 0), (0, 240))) + RNG.standard_normal((COUNT, 300))
)
COHORT = Cohort(PATIENTS, toy_cohort(3, 300).genes, EXPRESSION.astype(np.float32))
FOLD = toy_fold(COHORT)


@pytest.fixture(scope="module")
def network():
    return trained(
        FOLD, replace(RIGOROUS, network=RIGOROUS.network.model_copy(update={"features": 6})), 0, 10
    )


def test_the_factors_are_scikit_learns():
    x = FOLD.x * np.linspace(0.5, 2, 300, dtype=np.float32)
    theirs = FactorAnalysis(4, tol=1e9, svd_method="lapack", rotation="varimax").fit(x).components_
    ours = varimax_factors(x, 4).T
    twins = np.abs(theirs @ ours.T).argmax(axis=1)
    np.testing.assert_allclose(np.abs(ours[twins]), np.abs(theirs), atol=0.02)


def test_each_planted_program_is_recovered_in_held_out_patients(network):
    scores = network.read(FOLD, (PROGRAMS,))[PROGRAMS][FOLD.held_out]
    assert np.corrcoef(scores.T, TRUTH[FOLD.held_out].T)[:4, 4:].max(axis=0).min() > 0.9


def test_alignment_hides_the_types_spreads_and_keeps_the_layers_rank(network):
    layers = network.read(FOLD, (FEATURE_LAYER, UNALIGNED))
    probes = probe_layers(FOLD, layers, 0).groupby("layer")[["accuracy", "effective_rank"]].max()
    assert probes.accuracy[FEATURE_LAYER] < 0.45 < 0.6 < probes.accuracy[UNALIGNED]
    assert probes.effective_rank[FEATURE_LAYER] > 5.8


def test_alignment_keeps_each_types_order_of_risk_even_beyond_its_training_range():
    parts, factors = (
        torch.tensor(each, dtype=torch.float32) for each in (EXPRESSION[:, :2], TRUTH * SPREADS)
    )
    layer, kinds = AlignedLayer(60, 4, 2, 4).eval(), torch.tensor(KIND + 1)
    layer.programs.fit(factors[:150], kinds[:150])
    layer.fit(parts[:150], factors[:150], kinds[:150])
    risk = (layer(parts, factors, kinds) @ layer.readout).sum(dim=1)
    for kind in range(3):
        assert stats.spearmanr(risk[kind == KIND], parts.sum(dim=1)[kind == KIND]).statistic > 0.99999


def test_no_outcome_shapes_the_programs(network):
    shuffled = PATIENTS.assign(os_time=PATIENTS.os_time.to_numpy()[::-1])
    recipe = replace(RIGOROUS, network=RIGOROUS.network.model_copy(update={"features": 6}))
    other = trained(toy_fold(replace(COHORT, patients=shuffled)), recipe, 1, 1)
    np.testing.assert_array_equal(*(each.read(FOLD, (PROGRAMS,))[PROGRAMS] for each in (network, other)))


def test_hazard_ratios_are_lifelines_and_a_program_of_one_type_is_heterogeneous():
    scores, patients = (
        pd.DataFrame(TRUTH, columns=pd.RangeIndex(1, 5, name="program")),
        PATIENTS.assign(stage="unknown", sex=None),
    )
    overall, by_type = program_hazards(scores, patients, Outcome.of(patients, "os"))
    frame = scores.add_prefix("p").join(patients[["age", "os_time", "os_event", "cancer_type"]])
    expected = CoxPHFitter().fit(frame, "os_time", "os_event", strata="cancer_type").hazard_ratios_
    np.testing.assert_allclose(overall.hazard_ratio, expected[:4], rtol=1e-3)
    assert (overall.fdr < 0.01).tolist() == [True, True, True, False]
    assert (overall.heterogeneity_p < 0.001).tolist() == [False, False, True, False]
    third = by_type[by_type.program == 3].set_index("cancer_type")
    assert third.ci_low["T0"] > 1.5 and third.hazard_ratio[["T1", "T2"]].between(0.85, 1.2).all()
    few, _ = program_hazards(scores[:25], patients[:25], Outcome.of(patients[:25], "os"))
    assert few.fdr.isna().all() and few.reason.str.contains("too few").all()


def test_subgroups_of_like_risk_differ_in_their_programs_and_new_patients_join_them(network):
    clusters, summary = find_clusters(FOLD, network, Explainer(), Clusters(), Umap(iterations=10), 0, False)
    means = pd.DataFrame(TRUTH).groupby(clusters.cluster.to_numpy()).mean().to_numpy()
    risk = summary.mean_risk.to_numpy()
    alike = np.abs(risk[:, None] - risk) < 0.3 * np.ptp(risk)
    assert (np.linalg.norm(means[:, None] - means, axis=2) * alike).max() > 0.8
    assert clusters.risk_third.value_counts(normalize=True).between(0.3, 0.37).all()
    scores, labels = network.read(FOLD, (PROGRAMS,))[PROGRAMS], clusters.cluster.to_numpy()
    for own in (labels, np.minimum(labels, 1), 0 * labels):
        rule = Subgroups.fit(scores[FOLD.training], own[FOLD.training], pd.Series(range(20)).astype(str))
        assert (rule.describe(scores).mortality_subgroup.astype(int) == own)[FOLD.held_out].mean() > 0.65


def test_twins_are_found_in_another_order_and_direction():
    final = pd.DataFrame(TRUTH[:200, :3], columns=[1, 2, 3])
    folds = {"final": final, "0": pd.DataFrame({1: -final[3], 2: final[1], 3: final[2]})[20:]}
    long = (
        pd.concat(folds, names=["fold", "gene"])
        .rename_axis(columns="program")
        .stack()
        .reset_index(name="loading")
    )
    matches = match_programs(long)
    assert matches.own_program.tolist() == [2, 3, 1]
    assert matches.correlation.tolist() == pytest.approx([1, 1, -1])


def test_a_program_that_follows_library_quality_or_the_cohort_is_flagged():
    cohorts = np.where(np.arange(COUNT) < 700, "a", "b")
    expression = COHORT.expression + 3 * np.outer(cohorts == "a", np.arange(300) // 15 == 1).astype(
        np.float32
    )
    names = COHORT.genes.replace({"G000": "MT-CO1"})
    genes = names[:60].assign(program=np.arange(60) // 15, loading=0.8)
    flags = artefacts(pd.DataFrame(TRUTH), genes, Cohort(PATIENTS.assign(cohort=cohorts), names, expression))
    assert flags.caution.fillna("").tolist() == [
        "follows mitochondrial transcripts",
        "differs by cohort",
        "",
        "",
    ]


def test_the_simulated_studys_programs_are_named_and_its_survival_program_is_found(small_build):
    programs = small_build.read("programs").sort_values("p_value")
    first = programs.iloc[0]
    assert first.recurs and first.fdr < 1e-6
    assert ("harmful" in first.gene_set) == (first.gene_set.startswith("low") != (first.hazard_ratio > 1))
    assert programs.gene_set.dropna().nunique() >= 6


def test_programs_of_noise_are_called_at_their_stated_rate_with_few_events():
    p_values = []
    for rng in np.random.default_rng(0).spawn(30):
        patients = PATIENTS.iloc[rng.permutation(COUNT)[:150]].assign(
            cancer_type="T", os_event=np.arange(150) % 5 < 3
        )
        scores = pd.DataFrame(
            rng.standard_normal((150, 14)), patients.index, pd.RangeIndex(1, 15, name="program")
        )
        p_values += program_hazards(scores, patients, Outcome.of(patients, "os"))[0].p_value.tolist()
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.07


def test_a_lone_patient_leaves_no_trace_in_the_alignment():
    values, kinds = torch.tensor(TRUTH[:101], dtype=torch.float32), torch.tensor([1, 2] * 50 + [0])
    with_her, without = (
        Normalizer(3, 4, 4).fit(values[:count], kinds[:count]).state_dict() for count in (101, 100)
    )
    torch.testing.assert_close(with_her, without)


def test_a_program_without_a_twin_in_every_fold_gets_no_invented_scores():
    rows = FOLD.keys[:4].assign(fold=list("0011"), split="test", scores=[np.ones(2, "f")] * 4)
    matches = pd.DataFrame(
        {"fold": list("001"), "program": [1, 2, 1], "own_program": [1, 2, 2], "correlation": -1.0}
    )
    assert held_out_scores(rows, matches, PATIENTS[:4]).to_dict("list") == {1: [-1.0] * 4}

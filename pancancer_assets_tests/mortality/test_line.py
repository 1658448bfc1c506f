"""The whole line on simulated studies."""

import json

import numpy as np
import pandas as pd
import pytest

from pancancer_assets.mortality.model.network import FEATURE_LAYER
from pancancer_assets_tests.mortality.helpers import build, cluster_tests, headline, run_line, simulated

BRIEF = ["mortality.epochs=3", "mortality.snapshots=[3]", "mortality.controls=[]"]


@pytest.fixture(scope="module")
def planted(small_study):
    return json.loads((small_study.parent / "truth.json").read_text())["survival_genes"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return simulated(folder, patients=120), folder / "lake"


def test_the_model_finds_the_planted_signal_and_its_control_does_not(small_build):
    scores = headline(small_build)
    assert scores.ci_low["dann"] > 0.6
    assert scores.difference_high[["cancer_type", "clinical", "permuted_labels"]].max() < 0
    assert scores.role.value_counts()["main"] == 1


def test_every_model_predicts_every_patient_once_from_the_fold_that_held_them_out(small_build):
    held_out = small_build.read("mortality_folds").query("split == 'test'")
    for _, rows in small_build.read("mortality_predictions").groupby("model"):
        assert sorted(zip(rows.fold, rows.patient_id, strict=True)) == sorted(
            zip(held_out.fold, held_out.patient_id, strict=True)
        )


def test_the_planted_genes_lead_with_their_directions(small_build, planted):
    top = small_build.read("survival_genes").head(len(planted))
    found = top[top.gene.isin(planted)]
    assert len(found) >= 0.75 * len(planted)
    assert (np.sign(found.effect) == found.gene.map(planted)).all()
    assert ((found.direction == "unfavourable") == (found.cox_z > 0)).all()
    assert (found.folds_agreeing == found.folds).all()
    assert found.types_agreeing.sum() > 0.9 * found.types.sum()


def test_clusters_differ_in_survival_not_in_type(small_build):
    tests = cluster_tests(small_build)
    assert tests.statistic["trend"] > 0
    assert tests.p_value["trend"] < 0.001
    assert tests.statistic["type_ami"] < 0.05


def test_the_clusters_genes_are_planted_and_annotated(small_build, planted):
    assert (
        small_build.read("cluster_genes").query("cluster == 0 and rank <= 5").gene.isin(planted).mean() > 0.5
    )
    assert small_build.read("cluster_enrichment").q_value.min() < 0.01
    assert small_build.read("prognostic_enrichment").p_value.min() < 0.01


def test_the_feature_layer_holds_no_tissue(small_build):
    probes = small_build.read("tissue_probes").query("layer == @FEATURE_LAYER")
    assert (probes.accuracy - probes.majority_share).max() < 0.08
    assert (probes.layer == FEATURE_LAYER).sum() == 6


def test_shuffled_labels_fall_to_chance(tmp_path):
    built = build(
        simulated(tmp_path, patients=500, shuffle_seed=1), tmp_path / "lake", "mortality.controls=[]"
    )
    assert headline(built).value.sub(0.5).abs().max() < 0.06
    assert cluster_tests(built).p_value["trend"] > 0.01


def test_one_cancer_type_is_an_ordinary_study(tmp_path):
    options = ["mortality.controls=[]", "mortality.leave_type_out=true", "mortality.lambda_sweep=[0]"]
    built = run_line(build(simulated(tmp_path, cancer_types=1, gene_sets=0), tmp_path / "lake", *options))
    assert headline(built).value["dann"] > 0.6
    assert set(built.read("tissue_probes").reason) == {"one cancer type"}
    assert cluster_tests(built).reason["type_ami"] == "one cancer type"


def test_a_study_of_twelve_patients_runs_and_explains_its_gaps(tmp_path):
    built = run_line(build(simulated(tmp_path, patients=12), tmp_path / "lake", *BRIEF))
    scores = built.read("mortality_scores")
    assert scores.value.isna().any()
    assert scores.reason[scores.value.isna()].notna().all()


def test_the_paper_preset_runs_with_a_held_out_final_fold(tiny):
    sizes = ["mortality.network.features=32", "mortality.network.head_units=32"]
    built = run_line(build(*tiny, "preset=paper", *BRIEF, *sizes))
    history = built.read("dann_history").query("fold == 'final'")
    assert history.groupby("split").label_accuracy.count().to_dict() == {"test": 3, "train": 3}
    assert headline(built, "final").n["dann"] == 24
    assert set(built.read("layer_scores")["sample"]) == {"training", "held_out"}


def test_maps_of_epochs_that_are_not_kept_equal_those_from_disk(tiny):
    every = ["mortality.epochs=3", "mortality.snapshots=all"]
    replayed, stored = (
        build(*tiny, *every, "mortality.keep_epochs=[1]"),
        build(*tiny, *every, "mortality.keep_epochs=[1, 2]"),
    )
    pd.testing.assert_frame_equal(
        replayed.read("layer_manifolds"), stored.read("layer_manifolds"), check_exact=True
    )
    assert set(replayed.read("layer_shap").epoch) == {1, 3}
    assert set(replayed.read("layer_scores").epoch) == {1, 2, 3}


def test_the_plateau_rule_chooses_a_kept_snapshot_by_the_maps(tiny):
    built = build(*tiny, "mortality.epochs=3", "mortality.snapshots=[1, 2]", "mortality.select_epoch=plateau")
    scores = built.read("dann_epoch_scores", fold="0").set_index("epoch").score
    chosen = built.read("dann_selected_epochs", fold="0").epoch.item()
    assert scores.abs().max() < 0.4
    assert scores[chosen] >= scores.max() - 0.1 * np.ptp(scores)


def test_a_new_leiden_resolution_retrains_nothing(tiny):
    build(*tiny, *BRIEF).read("mortality_clusters", fold="0")
    again = build(*tiny, *BRIEF, "mortality.clusters.leiden.resolution=2")
    again.read("mortality_clusters", fold="0")
    assert [step.name for step, _ in again.computed] == ["mortality_clusters"]


def test_the_signal_carries_to_unseen_types_on_the_other_endpoint(tmp_path):
    options = ["mortality.endpoint=pfi", "mortality.leave_type_out=true", "mortality.controls=[]"]
    built = build(simulated(tmp_path), tmp_path / "lake", *options)
    patients = built.read("mortality_patients")
    predictions = built.read("leave_type_out_predictions").merge(patients, on="patient_id")
    assert (predictions.fold == predictions.cancer_type).all()
    assert headline(built, "leave_type_out").value["dann"] > 0.6
    assert built.read("mortality_types").events.sum() == patients.pfi_event.sum() != patients.os_event.sum()


def test_a_program_that_is_low_in_the_best_cluster_is_called_low_everywhere(small_build, planted):
    genes = small_build.read("cluster_genes").query("cluster == 0 and gene in @planted")
    assert (genes.expression == genes.gene.map(planted).map({1: "low", -1: "high"})).all()
    sets = small_build.read("cluster_enrichment").query("cluster == 0 and q_value < 0.05")
    sets = sets[sets.gene_set.str.endswith("program")]
    assert dict(zip(sets.gene_set, sets.expression, strict=True)) == {
        "simulated_harmful_program": "low",
        "simulated_protective_program": "high",
    }
    calls = small_build.read("prognostic_genes").query("cluster == 0 and gene in @planted")
    assert set(calls.implies) == {"better survival"}

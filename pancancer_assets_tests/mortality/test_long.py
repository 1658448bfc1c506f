"""The real studies."""

import json

import numpy as np
import pytest

from pancancer_assets.mortality.model.network import FEATURE_LAYER
from pancancer_assets_tests.mortality.helpers import build, cluster_tests, headline, run_line

pytestmark = pytest.mark.long


def test_the_default_model_predicts_survival_without_tissue_in_18_types(shared_data, tmp_path):
    scores, probes = [], []
    for seed in range(3):
        built = build(
            shared_data.parent / "studies" / "tcga18.yaml", tmp_path, f"seed={seed}", "mortality.controls=[]"
        )
        scores.append(headline(built).value)
        features = built.read("tissue_probes").loc[lambda table: table.layer == FEATURE_LAYER]
        probes.append(features.groupby("fold").accuracy.max().mean())
        tests = cluster_tests(built)
        assert tests.statistic["trend"] > 0
        assert tests.p_value["trend"] < 0.01
        assert tests.statistic["type_ami"] < 0.03
        programs = built.read("programs")
        assert programs.recurs.sum() >= 6 and (programs.recurs & (programs.fdr < 0.05)).sum() >= 3
    mean = sum(scores) / len(scores)
    assert mean["dann"] >= 0.665
    assert mean["linear"] >= mean["dann"] - 0.01
    assert mean["ridge_cox"] >= 0.65
    assert mean["dann_clinical"] >= 0.70
    assert np.mean(probes) <= 0.24


def test_the_genome_wide_study_runs(shared_data, tmp_path):
    built = run_line(build(shared_data.parent / "studies" / "tcga_genomewide.yaml", tmp_path))
    assert headline(built).value["dann"] > 0.55
    assert set(built.read("dann_scalers").genes) == {4000}


def test_seven_microarray_cohorts_are_validated_from_one_study_file(shared_data, tmp_path):
    units = {"blca_gse1827": "log2(ratio)", "ov_gse51088": "log10(ratio)"}
    cohorts = [
        {
            "name": folder.name,
            "expression": str(folder / "expression.tsv.gz"),
            "unit": units.get(folder.name, "log2(intensity)"),
            "clinical": str(folder / "clinical.tsv"),
        }
        for folder in sorted((shared_data / "external").iterdir())
        if folder.name != "stad_acrg_gse62254"
    ]
    study = shared_data.parent / "studies" / "tcga18.yaml"
    built = build(study, tmp_path, f"mortality.validation_cohorts={json.dumps(cohorts)}")
    assert (built.read("mortality_validation").scored > 40).tolist() == [True] * 7
    scores = built.read("mortality_validation_scores").query("metric == 'within_type_c' and role == 'main'")
    assert scores.set_index("subset").ci_low["all"] > 0.55
    assert "reversed" not in set(built.read("validation_programs").verdict)

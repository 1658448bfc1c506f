"""The real studies."""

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

"""Slow checks: the demo, and the real cohorts."""

import json

import numpy as np
import pytest

from pancancer_assets.catalogue import CATALOGUE
from pancancer_assets.engine.build import Build
from pancancer_assets.study.load import load_study
from pancancer_assets.study.simulate import write_simulated_study
from pancancer_assets_tests.response.chain import built, headline
from pancancer_assets_tests.response.test_saved import assert_scores_like_its_fold

pytestmark = pytest.mark.long


def test_planted_pathways_rank_first_in_the_demo(tmp_path):
    build = Build(load_study(write_simulated_study(tmp_path, patients=0)), tmp_path / "lake", CATALOGUE)
    planted = json.loads((tmp_path / "truth.json").read_text())["response_pathways"]
    assert set(build.read("pathway_evidence").head(2)["pathway"]) == set(planted)


@pytest.fixture(scope="module")
def three_seeds(shared_data, tmp_path_factory):
    study, lake = shared_data.parent / "studies/ici7.yaml", tmp_path_factory.mktemp("ici7")
    return [
        Build(load_study(study, [f"seed={seed}", "response.controls=[]"]), lake, CATALOGUE)
        for seed in range(3)
    ]


def test_the_default_is_calibrated_and_near_burden_in_a_left_out_cohort(three_seeds):
    assert (
        np.mean([headline(build, "brier").loc["response_rate", "difference"] for build in three_seeds]) >= 0
    )
    assert -0.2 < np.mean([headline(build).loc["tmb", "difference"] for build in three_seeds]) < 0.01


@pytest.mark.xfail(strict=True, reason="a known miss: the default ties mutational burden on these cohorts")
def test_the_default_reaches_its_target_in_a_left_out_cohort(three_seeds):
    assert np.mean([headline(build).loc["bdvae_prior", "value"] for build in three_seeds]) >= 0.61


def test_a_model_trained_without_miao_scores_it_as_its_fold_does(three_seeds, tmp_path):
    assert_scores_like_its_fold(three_seeds[0], "miao_2018", tmp_path)


def test_liu_alone(shared_data, tmp_path):
    study = shared_data.parent / "studies/ici7.yaml"
    liu = load_study(study).response.cohorts[1].model_dump_json(exclude_defaults=True)
    build = built(study, tmp_path, f"response.cohorts=[{liu}]")
    assert headline(build).loc["bdvae_prior", "n"] == 118

from dataclasses import replace

import numpy as np
import pytest

from pancancer_assets.catalogue import CATALOGUE
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.eligibility import with_response
from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.harmonize import read_samples
from pancancer_assets.engine.build import Build
from pancancer_assets.errors import InputError
from pancancer_assets.response.saved.model import SavedResponse
from pancancer_assets.study.load import load_study
from pancancer_assets_tests.evaluation.applying import score, validate


def samples_of(build, name):
    files = next(cohort for cohort in build.study.response.cohorts if cohort.name == name)
    return read_samples(files, GeneIndex.from_table(build.read("gene_index")), with_response())


def assert_scores_like_its_fold(build, name, lake):
    line = build.study.response
    others = line.model_copy(update={"cohorts": [cohort for cohort in line.cohorts if cohort.name != name]})
    model = (
        Build(build.study.model_copy(update={"response": others}), lake, CATALOGUE)
        .read("response_model")["model"]
        .item()
    )
    samples = samples_of(build, name)
    expected = build.read("bdvae_predictions", name).query("role == 'main'")
    both = expected.merge(score(SavedResponse.from_bytes(model), samples.cohort, samples.variants))
    assert len(both) == len(expected)
    np.testing.assert_allclose(both["response_probability"], both["probability"], atol=1e-4)


@pytest.fixture(scope="module")
def model(small_build):
    return SavedResponse.from_bytes(small_build.read("response_model")["model"].item())


@pytest.fixture(scope="module")
def samples(small_build):
    return samples_of(small_build, "simulated_trial_1")


@pytest.mark.parametrize("preset", ["rigorous", "paper"])
def test_a_model_trained_without_a_cohort_scores_it_as_its_fold_does(small_study, tmp_path, preset):
    small = ["response.masks.latents=60", "response.network.decoder_width=16", "response.epochs=2"]
    whole = ["response.final_test_share=0", "response.require_mutations=false"]
    build = Build(load_study(small_study, [f"preset={preset}", *small, *whole]), tmp_path / "all", CATALOGUE)
    assert_scores_like_its_fold(build, "simulated_trial_2", tmp_path / "without")


def test_the_order_of_genes_and_samples_changes_nothing(model, samples):
    cohort, rng = samples.cohort, np.random.default_rng(0)
    rows, columns = (rng.permutation(size) for size in cohort.expression.shape)
    genes = cohort.genes.iloc[columns].reset_index(drop=True)
    shuffled = Cohort(cohort.patients, genes, cohort.expression[:, columns]).take(rows)
    first, second = score(model, cohort, samples.variants), score(model, shuffled, samples.variants[::-1])
    np.testing.assert_allclose(second["response_probability"], first["response_probability"][rows], atol=1e-6)
    assert first["response_note"].str.contains("depends on them").all()


def test_a_few_patients_are_scored_against_their_types_reference(model, samples):
    cohort = samples.cohort
    together = score(model, cohort, samples.variants)["response_probability"][:5]
    few = score(model, cohort.take(np.arange(5)), samples.variants, samples.scale)
    alone = score(model, cohort.take(np.array([3])), samples.variants, samples.scale)
    np.testing.assert_allclose(few["response_probability"], together, atol=0.05)
    assert alone["response_probability"].item() == pytest.approx(few["response_probability"][3], abs=1e-6)
    assert "does not depend on other samples" in alone["response_note"].item()


def test_one_patient_is_refused_without_a_comparable_reference(model, samples):
    one = samples.cohort.take(np.array([0]))
    with pytest.raises(InputError, match="none of 'sarcoma'"):
        score(model, replace(one, patients=one.patients.assign(cancer_type="sarcoma")), samples.variants)
    with pytest.raises(InputError, match="these are cpm"):
        score(model, one, samples.variants, "cpm")
    with pytest.raises(InputError, match="not comparable"):
        score(model, replace(one, expression=one.expression + 6), samples.variants)


def test_coverage_is_reported_and_too_little_is_refused(model, samples):
    cohort = samples.cohort

    def keeping(columns):
        return Cohort(cohort.patients, cohort.genes[columns], cohort.expression[:, columns])

    tenth = np.arange(len(cohort.genes)) % 10 == 0
    assert score(model, keeping(~tenth), samples.variants)["response_coverage"].between(0.7, 0.99).all()
    with pytest.raises(InputError, match="50% of the model's genes are needed"):
        score(model, keeping(tenth), samples.variants)


def test_validation_scores_the_labelled_patients_beside_the_baselines(model, samples):
    patients = samples.cohort.patients
    unsequenced = patients.assign(responder=patients["responder"][10:], has_mutations=False, tmb=np.nan)
    scores = validate(model, replace(samples.cohort, patients=unsequenced), samples.variants[:0])
    areas = scores.query("metric == 'auc' and subset_kind == 'all'").set_index("model")
    assert areas.loc["bdvae_prior", "n"] == len(patients) - 10
    assert areas.loc["bdvae_prior", "value"] > areas.loc["gep", "value"]
    assert np.isnan(areas.loc["tmb", "value"]) and "marker" in areas.loc["tmb", "reason"]


def test_a_kind_of_burden_that_training_lacked_still_counts(model, samples):
    on_panel = samples.cohort.patients.assign(tmb=np.nan, mutation_assay="panel")
    notes = score(model, replace(samples.cohort, patients=on_panel), samples.variants)["response_note"]
    assert notes.str.contains("No comparable mutational burden").equals(~on_panel["has_mutations"])


def test_the_model_names_no_patient(model, small_build):
    assert not any(
        name.encode() in model.to_bytes() for name in small_build.read("response_patients")["patient_id"]
    )

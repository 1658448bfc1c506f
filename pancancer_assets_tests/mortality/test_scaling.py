from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pancancer_assets.errors import InputError
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.scaling import Scaler, fit_scaler, gene_moments
from pancancer_assets.study.mortality import PAPER, Inputs, Mortality
from pancancer_assets_tests.mortality.helpers import PLANTED, toy_cohort, toy_split

COHORT = toy_cohort()
TRAINING = toy_split(240) != "test"


def test_the_paper_scaling_is_a_z_score_of_the_training_patients():
    expected = StandardScaler().fit(COHORT.expression[TRAINING]).transform(COHORT.expression)
    scaler = fit_scaler(COHORT, TRAINING, Inputs(**PAPER["inputs"]))
    np.testing.assert_allclose(scaler.transform(COHORT), expected, atol=1e-5)


def test_centring_within_type_is_the_least_squares_residual():
    types = OneHotEncoder(sparse_output=False).fit_transform(COHORT.patients[["cancer_type"]])
    residual = COHORT.expression - LinearRegression().fit(
        types[TRAINING], COHORT.expression[TRAINING]
    ).predict(types)
    scaled = fit_scaler(COHORT, TRAINING, Inputs(clip=None)).transform(COHORT)
    np.testing.assert_allclose(scaled, residual / residual[TRAINING].std(axis=0), atol=1e-4)


def test_the_filter_keeps_genes_that_vary_within_types():
    assert fit_scaler(COHORT, TRAINING, Inputs(max_genes=PLANTED)).columns.tolist() == list(range(PLANTED))


def test_a_cohorts_offset_and_missing_genes_leave_no_trace():
    second = np.arange(240) >= 120
    expression = COHORT.expression + 3 * second[:, None].astype(np.float32)
    expression[second, 0], expression[:, 1] = np.nan, 5
    cohort = replace(
        COHORT, patients=COHORT.patients.assign(cohort=np.where(second, "b", "a")), expression=expression
    )
    scaler = Scaler.from_bytes(fit_scaler(cohort, TRAINING, Inputs(clip=None)).to_bytes())
    x = scaler.transform(cohort)
    assert 1 not in scaler.columns
    assert not x[second, 0].any()
    np.testing.assert_allclose(x[second & TRAINING].mean(axis=0), 0, atol=1e-5)


def test_a_type_seen_only_in_held_out_patients_is_still_scaled():
    cohort = replace(COHORT, patients=COHORT.patients.assign(cancer_type=np.where(TRAINING, "seen", "new")))
    assert np.isfinite(fit_scaler(cohort, TRAINING, Inputs()).transform(cohort)).all()


def test_a_type_for_every_patient_is_refused():
    cohort = replace(COHORT, patients=COHORT.patients.assign(cancer_type=COHORT.patients.patient_id))
    with pytest.raises(InputError, match="cancer_type"):
        fit_scaler(cohort, TRAINING, Inputs())


def test_an_endpoint_that_nobody_has_is_refused():
    with pytest.raises(InputError, match="pfi_time"):
        Fold.fitted(COHORT, toy_split(240), Inputs(), "pfi")


@pytest.mark.parametrize(
    ("settings", "snapshots", "kept"),
    [
        ({"epochs": 7, "snapshots": [1, 5, 499]}, [1, 5, 7], [1, 5, 7]),
        ({"epochs": 4, "snapshots": "all", "keep_epochs": [2]}, [1, 2, 3, 4], [2, 4]),
        ({"epochs": 81, "snapshots": "all"}, list(range(1, 82)), [1, 5, 10, 50, 70, 81]),
        ({"epochs": 9, "snapshots": [3], "keep_epochs": [5]}, [3, 5, 9], [5, 9]),
    ],
)
def test_kept_epochs_are_snapshots_and_include_the_last(settings, snapshots, kept):
    line = Mortality.model_construct(**settings)
    assert (line.snapshot_epochs, line.kept_epochs) == (snapshots, kept)


def test_moments_are_numpys_for_constant_faint_and_partly_measured_genes():
    x = np.random.default_rng(0).normal(12, [2, 0.002, 0, 1, 1], (200, 5)).astype(np.float32)
    x[:150, 3] = x[:, 4] = np.nan
    count, mean, squares = gene_moments(x, np.arange(200))
    assert count.tolist() == [200, 200, 200, 50, 0] and np.isnan(mean[4]) and not squares[[2, 4]].any()
    np.testing.assert_allclose(mean[:4], np.nanmean(x[:, :4], axis=0, dtype=float), rtol=1e-6)
    np.testing.assert_allclose(squares[:4] / count[:4], np.nanvar(x[:, :4].astype(float), axis=0), rtol=1e-4)

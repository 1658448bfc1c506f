import anndata
import numpy as np
import pandas as pd
import pytest

from pancancer_assets.errors import InputError
from pancancer_assets.methods.combat import ComBat


@pytest.fixture
def batched():
    rng = np.random.default_rng(0)
    cohorts = np.repeat(list("ABCD"), [30, 12, 20, 25])
    codes = pd.factorize(cohorts)[0]
    shift, scale = rng.normal(0, 2, (4, 80)), rng.uniform(0.5, 2, (4, 80))
    return 5 + shift[codes] + scale[codes] * rng.standard_normal((len(cohorts), 80)), cohorts


def test_matches_scanpy(batched):
    import scanpy

    values, cohorts = batched
    obs = pd.DataFrame({"batch": pd.Categorical(cohorts)}, index=map(str, range(len(cohorts))))
    expected = scanpy.pp.combat(anndata.AnnData(values.copy(), obs), inplace=False)
    np.testing.assert_allclose(ComBat.fit(values, cohorts).transform(values, cohorts), expected, atol=1e-4)


def test_a_known_cohort_is_corrected_alone_as_it_was_among_the_others(batched):
    values, cohorts = batched
    combat = ComBat.fit(values, cohorts)
    np.testing.assert_allclose(
        combat.transform(values[:1], cohorts[:1]), combat.transform(values, cohorts)[:1]
    )


def test_a_new_cohort_is_brought_to_the_pooled_mean(batched):
    values, cohorts = batched
    new = cohorts == "D"
    combat = ComBat.fit(values[~new], cohorts[~new])
    before, after = (
        np.abs(each.mean(axis=0) - combat.mean).mean()
        for each in (values[new], combat.transform(values[new], cohorts[new]))
    )
    assert after < before / 10


def test_a_cohort_of_one_sample_is_named_and_refused(batched):
    values, cohorts = batched
    with pytest.raises(InputError, match=r"cohort Z: .* one sample"):
        ComBat.fit(values, np.append(cohorts[:-1], "Z"))


def test_constant_genes_pass_through_and_unmeasured_ones_stay_missing(batched):
    values, cohorts = batched
    values[cohorts == "B", 0], values[:, 1], values[cohorts == "C", 2] = 0, 3, np.nan
    corrected = ComBat.fit(values, cohorts).transform(values, cohorts)
    np.testing.assert_allclose(corrected[:, :2], values[:, :2], atol=1e-12)
    np.testing.assert_array_equal(np.isnan(corrected), np.isnan(values))
    assert np.ptp([corrected[cohorts == name, 2].mean() for name in "ABD"]) < 0.3

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from statsmodels.api import Logit

from pancancer_assets.methods import statistics
from pancancer_assets.methods.resampling import bootstrap_weights, permutation_p, permutations

RNG = np.random.default_rng(0)
P = RNG.uniform(0.1, 0.9, 150).round(1)
Y = RNG.random(150) < P
GROUPS = RNG.choice(list("abc"), 150)


def logistic_slope(y, p):
    return LogisticRegression(C=1e12, tol=1e-10).fit(special.logit(p)[:, None], y).coef_.item()


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (statistics.auc, metrics.roc_auc_score),
        (statistics.average_precision, metrics.average_precision_score),
        (statistics.brier, metrics.brier_score_loss),
        (statistics.accuracy, lambda y, p: metrics.accuracy_score(y, p >= 0.5)),
        (statistics.calibration_slope, logistic_slope),
    ],
)
def test_metrics_match_scikit_learn_on_each_resample(ours, reference):
    weights = bootstrap_weights(150, 3, 0)
    expected = [reference(Y.repeat(w), P.repeat(w)) for w in weights.astype(int)]
    assert ours(Y, P) == pytest.approx(reference(Y, P), rel=1e-5)
    assert ours(Y, P, weights) == pytest.approx(expected, rel=1e-5)
    assert np.isnan(ours([], []))
    assert np.isnan(ours([0, 1, 1], [0.2, np.nan, 0.4]))


def test_a_slope_needs_overlapping_classes_and_varying_predictions():
    assert np.isnan(statistics.calibration_slope([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.8]))
    assert np.isnan(statistics.calibration_slope([0, 0, 1, 1], [0.3] * 4))
    assert np.isnan(statistics.calibration_slope([0, 0, 1, 1] * 50, [0.1, 0.4, 0.4, 0.8] * 50))


def test_a_group_with_one_class_is_left_out_of_the_mean():
    y = Y | (GROUPS == "c")
    parts = [name == GROUPS for name in "ab"]
    areas = [metrics.roc_auc_score(y[rows], P[rows]) for rows in parts]
    expected = np.average(areas, weights=np.sum(parts, axis=1))
    assert statistics.mean_auc(y, P, GROUPS) == pytest.approx(expected)


def test_bands_enclose_curves_of_the_right_area():
    weights = bootstrap_weights(150, 200, 0)
    for band, area in [
        (statistics.roc_band, metrics.roc_auc_score),
        (statistics.pr_band, metrics.average_precision_score),
    ]:
        curve = band(Y, P, weights)
        assert np.trapezoid(curve.y, curve.x) == pytest.approx(area(Y, P), abs=0.01)
        assert curve.y.between(curve.ci_low, curve.ci_high).all()
        assert band(np.ones(150), P, weights).empty


def test_rank_tests_match_their_definitions():
    matrix = (np.random.default_rng(1).normal(size=(150, 4)) + Y[:, None] * [0, 0.3, -1, 2]).round(1)
    ours = statistics.mann_whitney(matrix, Y)
    np.testing.assert_allclose(ours.cliffs_delta, np.sign(matrix[Y, None] - matrix[~Y]).mean(axis=(0, 1)))
    assert (ours.p_value < 0.001).tolist() == [0, 0, 1, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("values", "groups"), [(np.ones((150, 1)), Y), (P[:, None], np.ones(150))])
def test_rank_tests_of_a_constant_or_of_one_group_are_undefined(values, groups):
    assert statistics.mann_whitney(values, groups).p_value.isna().all()


def test_bh_does_not_count_missing_tests():
    np.testing.assert_allclose(statistics.bh([0.01, np.nan, 0.04]), [0.02, np.nan, 0.04])
    assert np.isnan(statistics.bh([np.nan])).all()


def test_permutations_stay_within_strata_and_p_is_never_zero():
    orders = permutations(150, 9, 0, GROUPS)
    assert (GROUPS[orders] == GROUPS).all()
    assert (np.sort(orders) == np.arange(150)).all()
    assert len(np.unique(orders, axis=0)) == 9
    assert permutation_p(5, [1, 2, 3]) == 1 / 4
    assert permutation_p([2, 0], [[1, 0], [2, 0], [3, 0]]).tolist() == [3 / 4, 1]


def test_the_slope_within_strata_is_statsmodels_with_an_intercept_for_each():
    y = Y | (GROUPS == "c")  # A stratum with one outcome says nothing about the slope.
    kept = GROUPS != "c"
    design = pd.get_dummies(GROUPS[kept], dtype=float).assign(x=special.logit(P[kept]))
    expected = Logit(y[kept], design).fit(disp=0).params["x"]
    assert statistics.calibration_slope(y, P, strata=GROUPS) == pytest.approx(expected, abs=0.005)

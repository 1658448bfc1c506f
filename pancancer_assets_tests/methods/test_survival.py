import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from lifelines.statistics import multivariate_logrank_test
from lifelines.utils import concordance_index
from statsmodels.duration.survfunc import survdiff

from pancancer_assets.methods.cox import cox_loss, hazard_ratios, ridge
from pancancer_assets.methods.kernels.concordance import harrell_c, mean_c
from pancancer_assets.methods.resampling import bootstrap_weights
from pancancer_assets.methods.survival import kaplan_meier, log_rank, survival_at, trend_test


@pytest.fixture
def patients():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(240, 3))
    frame = pd.DataFrame((x - x.mean(0)) / x.std(0, ddof=1), columns=["a", "b", "c"])
    frame["type"] = rng.choice(["BRCA", "GBM", "LUAD"], 240)
    frame["time"] = rng.exponential(np.exp(-0.8 * frame.a - (frame.type == "GBM")) * 20)
    frame["event"] = rng.random(240) < 0.7
    return frame.assign(days=frame.time.round(), group=np.digitize(frame.a, [-0.5, 0.5]))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(0, 3)), min_size=1, max_size=25))
def test_harrell_c_matches_lifelines_under_ties(rows):
    time, event, risk = np.array(rows).T
    try:
        expected = concordance_index(time, -risk, event)
    except ZeroDivisionError:
        expected = np.nan
    assert harrell_c(time, event, risk) == pytest.approx(expected, nan_ok=True)


def test_a_perfect_risk_scores_one_and_a_missing_one_nothing():
    assert harrell_c([1, 2, 3], [1, 1, 1], [9, 5, 1]) == 1
    assert np.isnan(harrell_c([1, 2, 3], [1, 1, 1], [9, np.nan, 1]))


def test_pairs_stay_within_strata():
    assert harrell_c([1, 2, 3, 4], [1, 1, 1, 1], [2, 1, 9, 8], strata=list("aabb")) == 1


def test_weights_equal_a_resampled_within_type_c(patients):
    weights = bootstrap_weights(len(patients), 130, 0, patients.type)
    values = mean_c(patients.days, patients.event, patients.a, patients.type, weights=weights)
    drawn = patients.loc[patients.index.repeat(weights[-1].astype(int))]
    expected = sum(len(g) * concordance_index(g.days, -g.a, g.event) for _, g in drawn.groupby("type"))
    assert values[-1] == pytest.approx(expected / len(drawn))


def test_the_two_kaplan_meier_estimates_agree(patients):
    table = kaplan_meier(patients.days, patients.event, patients.type)
    for name, group in patients.groupby("type"):
        curve = table[table.group == name]
        points = survival_at(group.days.to_numpy(), group.event.to_numpy(), curve.time.to_numpy())
        np.testing.assert_allclose(curve[["survival", "ci_low", "ci_high"]].T, points, atol=1e-9)
        assert curve.at_risk.iloc[0] == len(group) == curve.events.sum() + curve.censored.sum()


def test_log_rank_matches_lifelines_and_statsmodels(patients):
    time, event, group = patients.time, patients.event, patients.group
    plain = multivariate_logrank_test(time, group, event)
    assert log_rank(time, event, group)[:3] == pytest.approx((plain.test_statistic, 2, plain.p_value))
    statistic, _ = survdiff(time, event.astype(int), group, strata=patients.type)
    assert log_rank(time, event, group, patients.type).statistic == pytest.approx(statistic)


def test_the_trend_over_two_groups_is_the_signed_log_rank(patients):
    arguments = patients.days, patients.event, patients.a > 0, patients.type
    assert trend_test(*arguments).statistic == pytest.approx(np.sqrt(log_rank(*arguments).statistic))


@pytest.mark.parametrize("test", [log_rank, trend_test])
def test_an_impossible_test_has_a_reason(test):
    assert test([1, 2], [0, 0], [0, 1]).reason == "no events"
    assert test([1, 2], [1, 1], [1, 1]).reason == "only one group"
    confounded = test([1, 2, 3, 4], [1, 1, 1, 1], [0, 0, 1, 1], list("aabb"))
    assert np.isnan(confounded.p_value)
    assert "two groups" in confounded.reason


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ridge_cox_matches_lifelines(patients, dtype):
    x = patients[["a", "b", "c"]].to_numpy(dtype)
    for penalty in (0.01, 1.0):
        coefficients = ridge(x, cox_loss(patients.time, patients.event, patients.type), penalty * len(x))
        fit = CoxPHFitter(penalizer=penalty).fit(patients.iloc[:, :6], "time", "event", strata=["type"])
        np.testing.assert_allclose(coefficients, fit.params_, atol=5e-4)


def test_hazard_ratios_survive_terms_that_cannot_be_estimated(patients):
    never_dies = ~patients.event & (patients.b > 1)
    terms = pd.DataFrame(
        {"a": patients.a, "gbm": patients.type == "GBM", "twin": patients.a, "safe": never_dies}
    )
    result = hazard_ratios(terms, patients.time, patients.event, patients.type).set_index("term")
    rest = patients.loc[~never_dies, ["a", "time", "event", "type"]]
    expected = CoxPHFitter().fit(rest, "time", "event", strata=["type"]).summary.loc["a"]
    assert result.hazard_ratio.a == pytest.approx(expected["exp(coef)"], rel=1e-3)
    assert result.ci_low.a == pytest.approx(expected["exp(coef) lower 95%"], rel=1e-3)
    assert result.hazard_ratio.isna().tolist() == result.reason.notna().tolist() == [False, True, True, True]

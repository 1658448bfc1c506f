"""Kaplan-Meier tables, and log-rank tests within strata."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from pancancer_assets.methods.resampling import members

Z_95 = float(special.ndtri(0.975))


class Test(NamedTuple):
    """A test's result. The figures are NaN when `reason` says why it cannot be computed."""

    statistic: float = np.nan
    df: float = np.nan
    p_value: float = np.nan
    reason: str | None = None


class RiskSets:
    """Patients grouped by their distinct follow-up times, which are in `times`."""

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        self.times, self.step = np.unique(time, return_inverse=True)
        self.events = self.leaving(event)

    def leaving(self, values: np.ndarray) -> np.ndarray:
        """The sum of a patient's value over those whose follow-up ends at each time."""
        return np.bincount(self.step, values, len(self.times))

    def at_risk(self, values: np.ndarray) -> np.ndarray:
        """The sum of a patient's value over those still followed at each time."""
        return np.cumsum(self.leaving(values)[::-1])[::-1]


def kaplan_meier(time: ArrayLike, event: ArrayLike, groups: ArrayLike) -> pd.DataFrame:
    """Each group's curve from time 0, with its 95% log-log band and the number at risk just before."""
    from lifelines import KaplanMeierFitter

    time, event, groups = np.asarray(time, float), np.asarray(event, bool), np.asarray(groups)
    curves = []
    for rows in members(groups, len(time)):
        fit = KaplanMeierFitter().fit(time[rows], event[rows], label="survival")
        band = fit.confidence_interval_.set_axis(["ci_low", "ci_high"], axis=1)
        counts = fit.event_table[["at_risk", "observed", "censored"]].rename(columns={"observed": "events"})
        curve = pd.concat([fit.survival_function_, band, counts.astype(int)], axis=1)
        curves.append(curve.reset_index(names="time").assign(group=groups[rows[0]]))
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame()


def survival_at(time: np.ndarray, event: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Three rows: the Kaplan-Meier estimate on each of these days, and the ends of its 95% interval."""
    from scipy import stats

    curve = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # No interval at 0 and at 1.
        band = curve.confidence_interval(method="log-log")
    estimates = np.array([each.evaluate(days) for each in (curve, band.low, band.high)])
    return np.where(np.isnan(estimates), estimates[0], estimates)


def log_rank(time: ArrayLike, event: ArrayLike, groups: ArrayLike, strata: ArrayLike | None = None) -> Test:
    """The chi-squared test that the groups survive alike within each stratum."""
    return _score_test(time, event, pd.get_dummies(np.asarray(groups)).to_numpy(float), strata)[0]


def trend_test(time: ArrayLike, event: ArrayLike, score: ArrayLike, strata: ArrayLike | None = None) -> Test:
    """The two-sided log-rank test for trend. Its z is positive when a higher score means earlier death."""
    test, excess = _score_test(time, event, np.asarray(score, float)[:, None], strata)
    return test._replace(statistic=float(np.sign(excess.sum()) * np.sqrt(test.statistic)))


def _score_test(
    time: ArrayLike, event: ArrayLike, design: np.ndarray, strata: ArrayLike | None
) -> tuple[Test, np.ndarray]:
    """A log-rank test is the score test of a Cox model. Also gives each column's observed minus expected."""
    time, event, excess = np.asarray(time, float), np.asarray(event, bool), np.zeros(design.shape[1])
    if not event.any():
        return Test(reason="no events"), excess
    if (design == design[0]).all():
        return Test(reason="only one group"), excess
    information = np.zeros((len(excess), len(excess)))
    for rows in members(strata, len(time)):
        sets, own = RiskSets(time[rows], event[rows]), design[rows] - design[rows].mean(axis=0)
        at_risk = sets.at_risk(np.ones(len(rows)))
        means = np.array([sets.at_risk(column) for column in own.T]) / at_risk
        expected = np.cumsum(sets.events / at_risk)[sets.step]
        excess += (event[rows] - expected) @ own
        information += (own.T * expected) @ own - (means * sets.events) @ means.T
    variances, directions = np.linalg.eigh(information)
    informative = variances > 1e-9 * design.var(axis=0).sum()
    if not informative.any():
        return Test(reason="no event at which two groups of one stratum were at risk"), excess
    statistic = float(((excess @ directions)[informative] ** 2 / variances[informative]).sum())
    df = int(informative.sum())
    return Test(statistic, df, float(special.chdtrc(df, statistic))), excess

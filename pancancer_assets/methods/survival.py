"""Kaplan-Meier tables, and log-rank tests within strata."""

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


def kaplan_meier(time: ArrayLike, event: ArrayLike, groups: ArrayLike | None = None) -> pd.DataFrame:
    """Each group's curve from time 0, with its 95% log-log band and the number at risk just before."""
    time, event = np.asarray(time, float), np.asarray(event, bool)
    curves = [
        _curve(time[rows], event[rows]).assign(group="all" if groups is None else np.asarray(groups)[rows[0]])
        for rows in members(groups, len(time))
    ]
    columns = ["group", "time", "survival", "ci_low", "ci_high", "at_risk", "events", "censored"]
    return pd.concat(curves, ignore_index=True)[columns] if curves else pd.DataFrame(columns=columns)


def _curve(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    # A patient who counts for nothing gives the curve its row at time 0.
    sets = RiskSets(np.append(time, 0), np.append(event, False))
    real = np.append(np.ones(len(time)), 0)
    at_risk, events = sets.at_risk(real), sets.events
    survival = np.cumprod(1 - events / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)))) / -np.log(survival)
        spread = np.exp(Z_95 * np.nan_to_num(error))
    return pd.DataFrame(
        {
            "time": sets.times,
            "survival": survival,
            "ci_low": survival**spread,
            "ci_high": survival ** (1 / spread),
            "at_risk": at_risk.astype(int),
            "events": events.astype(int),
            "censored": (sets.leaving(real) - events).astype(int),
        }
    )


def log_rank(time: ArrayLike, event: ArrayLike, groups: ArrayLike, strata: ArrayLike | None = None) -> Test:
    """The chi-squared test that the groups survive alike within each stratum."""
    design = pd.get_dummies(np.asarray(groups)).to_numpy(float)
    excess, covariance, reason = _score(time, event, design, strata)
    if reason:
        return Test(reason=reason)
    variances, directions = np.linalg.eigh(covariance)
    informative = variances > 1e-9 * variances[-1]
    statistic = float(((excess @ directions)[informative] ** 2 / variances[informative]).sum())
    df = int(informative.sum())
    return Test(statistic, df, float(special.chdtrc(df, statistic)))


def trend_test(time: ArrayLike, event: ArrayLike, score: ArrayLike, strata: ArrayLike | None = None) -> Test:
    """The two-sided log-rank test for trend. Its z is positive when a higher score means earlier death."""
    excess, covariance, reason = _score(time, event, np.asarray(score, float)[:, None], strata)
    if reason:
        return Test(reason=reason)
    z = float(excess[0] / np.sqrt(covariance[0, 0]))
    return Test(z, 1, float(2 * special.ndtr(-abs(z))))


def _score(
    time: ArrayLike, event: ArrayLike, design: np.ndarray, strata: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, str | None]:
    """Observed minus expected for each column, their hypergeometric covariance, and why there is none."""
    time, event = np.asarray(time, float), np.asarray(event, bool)
    excess, covariance = np.zeros(design.shape[1]), np.zeros((design.shape[1],) * 2)
    if not event.any():
        return excess, covariance, "no events"
    if (design == design[0]).all():
        return excess, covariance, "only one group"
    for rows in members(strata, len(time)):
        sets, values = RiskSets(time[rows], event[rows]), design[rows] - design[rows].mean(axis=0)
        at_risk = sets.at_risk(np.ones(len(rows)))
        means = np.column_stack([sets.at_risk(column) for column in values.T]) / at_risk[:, None]
        spread = sets.events * (at_risk - sets.events) / np.maximum(at_risk - 1, 1)
        excess += event[rows] @ values - sets.events @ means
        covariance += (values.T * np.cumsum(spread / at_risk)[sets.step]) @ values - (
            means.T * spread
        ) @ means
    if not np.trace(covariance) > 1e-9 * design.var(axis=0).sum():
        return excess, covariance, "no event at which two groups of one stratum were at risk"
    return excess, covariance, None

"""Cox and logistic regressions of many scores at once, and the random-effects summary of several."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import special

from pancancer_assets.methods.resampling import members
from pancancer_assets.methods.survival import Z_95
from pancancer_assets.methods.tiling import tiles

_PENALTY = 1e-4
"""Keeps the coefficient of a level with no events finite, and moves no other figure."""

_MOST_STEPS = 40
_UNBOUNDED_ERROR = 3.0
_VALUES_AT_ONCE = 2_000_000


class Likelihood(Protocol):
    """`rows` are the patients who inform it, in the order of `terms`. `intercepts` has a row per stratum."""

    rows: np.ndarray
    intercepts: np.ndarray

    def terms(self, x: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For models by terms by patients: the residuals, their variances, and each model's information."""


class Logistic:
    """Each stratum has its own intercept, so one with a single outcome says nothing."""

    def __init__(self, labels: np.ndarray, strata: np.ndarray) -> None:
        self.rows = np.flatnonzero(pd.Series(labels).groupby(strata).transform("nunique") > 1)
        self.labels = labels[self.rows]
        self.intercepts = pd.get_dummies(strata[self.rows]).to_numpy(float).T

    def terms(self, x: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        expected = special.expit(linear)
        variance = expected * (1 - expected)
        return self.labels - expected, variance, (x * variance[:, None]) @ x.mT


class Cox:
    """Each stratum has its own baseline hazard. Tied events are handled by Efron's method."""

    def __init__(self, time: np.ndarray, event: np.ndarray, strata: np.ndarray) -> None:
        parts = [
            rows[np.lexsort((event[rows], -time[rows]))]
            for rows in members(strata, len(time))
            if event[rows].any()
        ]
        self.rows = np.concatenate([np.empty(0, int), *parts])
        self.event, self.intercepts = event[self.rows], np.empty((0, len(self.rows)))
        self._strata = [
            (slice(end - len(rows), end), _RiskSets(time[rows], event[rows]))
            for rows, end in zip(parts, np.cumsum([len(rows) for rows in parts]), strict=True)
        ]

    def terms(self, x: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        expected, information = np.exp(linear.clip(-50, 50)), np.zeros((*x.shape[:2], x.shape[1]))
        for part, sets in self._strata:
            used = np.flatnonzero(x[..., part].any(axis=(0, 2)))
            own, totals = x[:, used, part], sets.sums(expected[:, part])
            means = sets.sums(own * expected[:, None, part]) / totals[:, None]
            expected[:, part] *= sets.exposure(1 / totals)
            information[:, used[:, None], used] += (own * expected[:, None, part]) @ own.mT - means @ means.mT
        return self.event - expected, expected, information


class _RiskSets:
    """Who is at risk at each event. Patients come latest first, and the censored first within a day."""

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        events, patients = np.flatnonzero(event), np.arange(len(time))
        first = events[np.searchsorted(-time[events], -time[events])]
        self.last = np.searchsorted(-time, -time[events], "right") - 1
        self.before, gone = first - 1, (events - first) / (self.last + 1 - first)
        self.staying, self.gone = 1 - gone, gone * (first > 0)
        self.reached = np.searchsorted(self.last, patients), np.searchsorted(self.before, patients)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sum over those at risk, less the share of its day's events that came before."""
        running = values.cumsum(axis=-1)
        return running.take(self.last, -1) * self.staying + running.take(self.before, -1) * self.gone

    def exposure(self, values: np.ndarray) -> np.ndarray:
        """For each patient, the sum over the events at which they are at risk: the transpose of `sums`."""
        later = np.zeros((2, len(values), len(self.last) + 1))
        np.cumsum(
            [(values * self.staying)[:, ::-1], (values * self.gone)[:, ::-1]], -1, out=later[..., -2::-1]
        )
        return later[0].take(self.reached[0], -1) + later[1].take(self.reached[1], -1)


def newton(likelihood: Likelihood, x: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each model's coefficients, and their covariance, which is NaN if it does not converge."""
    beta, penalty = np.tile(start, (len(x), 1)), _PENALTY * np.eye(len(start))
    covariance, active = np.full((len(x), *penalty.shape), np.nan), np.arange(len(x))
    for _ in range(_MOST_STEPS):
        residual, _, information = likelihood.terms(x, (beta[active, None] @ x)[:, 0])
        inverse = np.linalg.inv(information + penalty)
        step = (inverse @ (x @ residual[..., None] - _PENALTY * beta[active, :, None]))[..., 0]
        size = np.abs(step).max(axis=1, initial=0)
        beta[active] += step / np.maximum(size, 1)[:, None]
        done = size < 1e-4
        covariance[active[done]] = inverse[done]
        if done.all():
            break
        if done.any():
            x, active = x[~done], active[~done]
    return beta, covariance


@dataclass(frozen=True)
class NullModel:
    """The fit of the covariates alone, which every score is then added to."""

    likelihood: Likelihood
    design: np.ndarray
    coefficients: np.ndarray
    residual: np.ndarray
    variance: np.ndarray
    basis: np.ndarray
    """Orthonormal columns that span the strata and covariates, each patient weighted by `variance`."""

    @classmethod
    def fit(cls, likelihood: Likelihood, covariates: np.ndarray, strata: np.ndarray) -> NullModel:
        """`covariates` are centred. They and `strata` have a row for each patient, as scores will."""
        from scipy.linalg import orth

        covariates, groups = covariates[likelihood.rows], pd.get_dummies(strata[likelihood.rows])
        varying = covariates[:, covariates.std(axis=0) > 1e-9]
        design = np.vstack([likelihood.intercepts, (varying / varying.std(axis=0)).T])
        (beta,), _ = newton(likelihood, design[None], np.zeros(len(design)))
        (residual,), (variance,), _ = likelihood.terms(design[None], (beta @ design)[None])
        spanned = np.hstack([groups.to_numpy(float), varying]) * np.sqrt(variance)[:, None]
        return cls(likelihood, design, beta, residual, variance, orth(spanned, 1e-8))

    def score_parts(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's score, and what the covariates leave of it. That has the score's variance as its
        sum of squares, and both are linear, so they serve any weighted sum of the columns too.
        """
        rest = values[self.likelihood.rows]
        rest *= np.sqrt(self.variance).astype(rest.dtype)[:, None]
        basis = self.basis.astype(rest.dtype)
        rest -= basis @ (basis.T @ rest)
        return (self.residual / np.sqrt(self.variance.clip(1e-12))).astype(rest.dtype) @ rest, rest

    def effects(self, scores: np.ndarray) -> np.ndarray:
        """Two rows: each standardized column's coefficient and standard error. NaN if it is unbounded."""
        found = np.empty((2, scores.shape[1]))
        terms, patients = len(self.design) + 1, len(self.residual)
        for block in tiles(scores.shape[1], max(1, _VALUES_AT_ONCE // (terms * patients))):
            x = np.empty((block.stop - block.start, terms, patients))
            x[:, 0], x[:, 1:] = scores[self.likelihood.rows, block].T, self.design
            beta, covariance = newton(self.likelihood, x, np.append(0, self.coefficients))
            found[:, block] = beta[:, 0], np.sqrt(covariance[:, 0, 0].clip(0))
        return np.where((found[1] > 0) & (found[1] < _UNBOUNDED_ERROR), found, np.nan)


class Pooled(NamedTuple):
    """A random-effects summary, and the share of the variation that is not chance (I squared)."""

    effect: np.ndarray
    error: np.ndarray
    heterogeneity: np.ndarray


def random_effects(effects: np.ndarray, errors: np.ndarray) -> Pooled:
    """DerSimonian and Laird's summary of each column's rows. NaN rows are left out, and it needs two."""
    count, effects = np.isfinite(errors).sum(axis=0), np.nan_to_num(effects)
    weights = np.nan_to_num(errors**-2)
    total = np.where(count > 1, weights.sum(axis=0), np.nan)
    q = (weights * (effects - (weights * effects).sum(axis=0) / total) ** 2).sum(axis=0)
    excess = np.maximum(q - (count - 1), 0)
    weights = np.nan_to_num(1 / (errors**2 + excess / (total - (weights**2).sum(axis=0) / total)))
    total = np.where(count > 1, weights.sum(axis=0), np.nan)
    return Pooled((weights * effects).sum(axis=0) / total, total**-0.5, excess / np.maximum(q, 1e-12))


def as_ratios(effect: np.ndarray, error: np.ndarray) -> pd.DataFrame:
    """Log ratios as a `ratio`, with its 95% interval and Wald p."""
    ends = {"ci_low": np.exp(effect - Z_95 * error), "ci_high": np.exp(effect + Z_95 * error)}
    return pd.DataFrame(
        {"ratio": np.exp(effect), **ends, "p_value": 2 * special.ndtr(-np.abs(effect / error))}
    )

"""Bootstrap intervals, paired differences and permutations.

A bootstrap sample is a row of weights: how often each patient was drawn. So a metric sorts its patients
once and scores every sample together, and models that share the weights are paired.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

type Weights = np.ndarray | None
"""Bootstrap samples by patients, or None for the patients as they are."""

type Estimate = Any
"""A float without weights; with them, an array with a value for each sample. NaN when undefined."""


def members(groups: ArrayLike | None, n: int) -> list[np.ndarray]:
    """The row numbers of each group, in the groups' sorted order. Without groups, all rows are one."""
    if groups is None or n == 0:
        return [np.arange(n)] if n else []
    codes, _ = pd.factorize(np.asarray(groups), sort=True, use_na_sentinel=False)
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def at_most(rows: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """The rows, or a random `limit` of them, in order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:limit])


def as_samples(weights: Weights, n: int) -> np.ndarray:
    """The weights, or the one sample that holds each patient once."""
    return np.ones((1, n)) if weights is None else weights


def ratio(top: np.ndarray, bottom: np.ndarray, weights: Weights) -> Estimate:
    """An estimate from its numerator and denominator in each sample."""
    values = np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)
    return float(values[0]) if weights is None else values


def group_mean(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray], groups: ArrayLike, weights: Weights
) -> Estimate:
    """`measure(rows, their weights)` averaged by patient count over the groups where it is defined."""
    groups = np.asarray(groups)
    samples = as_samples(weights, len(groups))
    total, patients = np.zeros((2, len(samples)))
    for rows in members(groups, len(groups)):
        drawn = samples[:, rows]
        values = measure(rows, drawn)
        size = drawn.sum(axis=1) * ~np.isnan(values)
        total += np.nan_to_num(values) * size
        patients += size
    return ratio(total, patients, weights)


def bootstrap_weights(n: int, samples: int, seed: int, strata: ArrayLike | None = None) -> np.ndarray:
    """How often each of `n` patients is drawn in each sample. Every stratum keeps its size."""
    rng = np.random.default_rng(seed)
    weights = np.zeros((samples, n), np.float32)
    for rows in members(strata, n):
        for sample in weights:
            sample[rows] = np.bincount(rng.integers(len(rows), size=len(rows)), minlength=len(rows))
    return weights


def interval(values: np.ndarray) -> tuple[float, float]:
    """The 95% percentile interval, or NaN when the statistic is undefined in most samples."""
    defined = values[np.isfinite(values)]
    if len(defined) <= len(values) / 2:
        return np.nan, np.nan
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)


def permutations(n: int, count: int, seed: int, strata: ArrayLike | None = None) -> np.ndarray:
    """`count` orderings of `n` rows, each of which moves rows only within their stratum."""
    rng = np.random.default_rng(seed)
    orders = np.empty((count, n), np.intp)
    for rows in members(strata, n):
        orders[:, rows] = rng.permuted(np.tile(rows, (count, 1)), axis=1)
    return orders


def permutation_p(observed: ArrayLike, null: ArrayLike) -> Estimate:
    """(b + 1) / (m + 1), where b of the m defined null values, along axis 0, reach the observed one."""
    observed, null = np.asarray(observed, float), np.asarray(null, float)
    # A tie must count even when summing in another order has moved its last digits.
    reached = (null >= observed - 1e-6 * np.abs(observed)).sum(axis=0)
    p = np.where(np.isnan(observed), np.nan, (reached + 1) / ((~np.isnan(null)).sum(axis=0) + 1))
    return p if p.ndim else float(p)

"""Metrics of a binary prediction, for all bootstrap samples at once, and rank tests of many features.

What cannot be computed, such as the AUC of one class or of missing scores, is NaN.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from pancancer_assets.methods.resampling import Estimate, Weights, as_samples, group_mean, members, ratio
from pancancer_assets.methods.tiling import tiles

_SAMPLES_IN_CACHE = 64


def _counts_above(y: ArrayLike, score: ArrayLike, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    """True and false positives in each sample as the threshold falls, starting from none."""
    y, score = np.asarray(y, bool), np.asarray(score, float)
    samples = as_samples(weights, len(y))
    if not len(y) or np.isnan(score).any():
        return np.zeros((len(samples), 2)), np.zeros((len(samples), 2))
    order = np.argsort(-score, kind="stable")
    ends = np.flatnonzero(np.append(score[order][1:] != score[order][:-1], True))
    drawn = samples[:, order]
    true, false = (
        np.pad(np.cumsum(drawn * side, axis=1, dtype=float)[:, ends], ((0, 0), (1, 0)))
        for side in (y[order], ~y[order])
    )
    return true, false


def auc(y: ArrayLike, score: ArrayLike, weights: Weights = None) -> Estimate:
    """The area under the ROC curve."""
    y, score = np.asarray(y, bool), np.asarray(score, float)
    samples = as_samples(weights, len(y))
    negatives = np.flatnonzero(~y)[np.argsort(score[~y])]
    below = np.zeros((len(samples), len(negatives) + 1))
    np.cumsum(samples.take(negatives, axis=1), axis=1, dtype=float, out=below[:, 1:])
    beaten = below.take(score[negatives].searchsorted(score[y], "left"), axis=1)
    reached = below.take(score[negatives].searchsorted(score[y], "right"), axis=1)
    positives = samples.compress(y, axis=1).astype(float)
    pairs = positives.sum(axis=1) * below[:, -1] * (not np.isnan(score).any())
    return ratio(np.einsum("ij,ij->i", positives, beaten + reached) / 2, pairs, weights)


def average_precision(y: ArrayLike, score: ArrayLike, weights: Weights = None) -> Estimate:
    """The area under the precision-recall curve, taken in steps."""
    true, false = _counts_above(y, score, weights)
    precision = true / np.maximum(true + false, 1e-12)
    return ratio((np.diff(true) * precision[:, 1:]).sum(axis=1), true[:, -1] * (false[:, -1] > 0), weights)


def weighted_mean(values: ArrayLike, weights: Weights = None) -> Estimate:
    """The mean of a value that each patient has."""
    values = np.asarray(values, float)
    samples = as_samples(weights, len(values))
    return ratio(samples @ values, samples.sum(axis=1), weights)


def brier(y: ArrayLike, probability: ArrayLike, weights: Weights = None) -> Estimate:
    """The mean squared error of a probability."""
    return weighted_mean((np.asarray(probability, float) - np.asarray(y, float)) ** 2, weights)


def accuracy(y: ArrayLike, probability: ArrayLike, weights: Weights = None) -> Estimate:
    """The share of patients on the right side of one half."""
    probability = np.asarray(probability, float)
    right = (probability >= 0.5) == np.asarray(y, bool)
    return weighted_mean(np.where(np.isnan(probability), np.nan, right), weights)


def calibration_slope(y: ArrayLike, probability: ArrayLike, weights: Weights = None) -> Estimate:
    """The slope of a logistic regression on the predicted log-odds: under 1 is overconfident.

    NaN where the predictions are constant or separate the classes, since no slope is then best.
    """
    y = np.asarray(y, np.float32)
    x = special.logit(np.clip(np.asarray(probability, float), 1e-7, 1 - 1e-7))
    samples = as_samples(weights, len(y))
    area = auc(y, x, samples)
    if np.isnan(area).all() or np.ptp(x) == 0:
        return ratio(area, np.zeros(len(area)), weights)
    design = np.column_stack([np.ones(len(x)), (x - x.mean()) / x.std()]).astype(np.float32)
    products = (design[:, :, None] * design[:, None, :]).reshape(len(x), 4)
    fit, converged = np.zeros((len(samples), 2), np.float32), np.zeros(len(samples))
    for block in tiles(len(samples), _SAMPLES_IN_CACHE):
        active = np.arange(len(samples))[block][(area[block] > 1e-9) & (area[block] < 1 - 1e-9)]
        for _ in range(30):
            if not len(active):
                break
            # Newton's method, on 2p - 1 = tanh(logit / 2), which numpy vectorizes.
            fitted, drawn = np.tanh(fit[active] / 2 @ design.T), samples[active].astype(np.float32)
            information = ((drawn * (1 - fitted**2)) @ products).reshape(-1, 2, 2).astype(float) / 4
            gradient = (drawn * (2 * y - 1 - fitted)) @ design / 2
            step = np.linalg.solve(information + 1e-9 * np.eye(2), gradient[..., None])[..., 0]
            fit[active] += np.clip(step, -2, 2)
            done = np.abs(step).max(axis=1) < 1e-3
            # Where only tied predictions overlap, the information on the slope fades to nothing.
            converged[active[done]] = np.linalg.cond(information[done]) < 1e5
            active = active[~done]
    return ratio(fit[:, 1] / x.std(), converged, weights)


def mean_by_group(
    metric: Callable[[np.ndarray, np.ndarray, Weights], Estimate],
    y: ArrayLike,
    score: ArrayLike,
    groups: ArrayLike,
    weights: Weights = None,
) -> Estimate:
    """A metric within each group, averaged by patient count over the groups where it is defined."""
    labels, scores = np.asarray(y), np.asarray(score)
    return group_mean(lambda rows, drawn: metric(labels[rows], scores[rows], drawn), groups, weights)


def roc_band(y: ArrayLike, score: ArrayLike, weights: np.ndarray, points: int = 101) -> pd.DataFrame:
    """Sensitivity `y` on a grid of false-positive rates `x`, with its 95% band. Empty for one class."""
    return _band(
        lambda x, true, false: np.interp(x, false / false[-1], true / true[-1]), y, score, weights, points
    )


def pr_band(y: ArrayLike, score: ArrayLike, weights: np.ndarray, points: int = 101) -> pd.DataFrame:
    """Precision `y` on a grid of recalls `x`, with its 95% band. Empty for one class."""

    def precision(x: np.ndarray, true: np.ndarray, false: np.ndarray) -> np.ndarray:
        first = np.searchsorted(true / true[-1], np.maximum(x - 1e-12, 1e-12))
        return true[first] / (true[first] + false[first])

    return _band(precision, y, score, weights, points)


def _band(
    curve: Callable[..., np.ndarray], y: ArrayLike, score: ArrayLike, weights: np.ndarray, points: int
) -> pd.DataFrame:
    x = np.linspace(0, 1, points)
    counts = zip(*_counts_above(y, score, np.vstack([np.ones(weights.shape[1]), weights])), strict=True)
    curves = [curve(x, true, false) for true, false in counts if true[-1] and false[-1]]
    if not curves:
        return pd.DataFrame(columns=["x", "y", "ci_low", "ci_high"], dtype=float)
    low, high = np.percentile(curves[1:], [2.5, 97.5], axis=0) if curves[1:] else (np.nan, np.nan)
    return pd.DataFrame({"x": x, "y": curves[0], "ci_low": low, "ci_high": high})


def bh(p_values: ArrayLike) -> np.ndarray:
    """Benjamini-Hochberg q-values. A NaN is no test: it stays NaN and is not counted."""
    q = np.array(p_values, float)
    q[~np.isnan(q)] = stats.false_discovery_control(q[~np.isnan(q)])
    return q


def mann_whitney(matrix: ArrayLike, in_group: ArrayLike) -> pd.DataFrame:
    """For each column: `cliffs_delta` (positive when the group is higher) and a two-sided `p_value`."""
    matrix, in_group = np.asarray(matrix, float), np.asarray(in_group, bool)
    table = pd.DataFrame(np.nan, range(matrix.shape[1]), ["cliffs_delta", "p_value"])
    if pairs := in_group.sum() * (~in_group).sum():
        with np.errstate(invalid="ignore", divide="ignore"):
            test = stats.mannwhitneyu(matrix[in_group], matrix[~in_group], method="asymptotic")
        table["cliffs_delta"] = 2 * test.statistic / pairs - 1
        table["p_value"] = np.where(np.ptp(matrix, axis=0) > 0, test.pvalue, np.nan)
    return table


def kruskal(matrix: np.ndarray, groups: ArrayLike) -> np.ndarray:
    """Each column's Kruskal-Wallis p-value."""
    p_values, varies = np.full(matrix.shape[1], np.nan), np.ptp(matrix, axis=0) > 0
    if len(parts := members(groups, len(matrix))) > 1 and varies.any():
        p_values[varies] = stats.kruskal(*(matrix[np.ix_(rows, varies)] for rows in parts)).pvalue
    return p_values

"""Metrics of a binary prediction, for all bootstrap samples at once, and rank tests of many features.

What cannot be computed, such as the AUC of one class or of missing scores, is NaN.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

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


def auc(y: ArrayLike, score: ArrayLike, weights: Weights = None, strata: ArrayLike | None = None) -> Estimate:
    """The area under the ROC curve: the share of pairs, within a stratum, that are in the right order."""
    y, score = np.asarray(y, bool), np.asarray(score, float)
    samples = as_samples(weights, len(y))
    right, pairs = np.zeros((2, len(samples)))
    for rows in [] if np.isnan(score).any() else members(strata, len(y)):
        positives, negatives = rows[y[rows]], rows[~y[rows]]
        negatives = negatives[np.argsort(score[negatives])]
        below = np.zeros((len(negatives) + 1, len(samples)))
        np.cumsum(samples.T[negatives], axis=0, dtype=float, out=below[1:])
        beaten = below[score[negatives].searchsorted(score[positives], "left")]
        beaten += below[score[negatives].searchsorted(score[positives], "right")]
        drawn = samples.T[positives].astype(float, copy=False)
        right += np.einsum("ij,ij->j", drawn, beaten) / 2
        pairs += drawn.sum(axis=0) * below[-1]
    return ratio(right, pairs, weights)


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


def logistic_loss(labels: np.ndarray) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """From log odds, the negative log likelihood and its gradient."""
    return lambda odds: (float((np.logaddexp(0, odds) - labels * odds).sum()), special.expit(odds) - labels)


def brier(y: ArrayLike, probability: ArrayLike, weights: Weights = None) -> Estimate:
    """The mean squared error of a probability."""
    return weighted_mean((np.asarray(probability, float) - np.asarray(y, float)) ** 2, weights)


def accuracy(y: ArrayLike, probability: ArrayLike, weights: Weights = None) -> Estimate:
    """The share of patients on the right side of one half."""
    probability = np.asarray(probability, float)
    right = (probability >= 0.5) == np.asarray(y, bool)
    return weighted_mean(np.where(np.isnan(probability), np.nan, right), weights)


def calibration_slope(
    y: ArrayLike, probability: ArrayLike, weights: Weights = None, strata: ArrayLike | None = None
) -> Estimate:
    """The slope of a logistic regression on the predicted log-odds: under 1 is overconfident.

    Each stratum has its own intercept, so telling strata apart earns nothing. NaN where the predictions
    are constant or separate the classes, since no slope is then best.
    """
    y = np.asarray(y, np.float32)
    x = special.logit(np.clip(np.asarray(probability, float), 1e-7, 1 - 1e-7))
    samples = as_samples(weights, len(y))
    area = auc(y, x, samples, strata)
    if np.isnan(area).all() or np.ptp(x) == 0:
        return ratio(area, np.zeros(len(area)), weights)
    groups = pd.get_dummies(np.zeros(len(y)) if strata is None else np.asarray(strata)).to_numpy(np.float32)
    scale, x = x.std(), ((x - x.mean()) / x.std()).astype(np.float32)
    design = np.column_stack([groups, x])
    products = np.column_stack([groups, groups * x[:, None], x**2])
    fit, converged = np.zeros((len(samples), design.shape[1]), np.float32), np.zeros(len(samples))
    for block in tiles(len(samples), _SAMPLES_IN_CACHE):
        active = np.arange(len(samples))[block][(area[block] > 1e-9) & (area[block] < 1 - 1e-9)]
        for _ in range(30):
            if not len(active):
                break
            # Newton's method, on 2p - 1 = tanh(logit / 2), which numpy vectorizes.
            fitted, drawn = np.tanh(fit[active] / 2 @ design.T), samples[active].astype(np.float32)
            sums = ((drawn * (1 - fitted**2)) @ products).astype(float) / 4
            own, shared = np.split(sums[:, :-1], 2, axis=1)
            gradient, own = (drawn * (2 * y - 1 - fitted)) @ design / 2, own + 1e-6
            information = sums[:, -1] - (shared**2 / own).sum(axis=1)
            excess = gradient[:, -1] - (shared * gradient[:, :-1] / own).sum(axis=1)
            slope = excess / np.maximum(information, 1e-9)
            step = np.column_stack([(gradient[:, :-1] - shared * slope[:, None]) / own, slope])
            fit[active] += np.clip(step, -2, 2)
            # A stratum with one outcome has no best intercept, and soon no weight.
            done = np.maximum(np.abs(slope), np.abs(gradient[:, :-1]).max(axis=1) / 10) < 1e-3
            # Where only tied predictions overlap, the information on the slope fades to nothing.
            converged[active[done]] = information[done] > 1e-3 * own.sum(axis=1)[done]
            active = active[~done]
    return ratio(fit[:, -1] / scale, converged, weights)


def mean_auc(
    y: ArrayLike,
    score: ArrayLike,
    groups: ArrayLike,
    strata: ArrayLike | None = None,
    weights: Weights = None,
) -> Estimate:
    """The AUC within each group, averaged by patient count over the groups where it is defined."""
    labels, scores = np.asarray(y), np.asarray(score)

    def within(rows: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        return auc(labels[rows], scores[rows], drawn, None if strata is None else np.asarray(strata)[rows])

    return group_mean(within, groups, weights)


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
    from scipy import stats

    q = np.array(p_values, float)
    q[~np.isnan(q)] = stats.false_discovery_control(q[~np.isnan(q)])
    return q


def mann_whitney(matrix: ArrayLike, in_group: ArrayLike) -> pd.DataFrame:
    """For each column: `cliffs_delta` (positive when the group is higher) and a two-sided `p_value`."""
    from scipy import stats

    matrix, in_group = np.asarray(matrix, float), np.asarray(in_group, bool)
    table = pd.DataFrame(np.nan, range(matrix.shape[1]), ["cliffs_delta", "p_value"])
    if pairs := in_group.sum() * (~in_group).sum():
        with np.errstate(invalid="ignore", divide="ignore"):
            test = stats.mannwhitneyu(matrix[in_group], matrix[~in_group], method="asymptotic")
        table["cliffs_delta"] = 2 * test.statistic / pairs - 1
        table["p_value"] = np.where(np.ptp(matrix, axis=0) > 0, test.pvalue, np.nan)
    return table

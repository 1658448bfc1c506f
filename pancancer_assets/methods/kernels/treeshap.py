"""Exact path-dependent TreeSHAP of an XGBoost model, for many patients at once.

A leaf's share for one feature is the integral from 0 to 1 of a polynomial with a factor for each other
feature on the leaf's path. A few Gauss-Legendre nodes give it exactly, with the same arithmetic for every
patient, which vectorizes where the usual recursion does not.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numba
import numpy as np
import xgboost

from pancancer_assets.methods.tiling import tiles

PATIENTS_AT_ONCE = 512
F = np.float32

# What a path asks of a feature: low <= value < high, whether a missing value passes, and the share of
# training patients that passed.
Conditions = dict[int, tuple[float, float, bool, float]]


def tree_shap(boosters: Iterable[tuple[np.ndarray, xgboost.Booster]], x: np.ndarray) -> np.ndarray:
    """The SHAP values of a sum of models, each of some columns and with one output. Shaped like `x`."""
    values = np.zeros(x.shape, F)
    leaves = [
        (value, path)
        for columns, booster in boosters
        for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
        for value, path in _leaves(tree | {"split_indices": columns[tree["split_indices"]].tolist()}, 0, {})
        if path
    ]
    if not leaves:
        return values
    leaf_values, paths = zip(*leaves, strict=True)
    first = np.cumsum([0, *map(len, paths)])
    features = np.array([feature for path in paths for feature in path])
    conditions = np.array([condition for path in paths for condition in path.values()], F)
    quadrature = np.polynomial.legendre.leggauss((max(map(len, paths)) + 1) // 2)
    nodes, weights = ((quadrature[0] + 1) / 2).astype(F), (quadrature[1] / 2).astype(F)
    trees = np.array(leaf_values, F), first, features, conditions
    for rows in tiles(len(x), PATIENTS_AT_ONCE):
        block = np.array(x[rows].T, F, order="C")
        shares = np.zeros(block.shape, F)
        _add_shares(block, *trees, nodes, weights, shares)
        values[rows] = shares.T
    return values


def _leaves(tree: dict[str, Any], node: int, path: Conditions) -> Iterator[tuple[float, Conditions]]:
    threshold = tree["split_conditions"][node]  # At a leaf, its value.
    if tree["left_children"][node] < 0:
        yield threshold, path
        return
    feature, cover = tree["split_indices"][node], tree["sum_hessian"]
    low, high, missing, share = path.get(feature, (-np.inf, np.inf, True, 1.0))
    missing_left = bool(tree["default_left"][node])
    for child, *condition in (
        (tree["left_children"][node], low, min(high, threshold), missing and missing_left),
        (tree["right_children"][node], max(low, threshold), high, missing and not missing_left),
    ):
        yield from _leaves(tree, child, path | {feature: (*condition, share * cover[child] / cover[node])})


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _add_shares(
    x: np.ndarray,
    values: np.ndarray,
    first: np.ndarray,
    features: np.ndarray,
    conditions: np.ndarray,
    nodes: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
) -> None:
    patients = x.shape[1]
    passes, product = np.empty((2 * len(nodes), patients), F), np.empty(patients, F)
    for leaf in range(len(values)):
        start, length = first[leaf], first[leaf + 1] - first[leaf]
        for step in range(length):
            column = x[features[start + step]]
            low, high, missing, _ = conditions[start + step]
            for p in range(patients):
                inside = F((low <= column[p]) & (column[p] < high))
                passes[step, p] = missing if np.isnan(column[p]) else inside
        for node in range(len(nodes)):
            t, scale = nodes[node], values[leaf] * weights[node]
            for p in range(patients):
                product[p] = scale
            for step in range(length):
                unknown = conditions[start + step, 3] * (F(1) - t)
                for p in range(patients):
                    product[p] *= unknown + passes[step, p] * t
            for step in range(length):
                share, out = conditions[start + step, 3], shares[features[start + step]]
                failed, passed = F(-1) / (F(1) - t), (F(1) - share) / (share * (F(1) - t) + t)
                for p in range(patients):
                    out[p] += product[p] * (passed if passes[step, p] else failed)

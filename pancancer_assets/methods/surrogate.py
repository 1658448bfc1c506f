"""An XGBoost model of a target, and its exact TreeSHAP values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import xgboost
from numpy.typing import ArrayLike
from scipy import special

from pancancer_assets.methods.kernels.treeshap import tree_shap
from pancancer_assets.methods.tiling import tiles
from pancancer_assets.study.analysis import Surrogate

Kind = Literal["binary", "regression", "multiclass"]
ROWS_PER_BIN = 48
LEAST_SHARE = 0.1
_LEAST_DEALT = 64
"""Hands of fewer columns would save little time, and keep too many columns from sharing a tree."""


class _Loss(NamedTuple):
    """From summed trees to predictions, and back. `curvature` is the loss's at a prediction."""

    predicted: Callable[[np.ndarray], np.ndarray]
    summed: Callable[[np.ndarray], np.ndarray]
    curvature: Callable[[np.ndarray], np.ndarray]


_LOSSES = {
    "regression": _Loss(np.asarray, np.asarray, np.ones_like),
    "binary": _Loss(special.expit, special.logit, lambda p: p * (1 - p)),
    "multiclass": _Loss(partial(special.softmax, axis=1), np.log, lambda p: 2 * p * (1 - p)),
}


class Hand(NamedTuple):
    """Some columns of the input, and the trees that split on them."""

    columns: np.ndarray
    booster: xgboost.Booster


@dataclass(frozen=True)
class FittedSurrogate:
    """The sum of `start` and of every hand's trees. With a constant target there are no hands."""

    kind: Kind
    start: np.ndarray
    hands: list[Hand]
    classes: int | None
    present: np.ndarray

    @property
    def columns(self) -> np.ndarray:
        """Those that the trees could split on."""
        return np.unique(np.concatenate([np.arange(0), *(hand.columns for hand in self.hands)]))

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Values, probabilities of class 1, or a probability for each class (0 if unseen in training)."""
        summed = np.tile(self.start, (len(x), 1))
        for columns, booster in self.hands if len(x) else []:
            summed += booster.inplace_predict(x.take(columns, axis=1)).reshape(summed.shape)
        result = np.zeros((len(x), self.classes or 1), np.float32)
        result[:, self.present] = _LOSSES[self.kind].predicted(summed)
        return result if self.classes else result[:, 0]

    def unit_shap(self, x: np.ndarray) -> np.ndarray:
        """The SHAP values of a single output, by the kernel that is quick enough for every epoch."""
        return tree_shap(self.hands, x)

    def class_shap(self, x: np.ndarray) -> np.ndarray:
        """Each class's SHAP values of the `columns`, by the shap package: (rows, classes, columns)."""
        from shap import TreeExplainer

        values = np.zeros((len(x), self.classes or 1, len(self.columns)), np.float32)
        for columns, booster in self.hands if len(x) else []:
            found = TreeExplainer(booster).shap_values(x.take(columns, axis=1), check_additivity=False)
            values[:, self.present[:, None], self.columns.searchsorted(columns)] += found.transpose(0, 2, 1)
        return values


def fit_surrogate(
    x: np.ndarray, target: ArrayLike, kind: Kind, settings: Surrogate, seed: int, classes: int | None = None
) -> FittedSurrogate:
    """Fit the trees. A multiclass target is numbered from 0, and may lack some of its `classes`.

    XGBoost counts every column at every split, even those that a tree has not sampled. So wide inputs are
    dealt into hands of one tree's share, and the hands take turns at the boosting rounds. The columns
    that gain most in the first turns form one more hand, where they can interact.
    """
    y, present, loss = np.asarray(target, np.float32)[:, None], np.zeros(1, int), _LOSSES[kind]
    if kind == "multiclass":
        present = np.unique(y).astype(int)
        y, classes = (y == present).astype(np.float32), classes or int(present[-1]) + 1
    start = loss.summed(y.mean(axis=0))
    if not np.ptp(y):
        return FittedSurrogate(kind, start, [], classes, present)
    rng, columns = np.random.default_rng(seed), _screened(x, y, settings.max_features)
    seen = np.clip(settings.features_per_tree, LEAST_SHARE * len(columns), len(columns))
    count = min(round(len(columns) / seen), settings.trees) if seen >= _LEAST_DEALT else 1
    parameters = {
        "max_depth": settings.depth,
        "eta": settings.learning_rate,
        "max_bin": settings.bins,
        "colsample_bytree": seen / len(columns) if count == 1 else 1,
        "base_score": 0,
        "seed": seed,
    }
    # Sorting every row for the thresholds takes long, and a sample places them as well.
    sample, hands, matrices = rng.permutation(len(x))[: ROWS_PER_BIN * settings.bins], [], []

    def deal(own: np.ndarray) -> None:
        values = x.take(own := np.sort(own), axis=1)
        thresholds = xgboost.QuantileDMatrix(values[sample], max_bin=settings.bins)
        matrices.append(xgboost.QuantileDMatrix(values, y, max_bin=settings.bins, ref=thresholds))
        hands.append(Hand(own, xgboost.Booster(parameters, matrices[-1:])))

    for own in np.array_split(rng.permutation(columns), count):
        deal(own)
    summed, shares = np.tile(start, (len(y), 1)), np.zeros((count + 1, *y.shape), np.float32)
    for turn in range(settings.trees):
        if turn == count > 1 and len(best := _by_gain(hands)[: round(seen)]):
            deal(best)
        cycle, place = divmod(turn, len(hands))
        booster, matrix, predicted = hands[place].booster, matrices[place], loss.predicted(summed)
        booster.boost(matrix, cycle, grad=predicted - y, hess=loss.curvature(predicted).clip(1e-16))
        summed -= shares[place]
        shares[place] = booster.predict(matrix, validate_features=False).reshape(y.shape)
        summed += shares[place]
    return FittedSurrogate(kind, start, hands, classes, present)


def _by_gain(hands: list[Hand]) -> np.ndarray:
    """The columns that have been split on, from the largest gain down."""
    gains = {
        columns[int(name.removeprefix("f"))]: np.sum(gain)
        for columns, booster in hands
        for name, gain in booster.get_score(importance_type="total_gain").items()
    }
    return np.array(sorted(gains, key=gains.__getitem__, reverse=True))


def _screened(x: np.ndarray, targets: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` columns, taking in turn the next most correlated with each column of `targets`."""
    if x.shape[1] <= limit:
        return np.arange(x.shape[1])
    targets = (targets - targets.mean(axis=0)).astype(np.float32)
    strength = np.empty((targets.shape[1], x.shape[1]))
    for columns in tiles(x.shape[1], 1024):
        block = x[:, columns] - x[:, columns].mean(axis=0)
        strength[:, columns] = np.abs(targets.T @ block) / (np.linalg.norm(block, axis=0) + 1e-12)
    best_rank = np.argsort(np.argsort(-strength, kind="stable")).min(axis=0)
    return np.sort(np.argsort(best_rank, kind="stable")[:limit])

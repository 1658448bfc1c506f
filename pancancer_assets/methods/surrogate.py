"""An XGBoost model of a target, and its exact TreeSHAP values."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import xgboost
from numpy.typing import ArrayLike

from pancancer_assets.methods.kernels.treeshap import tree_shap
from pancancer_assets.methods.tiling import tiles
from pancancer_assets.study.analysis import Surrogate

Kind = Literal["binary", "regression", "multiclass"]
OBJECTIVES = {"binary": "binary:logistic", "regression": "reg:squarederror", "multiclass": "multi:softprob"}
ROWS_PER_BIN = 48
LEAST_SHARE = 0.1


@dataclass(frozen=True)
class FittedSurrogate:
    """Trees over some `columns` of the input. With a constant target there are none, and no booster."""

    booster: xgboost.Booster | None
    columns: np.ndarray
    constant: float
    classes: int | None
    present: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Values, probabilities of class 1, or a probability for each class (0 if unseen in training)."""
        if self.booster and len(x):
            predicted = self.booster.inplace_predict(x.take(self.columns, axis=1))
        else:
            predicted = np.float32(self.constant)
        result = np.zeros((len(x), self.classes or 1), np.float32)
        result[:, self.present] = predicted.reshape(len(x) if predicted.ndim else 1, -1)
        return result if self.classes else result[:, 0]

    def unit_shap(self, x: np.ndarray) -> np.ndarray:
        """The SHAP values of a single output, by the kernel that is quick enough for every epoch."""
        values = np.zeros(x.shape, np.float32)
        if self.booster and len(x):
            values[:, self.columns] = tree_shap(self.booster, x.take(self.columns, axis=1))
        return values

    def class_shap(self, x: np.ndarray) -> np.ndarray:
        """Each class's SHAP values of the `columns`, by the shap package: (rows, classes, columns)."""
        from shap import TreeExplainer

        values = np.zeros((len(x), self.classes or 1, len(self.columns)), np.float32)
        if self.booster and len(x):
            found = TreeExplainer(self.booster).shap_values(
                x.take(self.columns, axis=1), check_additivity=False
            )
            values[:, self.present] = found.transpose(0, 2, 1)
        return values


def fit_surrogate(
    x: np.ndarray, target: ArrayLike, kind: Kind, settings: Surrogate, seed: int, classes: int | None = None
) -> FittedSurrogate:
    """Fit the trees. A multiclass target is numbered from 0, and may lack some of its `classes`."""
    y, present = np.asarray(target, float), np.zeros(1, int)
    parameters: dict[str, Any] = {
        "objective": OBJECTIVES[kind],
        "max_depth": settings.depth,
        "eta": settings.learning_rate,
        "max_bin": settings.bins,
        "seed": seed,
    }
    if kind == "multiclass":
        present, y = np.unique(y.astype(int), return_inverse=True)
        classes = classes or int(present[-1]) + 1
        parameters["num_class"] = len(present)
    else:
        classes = None
    if np.ptp(y) == 0:
        return FittedSurrogate(None, np.arange(0), 1.0 if classes else float(y[0]), classes, present)
    columns = _screened(x, np.eye(len(present))[y] if classes else y[:, None], settings.max_features)
    parameters["colsample_bytree"] = np.clip(settings.features_per_tree / len(columns), LEAST_SHARE, 1)
    # Sorting every row for the thresholds takes long, and a sample places them as well.
    x, sample = (
        x.take(columns, axis=1),
        np.random.default_rng(seed).permutation(len(x))[: ROWS_PER_BIN * settings.bins],
    )
    thresholds = xgboost.QuantileDMatrix(x[sample], max_bin=settings.bins)
    matrix = xgboost.QuantileDMatrix(x, y, max_bin=settings.bins, ref=thresholds)
    return FittedSurrogate(xgboost.train(parameters, matrix, settings.trees), columns, 0.0, classes, present)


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

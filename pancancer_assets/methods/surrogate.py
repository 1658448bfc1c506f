"""An XGBoost model of a target, and its exact TreeSHAP values."""

import json
import math
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, Literal

import numpy as np
import xgboost
from numpy.typing import ArrayLike

from pancancer_assets.methods.kernels.treeshap import tree_shap
from pancancer_assets.methods.tiling import tiles
from pancancer_assets.study.analysis import Surrogate

Kind = Literal["binary", "regression", "multiclass"]
OBJECTIVES = {"binary": "binary:logistic", "regression": "reg:squarederror", "multiclass": "multi:softprob"}
ROWS_PER_BIN, MOST_GROUPS = 48, 10


@dataclass(frozen=True)
class FittedSurrogate:
    """Trees over some `columns` of the input. With a constant target there are none, and no booster."""

    booster: xgboost.Booster | None
    columns: np.ndarray
    constant: float
    classes: int | None
    present: np.ndarray

    @property
    def used(self) -> np.ndarray:
        """The input columns that some tree splits on, in order. All others have SHAP values of zero."""
        return self.columns[self._split_on()]

    def _split_on(self) -> np.ndarray:
        names = self.booster.get_score() if self.booster else {}
        return np.array(sorted(int(name[1:]) for name in names), int)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Values, probabilities of class 1, or a probability for each class (0 if unseen in training)."""
        if self.booster and len(x):
            predicted = self.booster.inplace_predict(x.take(self.columns, axis=1))
        else:
            predicted = np.float32(self.constant)
        result = np.zeros((len(x), self.classes or 1), np.float32)
        result[:, self.present] = predicted.reshape(len(x) if predicted.ndim else 1, -1)
        return result if self.classes else result[:, 0]

    def shap_used(self, x: np.ndarray) -> np.ndarray:
        """SHAP values of the `used` columns, on the margin: (rows, used), or (rows, classes, used)."""
        split_on = self._split_on()
        values = np.zeros((len(x), self.classes or 1, len(split_on)), np.float32)
        if self.booster and len(x):
            values[:, self.present] = tree_shap(self.booster, x.take(self.used, axis=1), split_on)
        return values if self.classes else values[:, 0]

    def shap(self, x: np.ndarray) -> np.ndarray:
        """`shap_used`, with zeros for the other columns."""
        used = self.shap_used(x)
        values = np.zeros((*used.shape[:-1], x.shape[1]), np.float32)
        values[..., self.used] = used
        return values


def fit_surrogate(
    x: np.ndarray, target: ArrayLike, kind: Kind, settings: Surrogate, seed: int, classes: int | None = None
) -> FittedSurrogate:
    """Fit the trees. A multiclass target is numbered from 0, and may lack some of its `classes`."""
    y, present = np.asarray(target, float), np.zeros(1, int)
    parameters = {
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
    count = min(math.ceil(len(columns) / settings.features_per_tree), MOST_GROUPS, settings.trees)
    rng = np.random.default_rng(seed)
    groups = [np.sort(group) for group in np.array_split(rng.permutation(len(columns)), count)]
    # Sorting every row for the thresholds takes long, and a sample places them as well.
    sample = rng.permutation(len(x))[: ROWS_PER_BIN * settings.bins]
    matrices = [_binned(x.take(columns[group], axis=1), y, sample, settings.bins) for group in groups]
    if count == 1:
        booster = xgboost.train(parameters, matrices[0], settings.trees)
    else:
        booster = _boost_in_turn(parameters, matrices, groups, settings.trees)
    return FittedSurrogate(booster, columns, 0.0, classes, present)


def _binned(x: np.ndarray, y: np.ndarray, sample: np.ndarray, bins: int) -> xgboost.DMatrix:
    return xgboost.QuantileDMatrix(x, y, max_bin=bins, ref=xgboost.QuantileDMatrix(x[sample], max_bin=bins))


def _boost_in_turn(
    parameters: dict[str, Any], matrices: list[xgboost.DMatrix], groups: list[np.ndarray], rounds: int
) -> xgboost.Booster:
    """One model over all columns, each round of which was grown on the next group of them.

    XGBoost's own column sampling still builds the histograms of every column, which is most of its work.
    """
    models, margin = [], None
    for matrix, group in islice(cycle(zip(matrices, groups, strict=True)), rounds):
        if margin is not None:
            matrix.set_base_margin(margin)
        booster = xgboost.Booster(parameters, [matrix])
        booster.update(matrix, 0)
        margin = booster.predict(matrix, output_margin=True)
        models.append((json.loads(booster.save_raw("json")), group))
    return _joined(models, sum(map(len, groups)))


def _joined(rounds: list[tuple[dict[str, Any], np.ndarray]], width: int) -> xgboost.Booster:
    """The first round's model, which has the intercept, with every round's trees and the full width."""
    trees: list[dict[str, Any]] = []
    for document, group in rounds:
        for tree in document["learner"]["gradient_booster"]["model"]["trees"]:
            tree["tree_param"]["num_feature"] = str(width)
            trees.append(tree | {"id": len(trees), "split_indices": group[tree["split_indices"]].tolist()})
    document = rounds[0][0]
    document["learner"]["learner_model_param"]["num_feature"] = str(width)
    model = document["learner"]["gradient_booster"]["model"]
    model["gbtree_model_param"]["num_trees"] = str(len(trees))
    model["iteration_indptr"] = list(range(0, len(trees) + 1, len(model["trees"])))
    model["tree_info"] *= len(rounds)
    model["trees"] = trees
    return xgboost.Booster(model_file=bytearray(json.dumps(document), "ascii"))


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

"""Held-out scores, curves and calibration of every model."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.methods import statistics
from pancancer_assets.methods.resampling import Estimate, bootstrap_weights, compare_models
from pancancer_assets.response.baselines.markers import MARKER_BASELINES

_ONE_CLASS = "needs both responders and non-responders"
_UNDEFINED = {"calibration_slope": "the predictions are constant, or the classes are one or fully separated"}
_NO_MARKER = "some cohort's patients have none of this marker's genes or mutations"
_SUBSET_METRICS = ["auc", "auprc", "brier"]
_CURVE_POINTS = 51
_MIN_BIN, _MAX_BINS = 30, 10


class _Subset(NamedTuple):
    """Some held-out patients, each model's probabilities for them, and their bootstrap samples."""

    key: dict[str, str]
    patients: pd.DataFrame
    probabilities: pd.DataFrame
    weights: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return self.patients["responder"].to_numpy(float)

    @property
    def is_all(self) -> bool:
        return self.key["subset_kind"] == "all"


def _subsets(predictions: pd.DataFrame, patients: pd.DataFrame, samples: int, seed: int) -> Iterator[_Subset]:
    """Patients are redrawn within their cohort, so every sample has the same mix of cohorts."""
    for scheme, rows in predictions.groupby("scheme"):
        wide = rows.pivot(index=PATIENT_KEY, columns="model", values="probability")
        scored = wide.index.to_frame(index=False).merge(patients)
        kinds = [kind for kind in ("cohort", "cancer_type", "drug_class") if scored[kind].nunique() > 1]
        groups = [("all", "all", np.arange(len(scored)))]
        groups += [(kind, name, at) for kind in kinds for name, at in scored.groupby(kind).indices.items()]
        for kind, name, at in groups:
            weights = bootstrap_weights(len(at), samples, seed, scored["cohort"].iloc[at])
            key = {"scheme": scheme, "subset_kind": kind, "subset": name}
            yield _Subset(key, scored.iloc[at], wide.iloc[at], weights)


def _roles(predictions: pd.DataFrame) -> tuple[dict[str, str], str]:
    roles = dict(predictions[["model", "role"]].drop_duplicates().to_numpy())
    return roles, next(model for model, role in roles.items() if role == "main")


def score_models(predictions: pd.DataFrame, patients: pd.DataFrame, samples: int, seed: int) -> pd.DataFrame:
    """The rows of `response_scores`."""
    roles, main = _roles(predictions)
    roles = roles | dict.fromkeys(MARKER_BASELINES, "baseline")
    tables = []
    for subset in _subsets(predictions, patients, samples, seed):
        probabilities = subset.probabilities.reindex(columns=list(roles))
        cohorts = pd.factorize(subset.patients["cohort"])[0]
        metrics: dict[str, Callable[..., Estimate]] = {
            "auc": lambda y, p, weights, cohorts=cohorts: statistics.mean_by_group(
                statistics.auc, y, p, cohorts, weights
            ),
            "pooled_auc": statistics.auc,
            "auprc": statistics.average_precision,
            "brier": statistics.brier,
            "calibration_slope": statistics.calibration_slope,
        }
        incomplete = probabilities.isna().any().to_numpy()
        for name in metrics if subset.is_all else _SUBSET_METRICS:
            scorers = {
                model: partial(metrics[name], subset.labels, column.to_numpy() * (np.nan if gap else 1))
                for (model, column), gap in zip(probabilities.items(), incomplete, strict=True)
            }
            table = compare_models(scorers, main, subset.weights, _UNDEFINED.get(name, _ONE_CLASS))
            tables.append(
                table.assign(**subset.key, metric=name, reason=table["reason"].mask(incomplete, _NO_MARKER))
            )
    scores = pd.concat(tables, ignore_index=True)
    return scores.assign(role=scores["model"].map(roles))


def trace_curves(predictions: pd.DataFrame, patients: pd.DataFrame, samples: int, seed: int) -> pd.DataFrame:
    """The rows of `response_curves`."""
    roles, main = _roles(predictions)
    tables = [
        band(subset.labels, subset.probabilities[model], subset.weights, _CURVE_POINTS).assign(
            **subset.key, model=model, role=roles[model], curve=curve
        )
        for subset in _subsets(predictions, patients, samples, seed)
        for model in (subset.probabilities if subset.is_all else [main])
        for curve, band in (("roc", statistics.roc_band), ("pr", statistics.pr_band))
    ]
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def bin_calibration(predictions: pd.DataFrame, patients: pd.DataFrame) -> pd.DataFrame:
    """The rows of `response_calibration`. Equal predictions share a bin."""
    rows = []
    labelled = predictions.merge(patients[[*PATIENT_KEY, "responder"]])
    for key, scored in labelled.groupby(["model", "role", "scheme"]):
        bins = np.clip(len(scored) // _MIN_BIN, 1, _MAX_BINS)
        place = (scored["probability"].rank(method="min") - 1) * bins // len(scored)
        for number, (_, part) in enumerate(scored.groupby(place), 1):
            rate = binomtest(int(part["responder"].sum()), len(part))
            limits = rate.proportion_ci(method="wilson")
            rows.append((*key, number, len(part), part["probability"].mean(), rate.statistic, *limits))
    columns = ["model", "role", "scheme", "bin", "n", "predicted", "observed", "ci_low", "ci_high"]
    return pd.DataFrame(rows, columns=columns)

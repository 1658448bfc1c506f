"""The metrics, curves and calibration of a prediction of response."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from pancancer_assets.evaluation.calibration import calibration_bins
from pancancer_assets.evaluation.predictor import Predictor
from pancancer_assets.evaluation.scores import ALL, Metric, Subset, score_subsets, subsets
from pancancer_assets.methods import statistics
from pancancer_assets.methods.resampling import Estimate, bootstrap_weights

_ONE_CLASS = "needs both responders and non-responders"
_NO_SLOPE = "the predictions are constant, or the classes are one or fully separated"
_CURVE_POINTS = 51
_PATIENTS_PER_BIN = 30


def _subsets(predictions: pd.DataFrame, patients: pd.DataFrame) -> Iterator[Subset]:
    kinds = [kind for kind in ("cohort", "cancer_type", "drug_class") if patients[kind].nunique() > 1]
    return subsets(predictions, patients, kinds)


def score_models(
    predictions: pd.DataFrame,
    patients: pd.DataFrame,
    predictors: Sequence[Predictor],
    samples: int,
    seed: int,
) -> pd.DataFrame:
    """The rows of `response_scores`."""
    return score_subsets(_subsets(predictions, patients), _metrics, predictors, "cohort", samples, seed)


def _metrics(subset: Subset) -> Iterator[Metric]:
    labels, cohorts = subset.patients["responder"].to_numpy(float), pd.factorize(subset.patients["cohort"])[0]

    def metric(name: str, measure: Callable[..., Estimate], why: str = _ONE_CLASS) -> Metric:
        return Metric(
            name, lambda frame, weights: measure(labels, frame["probability"], weights=weights), why
        )

    yield metric("auc", partial(statistics.mean_by_group, statistics.auc, groups=cohorts))
    yield metric("auprc", statistics.average_precision)
    yield metric("brier", statistics.brier)
    if subset.kind == ALL:
        yield metric("pooled_auc", statistics.auc)
        yield metric("calibration_slope", statistics.calibration_slope, _NO_SLOPE)


def trace_curves(predictions: pd.DataFrame, patients: pd.DataFrame, samples: int, seed: int) -> pd.DataFrame:
    """The rows of `response_curves`."""
    tables = []
    for subset in _subsets(predictions, patients):
        weights = bootstrap_weights(len(subset.patients), samples, seed, subset.patients["cohort"])
        tables += [
            band(subset.patients["responder"], frame["probability"], weights, _CURVE_POINTS).assign(
                **subset.key, model=model, role=frame["role"].iloc[0], curve=curve
            )
            for model, frame in subset.shown().items()
            for curve, band in (("roc", statistics.roc_band), ("pr", statistics.pr_band))
        ]
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def bin_calibration(predictions: pd.DataFrame, patients: pd.DataFrame) -> pd.DataFrame:
    """The rows of `response_calibration`."""
    return pd.DataFrame(
        {"model": model, "role": frame["role"].iloc[0], "scheme": subset.scheme} | row
        for subset in subsets(predictions, patients, [])
        for model, frame in subset.shown().items()
        for row in calibration_bins(
            frame["probability"], partial(_observed, subset.patients), _PATIENTS_PER_BIN
        )
    )


def _observed(patients: pd.DataFrame, rows: np.ndarray) -> tuple[float, float, float]:
    rate = binomtest(int(patients["responder"].iloc[rows].sum()), len(rows))
    return rate.statistic, *rate.proportion_ci(method="wilson")

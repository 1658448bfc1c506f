"""The metrics of a prediction of survival."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from pancancer_assets.evaluation.calibration import calibration_bins
from pancancer_assets.evaluation.predictor import Predictor
from pancancer_assets.evaluation.scores import ALL, Metric, Subset, score_subsets, subsets
from pancancer_assets.methods.kernels.concordance import harrell_c, mean_c
from pancancer_assets.methods.resampling import Estimate, Weights, members
from pancancer_assets.methods.statistics import accuracy, auc, brier, calibration_slope
from pancancer_assets.methods.survival import RiskSets, survival_at
from pancancer_assets.mortality.hazards import SURVIVAL
from pancancer_assets.mortality.outcomes import HORIZONS, NO_PAIRS, YEARS, Outcome
from pancancer_assets.study.mortality import Endpoint

_NO_BASELINE = "these patients' types have no baseline hazard that far"
_PATIENTS_PER_BIN = 50


def _subsets(predictions: pd.DataFrame, patients: pd.DataFrame, endpoint: Endpoint) -> Iterator[Subset]:
    return subsets(predictions, patients[Outcome.of(patients, endpoint).known], ["cancer_type"])


def score_predictions(
    predictions: pd.DataFrame,
    patients: pd.DataFrame,
    endpoint: Endpoint,
    predictors: Sequence[Predictor],
    samples: int,
    seed: int,
) -> pd.DataFrame:
    """The rows of `mortality_scores`."""
    groups = _subsets(predictions, patients, endpoint)
    return score_subsets(groups, partial(_metrics, endpoint), predictors, "cancer_type", samples, seed)


def _metrics(endpoint: Endpoint, subset: Subset) -> Iterator[Metric]:
    outcome, pooled = Outcome.of(subset.patients, endpoint), subset.kind == ALL
    yield Metric("within_type_c", partial(_within_type_c, outcome, False), NO_PAIRS)
    if pooled:
        yield Metric("same_fold_c", partial(_within_type_c, outcome, True), NO_PAIRS)
        rows = subset.having("pooled_risk")
        why = "one outcome only" if len(rows) else _NO_BASELINE
        yield Metric("pooled_c", partial(_pooled_c, outcome[rows]), why, rows)
        yield Metric("vital_status_auc", partial(_vital_status_auc, outcome[rows]), why, rows)
        yield Metric(
            "vital_status_accuracy",
            lambda frame, weights: accuracy(outcome.event, frame["death_probability"], weights),
            "the model predicts survival time, not vital status",
        )
    for years, horizon, column in zip(YEARS, HORIZONS, SURVIVAL, strict=True):
        rows = subset.having(column)
        why = (
            "too few patients on both sides of the horizon, or equal predictions"
            if len(rows)
            else _NO_BASELINE
        )
        died, weight = censoring_weights(outcome[rows], horizon)
        for measure in (auc, brier, calibration_slope) if pooled else (auc, brier):
            weighted = partial(_at_horizon, measure, column, died, weight)
            yield Metric(f"{measure.__name__}_{years}y", weighted, why, rows)


def _within_type_c(outcome: Outcome, same_fold: bool, frame: pd.DataFrame, weights: Weights) -> Estimate:
    strata = frame["fold"] if same_fold else None
    return mean_c(outcome.time, outcome.event, frame["risk"], outcome.types, strata, weights)


def _pooled_c(outcome: Outcome, frame: pd.DataFrame, weights: Weights) -> Estimate:
    return harrell_c(outcome.time, outcome.event, frame["pooled_risk"], weights=weights)


def _vital_status_auc(outcome: Outcome, frame: pd.DataFrame, weights: Weights) -> Estimate:
    column = "death_probability" if frame["death_probability"].notna().all() else "pooled_risk"
    return auc(outcome.event, frame[column], weights)


def _at_horizon(
    measure: Callable[..., Estimate],
    column: str,
    died: np.ndarray,
    weight: np.ndarray,
    frame: pd.DataFrame,
    weights: Weights,
) -> Estimate:
    seen = weight > 0
    drawn = weight[None, seen] if weights is None else weights[:, seen] * weight[seen]
    values = measure(died[seen], 1 - frame[column].to_numpy(float)[seen], drawn)
    return float(values[0]) if weights is None else values


def censoring_weights(outcome: Outcome, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Who had the event by the horizon, and the inverse of the chance, in their type, of being seen to.

    Patients censored before the horizon weigh nothing: those who stayed stand in for them.
    """
    died = outcome.event & (outcome.time <= horizon)
    weight = np.zeros(len(died))
    for rows in members(outcome.types, len(died)):
        time, event = outcome.time[rows], outcome.event[rows]
        sets = RiskSets(time, event)
        exposed = np.maximum(sets.at_risk(np.ones(len(rows))) - sets.events, 1)
        uncensored = np.append(1.0, np.cumprod(1 - sets.leaving(~event) / exposed))
        step = np.where(died[rows], sets.step, np.searchsorted(sets.times, horizon, side="right"))
        seen = died[rows] | (time > horizon)
        weight[rows[seen]] = 1 / uncensored[step[seen]]
    return died, weight


def calibrate_predictions(
    predictions: pd.DataFrame, patients: pd.DataFrame, endpoint: Endpoint
) -> pd.DataFrame:
    """The rows of `mortality_calibration`."""
    return pd.DataFrame(
        {"model": model, "scheme": subset.scheme, "subset": subset.name, "years": years} | row
        for subset in _subsets(predictions, patients, endpoint)
        for model, frame in subset.shown().items()
        for years, horizon, column in zip(YEARS, HORIZONS, SURVIVAL, strict=True)
        for row in calibration_bins(
            frame[column],
            partial(_observed, Outcome.of(subset.patients, endpoint), horizon),
            _PATIENTS_PER_BIN,
        )
    )


def _observed(outcome: Outcome, horizon: float, rows: np.ndarray) -> tuple[float, float, float]:
    survival, low, high = survival_at(outcome.time[rows], outcome.event[rows], np.array([horizon]))[:, 0]
    return (
        (survival, low, high)
        if outcome.time[rows].max() >= horizon or survival == 0
        else (np.nan, np.nan, np.nan)
    )

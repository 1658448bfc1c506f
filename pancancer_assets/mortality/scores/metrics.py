"""Score held-out predictions, with bootstrap intervals and paired differences from the main model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.methods.kernels.concordance import harrell_c, mean_c
from pancancer_assets.methods.resampling import Estimate, Weights, bootstrap_weights, compare_models, members
from pancancer_assets.methods.statistics import accuracy, auc, brier, calibration_slope
from pancancer_assets.methods.survival import RiskSets, kaplan_meier
from pancancer_assets.mortality.outcomes import HORIZONS, NO_PAIRS, YEARS, Outcome
from pancancer_assets.study.mortality import Endpoint

ALL = "all"
_NO_BASELINE = "these patients' types have no baseline hazard that far"
_PATIENTS_PER_BIN, _MOST_BINS = 50, 10


@dataclass(frozen=True)
class Compared:
    """Several models' predictions for the same patients, in the same order."""

    outcome: Outcome
    models: dict[str, pd.DataFrame]

    def __getitem__(self, rows: np.ndarray) -> "Compared":
        return Compared(self.outcome[rows], {name: frame.iloc[rows] for name, frame in self.models.items()})

    def having(self, column: str) -> np.ndarray:
        """The rows for which every model gives this column."""
        return np.flatnonzero(np.all([frame[column].notna() for frame in self.models.values()], axis=0))


@dataclass(frozen=True)
class Metric:
    """`measure(a model's predictions, weights)` of some of the patients."""

    name: str
    rows: np.ndarray
    measure: Callable[[pd.DataFrame, Weights], Estimate]
    why_undefined: str


def _subsets(
    predictions: pd.DataFrame, patients: pd.DataFrame, endpoint: Endpoint
) -> Iterator[tuple[str, str, Compared]]:
    """Each scheme's patients with a known endpoint: all of them, then each type."""
    known = patients[Outcome.of(patients, endpoint).known].set_index(PATIENT_KEY)
    for scheme, frame in predictions.groupby("scheme", sort=False):
        models = {name: rows.set_index(PATIENT_KEY) for name, rows in frame.groupby("model", sort=False)}
        scored = known[known.index.isin(next(iter(models.values())).index)]
        compared = Compared(Outcome.of(scored, endpoint), {k: v.loc[scored.index] for k, v in models.items()})
        yield scheme, ALL, compared
        for name, rows in compared.outcome.by_type().items():
            yield scheme, name if name != ALL else f"{ALL} (type)", compared[rows]


def score_predictions(
    predictions: pd.DataFrame, patients: pd.DataFrame, endpoint: Endpoint, samples: int, seed: int
) -> pd.DataFrame:
    roles = predictions.groupby("model")["role"].first()
    main = roles.index[roles == "main"][0]
    frames = []
    for scheme, subset, compared in _subsets(predictions, patients, endpoint):
        weights = bootstrap_weights(len(compared.outcome.time), samples, seed, compared.outcome.types)
        for metric in _metrics(compared, pooled=subset == ALL):
            measures = {
                name: partial(metric.measure, frame) for name, frame in compared[metric.rows].models.items()
            }
            frame = compare_models(measures, main, weights[:, metric.rows], metric.why_undefined)
            frames.append(frame.assign(scheme=scheme, subset=subset, metric=metric.name))
    scores = pd.concat(frames, ignore_index=True)
    return scores.assign(role=scores["model"].map(roles))


def _metrics(compared: Compared, pooled: bool) -> Iterator[Metric]:
    everyone, outcome = np.arange(len(compared.outcome.time)), compared.outcome
    yield Metric("within_type_c", everyone, partial(_within_type_c, outcome, False), NO_PAIRS)
    if pooled:
        yield Metric("same_fold_c", everyone, partial(_within_type_c, outcome, True), NO_PAIRS)
        rows = compared.having("pooled_risk")
        why = "one outcome only" if len(rows) else _NO_BASELINE
        yield Metric("pooled_c", rows, partial(_pooled_c, outcome[rows]), why)
        yield Metric("vital_status_auc", rows, partial(_vital_status_auc, outcome[rows]), why)
        yield Metric(
            "vital_status_accuracy",
            everyone,
            lambda frame, weights: accuracy(outcome.event, frame["death_probability"], weights),
            "the model predicts survival time, not vital status",
        )
    for years, horizon in zip(YEARS, HORIZONS, strict=True):
        column = f"survival_{years}y"
        rows = compared.having(column)
        why = (
            "too few patients on both sides of the horizon, or equal predictions"
            if len(rows)
            else _NO_BASELINE
        )
        died, weight = censoring_weights(outcome[rows], horizon)
        for measure in (auc, brier, calibration_slope) if pooled else (auc, brier):
            weighted = partial(_at_horizon, measure, column, died, weight)
            yield Metric(f"{measure.__name__}_{years}y", rows, weighted, why)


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
    """Every model on all patients, and the main model in each type too."""
    rows = []
    for scheme, subset, compared in _subsets(predictions, patients, endpoint):
        for model, frame in compared.models.items():
            if subset == ALL or (frame["role"] == "main").all():
                for years, horizon in zip(YEARS, HORIZONS, strict=True):
                    bins = _bins(frame[f"survival_{years}y"].to_numpy(float), compared.outcome, horizon)
                    rows += [
                        {"model": model, "scheme": scheme, "subset": subset, "years": years} | b for b in bins
                    ]
    return pd.DataFrame(rows)


def _bins(predicted: np.ndarray, outcome: Outcome, horizon: float) -> Iterator[dict[str, float]]:
    given = np.flatnonzero(~np.isnan(predicted))
    count = int(np.clip(len(given) // _PATIENTS_PER_BIN, 1, _MOST_BINS))
    edges = np.quantile(predicted[given], np.arange(1, count) / count) if len(given) else []
    for number, part in enumerate(members(np.searchsorted(edges, predicted[given]), len(given))):
        rows = given[part]
        curve = kaplan_meier(outcome.time[rows], outcome.event[rows])
        point = curve[curve["time"] <= horizon].iloc[-1][["survival", "ci_low", "ci_high"]].astype(float)
        if outcome.time[rows].max() < horizon and point["survival"] > 0:
            point[:] = np.nan
        observed = point.rename({"survival": "observed"}).to_dict()
        yield {"bin": number, "n": len(rows), "predicted": predicted[rows].mean(), **observed}

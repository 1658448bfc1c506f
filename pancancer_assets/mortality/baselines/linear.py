"""Simple models that the network has to beat, fitted on the same patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pancancer_assets.methods.cox import ridge_cox
from pancancer_assets.methods.kernels.concordance import mean_c
from pancancer_assets.mortality.clinical import fit_clinical
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.hazards import fit_hazards
from pancancer_assets.mortality.model.predictions import held_out
from pancancer_assets.mortality.scaling import groups_of
from pancancer_assets.study.mortality import Baseline

RIDGE_STRENGTHS = np.array([64, 16, 4, 1, 0.25])
"""Candidate penalties, in units of genes over patients."""
_USUAL_STRENGTH = 4
_LEAST_VARIANCE = 0.01


def fit_ridge(fold: Fold) -> np.ndarray:
    """Coefficients of a ridge Cox model stratified by type. The inner split chooses its penalty."""

    def fit(rows: np.ndarray, strengths: Sequence[float]) -> np.ndarray:
        outcome = fold.outcome[rows]
        penalties = [strength * len(fold.genes) / len(rows) for strength in strengths]
        return ridge_cox(fold.x[rows], outcome.time, outcome.event, penalties, outcome.types)

    inner = fold.split[fold.training] == "validation"
    rows, outcome = fold.training[inner], fold.outcome[fold.training[inner]]
    risks = fit(fold.training[~inner], RIDGE_STRENGTHS.tolist()).astype(np.float32) @ fold.x[rows].T
    scores = [mean_c(outcome.time, outcome.event, risk, outcome.types) for risk in risks]
    strength = _USUAL_STRENGTH if np.isnan(scores).all() else RIDGE_STRENGTHS[np.nanargmax(scores)]
    return fit(fold.training, [strength])[0].astype(np.float32)


def standardized_within_type(fold: Fold) -> Fold:
    """Each gene with unit variance in each group of training patients, not only in all of them together."""
    x = fold.x.copy()
    for rows in groups_of(fold.patients).values():
        if len(training := rows[fold.split[rows] != "test"]) > 2:
            x[rows] /= np.sqrt(x[training].var(axis=0) + _LEAST_VARIANCE)
    return replace(fold, x=x)


def baseline_output(fold: Fold, baseline: Baseline) -> np.ndarray:
    """Every patient's log relative hazard within their type. The fold must be centred within type.

    That centring is the least-squares projection off the tissue indicators, which `residualized` needs.
    """
    if baseline == "cancer_type":
        return np.zeros(len(fold.patients))
    if baseline == "clinical":
        return fit_clinical(fold.patients, fold.outcome, fold.training).risk(fold.patients)
    if baseline == "ridge_cox":
        fold = standardized_within_type(fold)
    return (fold.x @ fit_ridge(fold)).astype(float)


def predict_baselines(fold: Fold, baselines: Sequence[Baseline]) -> pd.DataFrame:
    frames = []
    outcome = fold.outcome[fold.training]
    for baseline in dict.fromkeys(baselines):
        output = baseline_output(fold, baseline)
        frame = held_out(fold, output, fit_hazards(output[fold.training], outcome))
        if baseline == "cancer_type":
            rates = pd.Series(outcome.event).groupby(outcome.types).mean()
            frame["death_probability"] = rates.reindex(fold.outcome.types[fold.test]).to_numpy()
            frame = frame.fillna({"death_probability": outcome.event.mean()})
        frames.append(frame.assign(model=baseline, role="baseline"))
    return pd.concat(frames, ignore_index=True)

"""Cox models with a baseline hazard for each stratum."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from pancancer_assets.methods.regression import Cox, newton
from pancancer_assets.methods.resampling import members
from pancancer_assets.methods.survival import Z_95, RiskSets

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From the patients' risks, a loss and its gradient."""


def cox_loss(time: ArrayLike, event: ArrayLike, strata: ArrayLike | None = None) -> Loss:
    """Breslow's negative log partial likelihood. Its gradient is each patient's expected minus seen events.

    A patient whose time is unknown takes no part.
    """
    time, event = np.asarray(time, float), np.asarray(event, bool)
    followed = [rows[~np.isnan(time[rows])] for rows in members(strata, len(time))]
    parts = [(rows, RiskSets(time[rows], event[rows])) for rows in followed if len(rows)]

    def loss(risk: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = 0.0, np.zeros(len(risk))
        for rows, sets in parts:
            shifted = np.maximum(risk[rows] - risk[rows].max(), -500)
            hazard = np.exp(shifted)
            at_risk = sets.at_risk(hazard)
            total += sets.events @ np.log(at_risk) - shifted[event[rows]].sum()
            gradient[rows] = hazard * np.cumsum(sets.events / at_risk)[sets.step] - event[rows]
        return total, gradient

    return loss


def ridge(
    x: np.ndarray, loss: Loss, penalty: float, start: np.ndarray | None = None, rough: bool = False
) -> np.ndarray:
    """The coefficients that minimize `loss(x @ b) + penalty / 2 * |b|^2`. Standardize `x` first.

    L-BFGS only multiplies `x` by vectors, so 40,000 genes need no more memory than `x` itself. A `rough` fit
    is enough to compare penalties by.
    """
    from scipy.optimize import minimize

    x = np.asarray(x, np.result_type(x.dtype, np.float32))

    def objective(beta: np.ndarray) -> tuple[float, np.ndarray]:
        value, residual = loss((x @ beta.astype(x.dtype)).astype(float))
        gradient = residual.astype(x.dtype) @ x
        return (value + penalty / 2 * beta @ beta) / len(x), (gradient + penalty * beta) / len(x)

    start = np.zeros(x.shape[1]) if start is None else start
    options = {
        "maxiter": 500,
        "ftol": 1e-6 if rough else 1e-8 if x.dtype == np.float32 else 1e-12,
        "gtol": 1e-7,
    }
    return minimize(objective, start, method="L-BFGS-B", jac=True, options=options).x if x.size else start


def hazard_ratios(
    covariates: pd.DataFrame, time: ArrayLike, event: ArrayLike, strata: ArrayLike | None = None
) -> pd.DataFrame:
    """Each numeric column's hazard ratio, adjusted for the others, with its 95% interval and Wald p.

    A column that the strata and the columns before it determine is left out, so put the terms of interest
    first. Values must not be missing: give a missing level a column of its own.
    """
    x = covariates.to_numpy(float)
    result = pd.DataFrame({"term": covariates.columns}).assign(
        hazard_ratio=np.nan, ci_low=np.nan, ci_high=np.nan, p_value=np.nan, reason=None
    )
    if not np.asarray(event, bool).any():
        return result.assign(reason="no events")
    stratum, centred = np.zeros(len(x), int), x.copy()
    for number, rows in enumerate(members(strata, len(x))):
        stratum[rows] = number
        centred[rows] -= x[rows].mean(axis=0)
    kept: list[int] = []
    for column in range(x.shape[1]):
        if np.linalg.matrix_rank(centred[:, [*kept, column]], tol=1e-8) > len(kept):
            kept.append(column)
    result["reason"] = "does not vary apart from the strata and the other terms"
    if not kept:
        return result
    result.loc[kept, "reason"] = "too few events: the estimate is unbounded"
    likelihood = Cox(np.asarray(time, float), np.asarray(event, bool), stratum)
    spread = centred[:, kept].std(axis=0)
    (betas,), (covariance,) = newton(
        likelihood, (centred[likelihood.rows][:, kept] / spread).T[None], np.zeros(len(kept))
    )
    for column, beta, error in zip(
        kept, betas / spread, np.sqrt(covariance.diagonal()) / spread, strict=True
    ):
        p = 2 * special.ndtr(-abs(beta / error))
        if error * x[:, column].std() < 3:
            result.iloc[column, 1:] = [*np.exp([beta, beta - Z_95 * error, beta + Z_95 * error]), p, None]
    return result

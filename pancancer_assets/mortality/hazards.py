"""From a model's output to risks and survival chances."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from pancancer_assets.methods.survival import survival_at
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.outcomes import HORIZONS, YEARS, Outcome

SURVIVAL = [f"survival_{years}y" for years in YEARS]
_POOLING_HORIZON = YEARS.index(3)
_RISK_LIMIT = 30


@dataclass(frozen=True)
class Hazards:
    """Each type's mean output and baseline hazard. Survival is `exp(-hazard * exp(slope * risk))`.

    `hazards` are cumulative, at 1, 3 and 5 years, and NaN past the type's follow-up. `levels` are their
    logs at 3 years, or at the end of follow-up, and put all types on one scale.
    """

    slope: float
    overall: float
    centres: dict[str, float]
    hazards: dict[str, list[float]]
    levels: dict[str, float]

    def predict(self, output: np.ndarray, types: np.ndarray) -> pd.DataFrame:
        """Risks and survival. A type with no training patients has a risk only."""
        risk = output - np.array([self.centres.get(name, self.overall) for name in types])
        unknown = [np.nan] * len(YEARS)
        hazards = np.array([self.hazards.get(name, unknown) for name in types]).reshape(-1, len(YEARS))
        level = np.array([self.levels.get(name, np.nan) for name in types])
        survival = pd.DataFrame(np.exp(-hazards * _relative(self.slope * risk)[:, None]), columns=SURVIVAL)
        return survival.assign(risk=risk, pooled_risk=self.slope * risk + level)

    def only(self, types: list[str]) -> Hazards:
        def kept(values: dict[str, Any]) -> dict[str, Any]:
            return {name: values[name] for name in types}

        return Hazards(self.slope, self.overall, kept(self.centres), kept(self.hazards), kept(self.levels))


@dataclass(frozen=True)
class RiskModel:
    """A fitted model of survival: each patient's log relative hazard, and the baselines that go with it.

    With `is_logit`, the output is the log odds of a recorded death, which has no arbitrary offset. With
    `spread`, the risk is given in units of that, which are the same for every type.
    """

    output: Callable[[Fold], np.ndarray]
    hazards: Hazards
    is_logit: bool = False
    spread: Callable[[Fold], np.ndarray | float] = lambda _: 1.0

    @classmethod
    def of(cls, training: Fold, output: Callable[[Fold], np.ndarray]) -> Self:
        """The model whose baseline hazards fit the training patients."""
        return cls(output, fit_hazards(output(training), training.outcome))

    def predict(self, data: Fold) -> pd.DataFrame:
        output = self.output(data)
        frame = self.hazards.predict(output, data.outcome.types).assign(death_probability=np.nan)
        frame["risk"] /= self.spread(data)
        return frame.assign(risk=output, death_probability=expit(output)) if self.is_logit else frame


def fit_hazards(output: np.ndarray, outcome: Outcome, slope: float = 1.0) -> Hazards:
    """Baselines under which a type's mean predicted survival is its Kaplan-Meier survival.

    Breslow's estimator pairs each risk with its own outcome. On patients that a model was fitted to, that
    pairing is too good, and biases the baseline. This uses only the spread of the risks.
    """
    centres, hazards, levels = {}, {}, {}
    for name, rows in outcome.by_type().items():
        centres[name] = float(output[rows].mean())
        relative = _relative(slope * (output[rows] - centres[name]))
        survival = survival_at(outcome.time[rows], outcome.event[rows], HORIZONS)[0]
        followed = (outcome.time[rows].max() >= HORIZONS) | (survival == 0)
        half_a_patient = 0.5 / (len(rows) + 1)
        matched = [_matching(relative, share) for share in survival.clip(half_a_patient, 1 - half_a_patient)]
        hazards[name] = np.where(followed, np.exp(matched), np.nan).tolist()
        levels[name] = matched[_POOLING_HORIZON]
    return Hazards(slope, float(output.mean()), centres, hazards, levels)


def _relative(log_hazard: np.ndarray) -> np.ndarray:
    return np.exp(log_hazard.clip(-_RISK_LIMIT, _RISK_LIMIT))


def _matching(relative: np.ndarray, survival: float) -> float:
    """The log baseline hazard at which the patients' mean survival is `survival`."""
    from scipy.optimize import brentq

    limit = 2 * _RISK_LIMIT
    return brentq(lambda level: np.exp(-np.exp(level) * relative).mean() - survival, -limit, limit)

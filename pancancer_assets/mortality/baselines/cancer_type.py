"""What knowing only the cancer type predicts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pancancer_assets.evaluation.predictor import Fitted, predictor

if TYPE_CHECKING:
    from pancancer_assets.mortality.fold import Fold


@dataclass(frozen=True)
class _WithDeathRates:
    """Adds each type's death rate, for the paper's task of predicting vital status."""

    survival: Fitted
    rates: pd.Series
    overall: float

    def predict(self, data: Fold) -> pd.DataFrame:
        rates = self.rates.reindex(data.outcome.types).fillna(self.overall)
        return self.survival.predict(data).assign(death_probability=rates.to_numpy())


@predictor("baseline", "cancer type alone")
def cancer_type(training: Fold) -> Fitted:
    """The same risk for everyone, with each type's own survival."""
    from pancancer_assets.mortality.hazards import RiskModel

    events = pd.Series(training.outcome.event)
    survival = RiskModel.of(training, lambda data: np.zeros(len(data.patients)))
    return _WithDeathRates(survival, events.groupby(training.outcome.types).mean(), events.mean())

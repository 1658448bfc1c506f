"""Intervals that hold their level when folds share patients, and when events are few."""

from typing import NamedTuple

import numpy as np
from scipy import special

from pancancer_assets.methods.resampling import interval
from pancancer_assets.methods.survival import Z_95

LEAST_EVENTS = 10
"""With fewer events, or fewer patients in the rarer class, there is no interval, p-value or verdict."""

TOO_FEW = f"under {LEAST_EVENTS} patients with the outcome, or without it: too few to judge"

POOLING_VARIANCE = 2.0
"""Fold A's outcomes shape fold B's model and B's shape A's, so a chance likeness between two folds
counts twice in a pooled statistic. With no true signal, that up to doubles its variance."""


def rarer(labels: np.ndarray) -> int:
    """The size of the smaller of two classes."""
    return int(min(labels.sum(), len(labels) - labels.sum()))


class Uncertainty(NamedTuple):
    """The `events` behind a score, and whether it is `pooled` over models that learned from each other's."""

    events: int
    pooled: bool

    @property
    def quantile(self) -> float:
        """How many bootstrap standard errors a 95% interval reaches: Student's t, widened for pooling."""
        return special.stdtrit(self.events - 1, 0.975) * np.sqrt(POOLING_VARIANCE if self.pooled else 1)

    def around(self, value: float, drawn: np.ndarray) -> tuple[float, float]:
        """The percentile interval, stretched about the estimate. NaN if events are too few."""
        ends = np.array(interval(drawn) if self.events >= LEAST_EVENTS else (np.nan, np.nan))
        low, high = value + (ends - value) * self.quantile / Z_95
        return float(np.minimum(low, value)), float(np.maximum(high, value))

    def around_share(self, value: float, drawn: np.ndarray) -> tuple[float, float]:
        """Wilson's interval of a score from 0 to 1, for as many trials as give its bootstrap variance.

        A perfect score is perfect in every sample, so there the events count as the trials.
        """
        if np.isnan(self.around(value, drawn)[0]):
            return np.nan, np.nan
        spread = value * (1 - value)
        pull = self.quantile**2 * (np.nanvar(drawn) / spread if spread > 1e-9 else 1 / self.events)
        centre, half = value + pull / 2, np.sqrt(pull * max(spread, 0) + pull**2 / 4)
        return (centre - half) / (1 + pull), (centre + half) / (1 + pull)

"""From the main model's log-odds to the chance of response in a cohort with a given response rate."""

from typing import NamedTuple

import numpy as np
from scipy import special

from pancancer_assets.response.fold import FoldData
from pancancer_assets.response.model.boosting import Trees
from pancancer_assets.response.model.markers_with_latents import fit_markers, inner_splits
from pancancer_assets.study.response import Boosting

_NORMAL_SCORES = special.ndtri((np.arange(200) + 0.5) / 200)
_NEAR_CERTAIN = 1e-12


class Calibration(NamedTuple):
    """A rising line in log-odds, so no ranking changes. `spread` is the result's standard deviation."""

    slope: float = 1.0
    intercept: float = 0.0
    spread: float = 0.0

    def probability(self, raw: np.ndarray) -> np.ndarray:
        return special.expit(self.intercept + self.slope * log_odds(raw))

    def moved(self, rate: float, to: float) -> Calibration:
        """For patients of whom another share responds. It does not depend on who is being scored."""
        if to == rate:
            return self
        return self._replace(intercept=self.intercept + _level(to, self.spread) - _level(rate, self.spread))


def log_odds(probability: np.ndarray) -> np.ndarray:
    return special.logit(probability.clip(_NEAR_CERTAIN, 1 - _NEAR_CERTAIN))


def calibrate_trees(
    training: FoldData, latents: np.ndarray, saw_labels: bool, boosting: Boosting, seed: int, rate: float
) -> Calibration:
    """Trees are sure of the patients that they were fitted on, so they are fitted again without each part.

    The slope is fitted within cohort on those inner held-out patients.
    """
    _, splits = inner_splits(training, seed, saw_labels)
    unseen = [
        Trees.fit(latents[fitting], training.labels[fitting], boosting, seed).probability(latents[rows])
        for fitting, rows in splits
    ]
    scores = log_odds(np.concatenate(unseen))
    judged = training.take(np.concatenate([rows for _, rows in splits]))
    slope = fit_markers(judged, scores[:, None], np.ones(1)).markers.item()
    spread = float(slope * scores.std())
    return Calibration(slope, _level(rate, spread) - slope * float(scores.mean()), spread)


def _level(rate: float, spread: float) -> float:
    """The mean of normally spread log-odds whose probabilities average `rate`."""
    from scipy import optimize

    return optimize.brentq(lambda mean: special.expit(mean + spread * _NORMAL_SCORES).mean() - rate, -99, 99)

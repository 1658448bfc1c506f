"""ComBat (Johnson, Li and Rabinovic 2007), with the fit apart from the transform."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from pancancer_assets.errors import InputError

_TOLERANCE = 1e-6
_MAX_ROUNDS = 200
_CONSTANT = 1e-12


@dataclass(frozen=True)
class ComBat:
    """Each gene's pooled mean and within-cohort standard deviation, and each known cohort's effect.

    Matrices have a row per sample, and may hold NaN for genes that a cohort lacks. A gene that is
    constant in a cohort of the fit is not `adjustable`, and passes through unchanged.
    """

    mean: np.ndarray
    sd: np.ndarray
    adjustable: np.ndarray
    effects: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def fit(cls, values: np.ndarray, cohorts: np.ndarray) -> Self:
        blocks = {str(name): values[cohorts == name] for name in np.unique(cohorts)}
        count, mean, squares = np.stack([_moments(block) for block in blocks.values()], axis=1)
        total = np.maximum(count.sum(axis=0), 1)
        pooled = cls(
            (count * mean).sum(axis=0) / total,
            np.sqrt(squares.sum(axis=0) / total),
            ((squares > _CONSTANT) | (count == 0)).all(axis=0) & count.any(axis=0),
        )
        pooled.effects.update({name: pooled.estimate(block, name) for name, block in blocks.items()})
        return pooled

    def estimate(self, values: np.ndarray, cohort: str) -> tuple[np.ndarray, np.ndarray]:
        """One cohort's centre and scale for each gene, shrunk towards what its other genes show."""
        if len(values) < 2:
            raise InputError(
                f"cohort {cohort}: ComBat cannot correct a cohort of one sample. Remove it, or merge it "
                "with a cohort that was measured in the same way."
            )
        count, mean, squares = _moments(values)
        used = self.adjustable & (squares > _CONSTANT)
        centre, scale = self.mean.copy(), self.sd.copy()
        sd = self.sd[used]
        shift, variance = _shrink(count[used], (mean - self.mean)[used] / sd, squares[used] / sd**2)
        centre[used] += sd * shift
        scale[used] *= np.sqrt(variance)
        return centre, scale

    def transform(self, values: np.ndarray, cohorts: np.ndarray) -> np.ndarray:
        """Corrected values. A cohort that the fit did not see has its effect estimated from these rows."""
        corrected = values.astype(np.float64)
        for name in np.unique(cohorts):
            rows = cohorts == name
            centre, scale = self.effects.get(str(name)) or self.estimate(values[rows], str(name))
            ratio = np.divide(self.sd, scale, out=np.ones_like(scale), where=scale > 0)
            corrected[rows] = (values[rows] - centre) * ratio + self.mean
        return corrected


def _moments(values: np.ndarray) -> np.ndarray:
    """Each gene's count, mean and sum of squared deviations."""
    count = np.isfinite(values).sum(axis=0)
    mean = np.nansum(values, axis=0, dtype=np.float64) / np.maximum(count, 1)
    return np.stack([count, mean, np.nansum((values - mean) ** 2, axis=0)])


def _shrink(count: np.ndarray, shift: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The empirical Bayes shifts and variances, under a normal and an inverse-gamma prior."""
    variance = squares / (count - 1)
    if len(shift) < 2 or variance.var() < _CONSTANT:
        return shift, variance
    shift_mean, shift_variance = shift.mean(), shift.var()
    shape = 2 + variance.mean() ** 2 / variance.var(ddof=1)
    rate = variance.mean() * (shape - 1)
    for _ in range(_MAX_ROUNDS):
        shrunk = (shift_variance * count * shift + variance * shift_mean) / (
            shift_variance * count + variance
        )
        before = variance
        variance = (rate + (squares + count * (shift - shrunk) ** 2) / 2) / (count / 2 + shape - 1)
        if np.abs(variance / before - 1).max() < _TOLERANCE:
            break
    return shrunk, variance

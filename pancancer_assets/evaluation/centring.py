"""How far new samples are centred on each other, and how far on stored references."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from pancancer_assets.evaluation.references import row_means, row_medians

_OUTLIER = "it lies far from the other samples of the file. Check its library and its unit"
_OUTLYING = 3.0
"""An outlier is this many times as far from the samples' median as the typical one is."""


class Centring(NamedTuple):
    """Why each sample is not scored, or None, and the share of the others' centre that is their own."""

    refusals: np.ndarray
    own_share: float


def choose_centring(
    values: np.ndarray,
    deviations: np.ndarray,
    refusals: np.ndarray,
    least: int,
    tolerance: Callable[[int], tuple[float, float]],
) -> Centring:
    """`deviations` are from each sample's reference, and `refusals` say why it could not be scored by that.

    `tolerance` gives, for so many samples, the shared offset up to which references fit, and that at which
    they are given up. The share rises steadily between the two, and with the number of samples up to
    `least`, so no one sample tips it.
    """

    def share_of(rows: np.ndarray) -> float:
        return float(np.interp(_shared_offset(deviations[rows]), tolerance(rows.sum()), [0, 1]))

    usable = near = pd.isna(refusals)
    placed = np.isfinite(deviations).any(axis=1)
    if len(values) >= least and (typical := ~_outliers(values)).sum() >= least:
        # Among samples that fit their references, one that does not has failed.
        fitting = near.sum() > placed.sum() / 2 and not share_of(near)
        usable = near | (typical & ~placed) if fitting else typical
        refusals = np.full(len(values), None, object)
        refusals[~usable] = _OUTLIER
    far = 1 - near[usable & placed].mean() if (usable & placed).any() else 1
    return Centring(refusals, float(max(share_of(usable), far) * fullness(usable.sum(), least)))


def fullness(count: int, least: int) -> float:
    """From 0 for two samples, which have no spread to speak of, to 1 for `least`."""
    return float(np.clip((count - 2) / (least - 2), 0, 1))


def blend(stored: np.ndarray, own: np.ndarray, own_share: float | np.ndarray) -> np.ndarray:
    """Standardized values between the two. What one of them lacks is at its centre there."""
    share = np.asarray(own_share, stored.dtype)
    mixed = (1 - share) * np.nan_to_num(stored) + share * np.nan_to_num(own)
    mixed[(np.isnan(stored) | (share == 1)) & (np.isnan(own) | (share == 0))] = np.nan
    return mixed


def _outliers(values: np.ndarray) -> np.ndarray:
    distance = row_means(np.abs(values - row_medians(values.T)))
    return distance > _OUTLYING * np.median(distance)


def _shared_offset(deviations: np.ndarray) -> float:
    """The mean product of two different samples' deviations, which is zero by chance, at the median gene.

    A laboratory moves nearly every gene. Choosing patients for their biology moves a minority.
    """
    count = np.isfinite(deviations).sum(axis=0)
    products = np.nansum(deviations, axis=0) ** 2 - np.nansum(deviations**2, axis=0)
    paired = count > 1
    return float(np.median(products[paired] / (count * (count - 1))[paired])) if paired.any() else 0.0

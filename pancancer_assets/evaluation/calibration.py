"""Predicted against observed outcomes, in groups of patients with similar predictions."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from pancancer_assets.methods.resampling import members

MOST_BINS = 10

Observe = Callable[[np.ndarray], tuple[float, float, float]]
"""From some patients' rows, the share with the outcome and the ends of its 95% interval."""


def calibration_bins(
    predicted: pd.Series, strata: pd.Series, observe: Observe, patients_per_bin: int
) -> Iterator[dict[str, float]]:
    """Numbered from the lowest prediction. Equal predictions share a bin, and missing ones are left out.

    Patients are ranked within their stratum, so bins have the same mix and differ by the model alone.
    """
    given = np.flatnonzero(predicted.notna())
    values = predicted.iloc[given].astype(float)
    within = values.groupby(strata.to_numpy()[given])
    count = np.clip(len(given) // patients_per_bin, 1, MOST_BINS)
    bins = (within.rank() - 0.5) * count // within.transform("size")
    for number, part in enumerate(members(bins, len(given)), 1):
        observed = dict(zip(["observed", "ci_low", "ci_high"], observe(given[part]), strict=True))
        yield {"bin": number, "n": len(part), "predicted": values.iloc[part].mean(), **observed}

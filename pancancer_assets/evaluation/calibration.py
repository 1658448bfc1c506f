"""Predicted against observed outcomes, in groups of patients with similar predictions."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from pancancer_assets.methods.resampling import members

MOST_BINS = 10

Observe = Callable[[np.ndarray], tuple[float, float, float]]
"""From some patients' rows, the share with the outcome and the ends of its 95% interval."""


def calibration_bins(
    predicted: pd.Series, observe: Observe, patients_per_bin: int
) -> Iterator[dict[str, float]]:
    """Numbered from the lowest prediction. Equal predictions share a bin, and missing ones are left out."""
    given = np.flatnonzero(predicted.notna())
    values = predicted.iloc[given].astype(float)
    count = np.clip(len(given) // patients_per_bin, 1, MOST_BINS)
    for number, part in enumerate(
        members((values.rank(method="min") - 1) * count // len(given), len(given)), 1
    ):
        observed = dict(zip(["observed", "ci_low", "ci_high"], observe(given[part]), strict=True))
        yield {"bin": number, "n": len(part), "predicted": values.iloc[part].mean(), **observed}

"""Which centre new samples of a cancer type are compared with."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pancancer_assets.evaluation.centring import blend, choose_centring
from pancancer_assets.evaluation.references import References, row_medians
from pancancer_assets.mortality.scaling import ALL_PATIENTS, Scaler, gene_means

LEAST_GROUP = 10
"""The fewest patients that a mean may stand for: one of fewer is unreliable, and close to their own data."""
_TOLERANCE = 0.25, 0.55
"""Shared offsets, in gene variances. An aggressive subtype can reach the first, and must keep its risk."""
_SPREAD_PRIOR = 2
_MOST_SHIFT, _MOST_DISTANCE = 1.0, 3.0
"""How far a sample's genes may lie from a reference, in standard deviations: their median, and their RMS."""


def references_of(scaler: Scaler, spread: np.ndarray) -> References:
    """One for each cohort's patients of each type. `spread` is that within types."""
    groups = [group for group in scaler.centres if group != ALL_PATIENTS]
    centres = np.array([scaler.centres[group] for group in groups]).reshape(-1, len(scaler.spread))
    types = [[name] for _, name in groups]
    return References(centres, np.broadcast_to(spread, centres.shape), types, across_platforms=True)


def scale_type(
    scaler: Scaler, name: str, values: np.ndarray, other_unit: str | None, spreads: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One type's scaled values, which of them can be scored, and a note for each.

    `other_unit` says how their unit differs from the training data's, if it does. `spreads` has each
    type's scaled genes' spread in training. It is empty in a model file of format 1.
    """
    references = references_of(scaler, scaler.spread)
    groups, stored = references.of_type(name), np.full_like(values, np.nan)
    if not scaler.within_type:
        stored[:] = scaler.centres[ALL_PATIENTS]
    elif groups:
        stored = references.centres[references.nearest(values, groups)]
    deviations = (values - stored) / scaler.spread

    remedy = f", or give at least {LEAST_GROUP} {name} samples" if scaler.within_type else ""
    refusals = np.full(len(values), None, object)
    refusals[~_comparable(deviations)] = (
        f"the {name} values are not on the training data's scale. Check the unit and the type{remedy}"
    )
    if scaler.within_type and not groups:
        types = ", ".join(sorted({kind for (kind,) in references.cancer_types}))
        choice = f" (it has {types}). Name one of those with --cancer-type, or give" if types else ". Give"
        refusals[:] = (
            f"the model has no reference for cancer type {name!r}{choice} at least "
            f"{LEAST_GROUP} samples of the type"
        )
    elif other_unit and len(values) < LEAST_GROUP:
        refusals[:] = (
            f"with under {LEAST_GROUP} samples of {name}, units must be comparable: {other_unit}. "
            "Convert them, or give more"
        )

    share = 0.0
    if scaler.within_type:
        refusals, share = choose_centring(values, deviations, refusals, LEAST_GROUP, lambda _: _TOLERANCE)
    usable, x = pd.isna(refusals), scaler.scale(values, stored)
    note = "Scaled by the stored reference, so it does not depend on other samples"
    if share:
        own = values - gene_means(values, np.flatnonzero(usable))
        if name in spreads or (spreads and other_unit):
            own *= _stretch(own[usable] / scaler.spread, spreads.get(name, np.float32(1)))
        x = blend(x, scaler.scale(own, np.zeros(1, own.dtype)), share)
        how = "Partly centred" if share < 1 else "Centred"
        note = f"{how} on the file's {usable.sum()} {name} samples, so each score depends on the others"
        note += " (they lie apart from the stored reference)" * bool(groups)
    return x, usable, np.where(usable, note, refusals)


def _stretch(centred: np.ndarray, wanted: np.ndarray | np.float32) -> np.ndarray:
    """The factors that give each gene its training spread. A microarray flattens weak genes the most.

    With few samples a gene's own variance is unreliable, and the median gene's steadies it.
    """
    ratios, freedom = np.nansum((centred / wanted) ** 2, axis=0), np.isfinite(centred).sum(axis=0) - 1
    if not (varies := ratios > 0).any():
        return np.ones_like(ratios)
    typical = np.median(ratios[varies] / freedom[varies])
    return np.sqrt((freedom + _SPREAD_PRIOR) / (ratios + _SPREAD_PRIOR * typical))


def _comparable(deviations: np.ndarray) -> np.ndarray:
    # A few genes that were nearly constant in training must not decide.
    squares = np.nansum(deviations.clip(-10, 10) ** 2, axis=1)
    within = squares <= _MOST_DISTANCE**2 * np.isfinite(deviations).sum(axis=1)
    return within & (np.abs(row_medians(deviations)) <= _MOST_SHIFT)

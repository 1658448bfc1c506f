"""Whose centre and scale new samples get: a training cohort's, their own, or something between."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from pancancer_assets.evaluation.centring import blend, choose_centring, fullness
from pancancer_assets.evaluation.references import References, row_medians
from pancancer_assets.response.features.markers import MARKERS
from pancancer_assets.response.features.preprocessing import MIN_COHORT, Preprocessing

MAX_DISTANCE = 1.8
"""A sample whose typical gene is further than this from the reference, in standard deviations, is refused."""
_FITS, _APART = 0.8, 4.0
"""Shared offsets, in gene variances, times the number of samples."""


class Centred(NamedTuple):
    """A sample's note says how it was scaled, or why it is not usable."""

    inputs: np.ndarray
    markers: np.ndarray
    usable: np.ndarray
    notes: np.ndarray


def references_of(preprocessing: Preprocessing) -> References:
    """The expression of each training cohort."""
    cohorts = preprocessing.references.values()
    centres, spreads = np.stack([each.features[:, preprocessing.is_gene] for each in cohorts], axis=1)
    return References(centres, spreads, [each.cancer_types for each in cohorts])


def scale_samples(
    preprocessing: Preprocessing,
    raw: np.ndarray,
    patients: pd.DataFrame,
    scale: str,
    scales: Mapping[str, str],
) -> Centred:
    """`scale` is the samples' unit, and `scales` has each training cohort's."""
    names, values = [*preprocessing.references], raw[:, preprocessing.is_gene]
    references, units = references_of(preprocessing), [scales.get(name, "mixed units") for name in names]
    nearest, refusals = _choose_references(references, units, values, patients["cancer_type"], scale)
    deviations = np.where(nearest[:, None] < 0, np.nan, references.deviations(values, nearest))
    for row in np.flatnonzero(row_medians(np.abs(deviations)) > MAX_DISTANCE):
        refusals[row] = (
            f"its typical gene is over {MAX_DISTANCE} standard deviations from {names[nearest[row]]}, so "
            f"they are not comparable. Check the unit and cancer type, or give at least {MIN_COHORT} samples"
        )
    refusals, share = choose_centring(values, deviations, refusals, MIN_COHORT, _tolerance)
    usable = pd.isna(refusals)

    inputs, markers = np.full_like(raw, np.nan), np.full((len(raw), len(MARKERS)), np.nan, np.float32)
    for group in np.unique(nearest[nearest >= 0]):
        rows = np.flatnonzero(nearest == group)
        inputs[rows], markers[rows] = preprocessing.borrowing(raw[rows], patients.iloc[rows], names[group])
    shares, local_burden = np.where(nearest < 0, 1.0, share), np.zeros(len(raw), bool)
    if filled := fullness(usable.sum(), MIN_COHORT):
        rows = np.flatnonzero(usable)
        own_inputs, own_markers = preprocessing.on_themselves(raw[rows], patients.iloc[rows])
        # A burden in a local unit, and a panel's calls, can be compared only within the file.
        local_burden[rows] = np.isnan(markers[rows, 0]) & np.isfinite(own_markers[:, 0])
        for stored, own, mutational in (
            (inputs, own_inputs, ~preprocessing.is_gene),
            (markers, own_markers, np.array(MARKERS) == "tmb"),
        ):
            local = local_burden[rows, None] & mutational & np.isnan(stored[rows])
            stored[rows] = np.where(local, filled * own, blend(stored[rows], own, shares[rows, None]))
    notes = list(
        map(_note, np.array(names)[nearest], shares, local_burden, np.isnan(markers[:, 0]), strict=True)
    )
    return Centred(inputs, markers, usable, np.where(usable, np.array(notes, object), refusals))


def _tolerance(count: int) -> tuple[float, float]:
    """The model was judged on cohorts that were centred on themselves, so a larger one must fit better."""
    return _FITS / max(count, MIN_COHORT), _APART / max(count, MIN_COHORT)


def _choose_references(
    references: References, units: list[str], values: np.ndarray, cancer_types: pd.Series, scale: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's nearest training cohort of its type and unit, or else -1 and why there is none."""
    nearest, refusals = np.full(len(values), -1), np.full(len(values), None, object)
    for name, rows in cancer_types.groupby(cancer_types.to_numpy()).indices.items():
        groups = references.of_type(name)
        if alike := [group for group in groups if units[group] == scale]:
            nearest[rows] = references.nearest(values[rows], alike)
        elif groups:
            refusals[rows] = (
                f"with under {MIN_COHORT} samples, units must be comparable: these are {scale}, and the "
                f"training cohorts of {name} are {', '.join(sorted({units[group] for group in groups}))}. "
                "Convert them, or give more"
            )
        else:
            known = sorted({known for own in references.cancer_types for known in own})
            refusals[rows] = (
                f"with under {MIN_COHORT} samples, response is scored against a training cohort of the same "
                f"cancer type, and there is none of {name!r}. Give more samples, or --cancer-type "
                f"with one of: {', '.join(known)}"
            )
    return nearest, refusals


def _note(cohort: str, own_share: float, local_burden: bool, no_burden: bool) -> str:
    if own_share == 1:
        note = "Centred on the samples in this file, so it depends on them."
    elif own_share:
        note = f"Centred between the training cohort {cohort} and this file's samples, so it depends on them."
    elif local_burden:
        note = f"Scaled against the training cohort {cohort}. Only its burden is compared with this file's."
    else:
        note = f"Scaled against the training cohort {cohort}, so it does not depend on other samples."
    return note + " No comparable mutational burden, which is taken as average." * bool(no_burden)

"""The means that may leave the lake: none of few patients, and no pair whose difference is one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.methods.resampling import at_most
from pancancer_assets.mortality.clinical import ClinicalModel
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.genes.attributions import attribute
from pancancer_assets.mortality.hazards import Hazards
from pancancer_assets.mortality.model.network import Dann
from pancancer_assets.mortality.saved.centring import LEAST_GROUP
from pancancer_assets.mortality.saved.coexpression import Coexpression
from pancancer_assets.mortality.scaling import ALL_PATIENTS, Scaler, gene_moments, groups_of

_ATTRIBUTED = 256


def shareable_scaler(scaler: Scaler, cohort: Cohort, training: np.ndarray) -> tuple[Scaler, np.ndarray]:
    """The scaler with each type's centre, and the spread within types.

    A centre has the genes that were measured in enough of its patients in the `training` mask.
    """
    groups = {group: rows[training[rows]] for group, rows in groups_of(cohort.patients).items()}
    expression = cohort.expression.take(scaler.columns, axis=1)
    total = gene_moments(expression, np.flatnonzero(training))[0]
    largest = max(groups, key=lambda group: len(groups[group]))
    if not scaler.within_type and len(groups[largest]) >= 2 * LEAST_GROUP:
        # The pooled mean, which this model needs, less the types' means is the mean of everyone else.
        groups[largest] = groups[largest][LEAST_GROUP:]
    counts, means, squares = np.stack([gene_moments(expression, rows) for rows in groups.values()], axis=1)
    kept, common = counts >= LEAST_GROUP, total >= LEAST_GROUP
    pooled = np.full_like(scaler.spread, np.nan)
    if not scaler.within_type:
        pooled[common] = scaler.centres[ALL_PATIENTS][common]
        # Where those others are still few, the smallest type joins them.
        others = total - (counts * kept).sum(axis=0)
        exposed = np.flatnonzero((others > 0) & (others < LEAST_GROUP))
        kept[np.where(kept, counts, np.inf).argmin(axis=0)[exposed], exposed] = False
    shown = np.where(kept, means, np.nan).astype(np.float32)
    centres = {group: shown[row] for row, group in enumerate(groups) if kept[row].any()}
    spread = np.where(common, scaler.spread, np.float32(np.nan))
    within = np.sqrt((squares * kept).sum(axis=0) / np.maximum((counts * kept).sum(axis=0), 1))
    within = spread if scaler.within_type else np.maximum(within, spread / 10).astype(np.float32)
    return replace(scaler, centres=centres | {ALL_PATIENTS: pooled}, spread=spread), within


def shareable_spreads(training: Fold) -> dict[str, np.ndarray]:
    """Each type's spread of the scaled genes that enough of its patients have, or else 1.

    They are rounded, so that taking them from the shared spread does not leave that of a rare type.
    """
    spreads = {}
    for name, rows in training.outcome.by_type().items():
        if len(rows) >= LEAST_GROUP:
            squares, measured = (training.x[rows] ** 2).sum(axis=0), (training.x[rows] != 0).sum(axis=0)
            spread = np.sqrt(squares / np.maximum(measured, 1)).round(1).clip(0.1)
            spreads[name] = np.where(measured >= LEAST_GROUP, spread, 1).astype(np.float32)
    return spreads


def shareable_coexpression(training: Fold, network: Dann) -> Coexpression:
    """Of the genes that enough patients have. A gene that was not measured is 0 in the fold."""
    x = training.x * ((training.x != 0).sum(axis=0) >= LEAST_GROUP)
    some = training.take(at_most(training.training, _ATTRIBUTED, 0))
    # Integrated Gradients are a gene's level times the risk's mean slope on the way to it.
    slopes = (attribute(network, some, np.zeros(x.shape[1])) * some.x).sum(axis=0)
    return Coexpression.fit(x, slopes / ((some.x**2).sum(axis=0) + 1e-6) * x.any(axis=0))


def shareable_clinical(model: ClinicalModel, patients: pd.DataFrame) -> ClinicalModel:
    """A covariate that few of a type's patients have counts for nothing in that type."""
    by_type = model.coding.values(patients).groupby(patients["cancer_type"].to_numpy())
    means = by_type.mean().where(by_type.count() >= LEAST_GROUP)[by_type.size() >= LEAST_GROUP]
    centres = {str(name): mean.tolist() for name, mean in means.iterrows()}
    return replace(model, centres=centres, overall=means.mean().tolist())


def shareable_hazards(hazards: Hazards, patients: pd.DataFrame) -> Hazards:
    sizes = patients["cancer_type"].value_counts()
    kept = hazards.only(sorted(sizes.index[sizes >= LEAST_GROUP]))
    return replace(kept, overall=float(np.mean([*kept.centres.values()] or [0])))

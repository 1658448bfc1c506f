"""Held-out evidence that a pathway goes with response.

In each fold, a pathway's latents are weighted by their association with response on the training
patients, and that score is set against the held-out patients' labels. One fold's held-out labels are
another's training labels, so permuting only the former would overstate the evidence. Each permutation
therefore reorders every label, within cohort, and chooses the weights again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pancancer_assets.methods.resampling import members, permutation_p, permutations
from pancancer_assets.methods.statistics import bh, mann_whitney
from pancancer_assets.response.fold import FoldLatents, centred_within, unit_columns
from pancancer_assets.response.latents.associations import ALPHA

_BLOCK = 250


class FoldSpace(NamedTuple):
    """One fold's latents and the masks that they come from."""

    latents: FoldLatents
    masks: pd.DataFrame


def weigh_pathways(folds: Sequence[FoldSpace], count: int, seed: int) -> pd.DataFrame:
    """The rows of `pathway_evidence`, from folds that hold out each patient at most once."""
    patients = folds[0].latents
    labels, cohorts = patients.labels, patients.cohorts
    table = pd.concat([fold.masks[["pathway", "modality", "category"]] for fold in folds])
    table = table.drop_duplicates("pathway").set_index("pathway")
    orders = np.vstack([np.arange(len(labels)), permutations(len(labels), count, seed, cohorts)])
    statistic = np.zeros((len(orders), len(table)))
    scores, leading = np.full((2, len(labels), len(table)), np.nan)
    for latents, masks in folds:
        columns, sizes = table.index.get_indexer(masks["pathway"]), masks["n_latents"].to_numpy(int)
        starts = sizes.cumsum() - sizes
        training, held_out = latents.training, latents.held_out
        fitting, judging = (
            centred_within(latents.values[rows], cohorts[rows]) for rows in (training, held_out)
        )
        for start in range(0, len(orders), _BLOCK):
            permuted = labels[orders[start : start + _BLOCK]]
            weights = permuted[:, training] @ fitting
            lengths = np.sqrt(np.add.reduceat(weights**2, starts, axis=1))
            weights /= np.repeat(np.maximum(lengths, 1e-6), sizes, axis=1)
            agreement = weights * (permuted[:, held_out] @ judging)
            statistic[start : start + _BLOCK, columns] += np.add.reduceat(agreement, starts, axis=1)
            if start == 0:
                scores[np.ix_(held_out, columns)] = np.add.reduceat(judging * weights[0], starts, axis=1)
        leading[np.ix_(held_out, columns)] = judging[:, starts]

    spread = statistic.std(axis=0)
    z = (statistic - statistic.mean(axis=0)) / np.where(spread > 1e-6, spread, np.nan)
    best = np.nan_to_num(z[1:], nan=-np.inf).max(axis=1, keepdims=True)
    scored = np.isfinite(scores).any(axis=1)
    labels, cohorts, p_value = labels[scored], cohorts[scored], permutation_p(z[0], z[1:])
    table = table.assign(
        scheme=patients.scheme,
        n=np.isfinite(scores).sum(axis=0),
        z=z[0],
        auc=_auc_within(scores[scored], labels, cohorts),
        direction=unit_columns(centred_within(labels, cohorts))
        @ unit_columns(np.nan_to_num(leading[scored])),
        p_value=p_value,
        fdr=bh(p_value),
        p_adjusted=permutation_p(z[0], best),
    )
    table = table.sort_values("z", ascending=False, kind="stable").reset_index()
    return table.assign(
        rank=table.index + 1,
        significant=table["p_adjusted"] < ALPHA,
        reason=table["z"]
        .isna()
        .map({True: "its latents or the labels do not vary within cohorts", False: None}),
    )


def _auc_within(scores: np.ndarray, labels: np.ndarray, cohorts: np.ndarray) -> np.ndarray:
    """Each column's AUC within cohort, weighted by the patients who have a score."""
    total, patients = np.zeros((2, scores.shape[1]))
    for rows in members(cohorts, len(labels)):
        delta = mann_whitney(np.nan_to_num(scores[rows]), labels[rows])["cliffs_delta"].to_numpy()
        weight = np.isfinite(scores[rows]).sum(axis=0) * np.isfinite(delta)
        total += np.nan_to_num(delta) * weight
        patients += weight
    return (total / np.where(patients > 0, patients, np.nan) + 1) / 2

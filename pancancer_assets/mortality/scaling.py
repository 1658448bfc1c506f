"""The gene filter and the scaling, fitted on training patients."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.errors import InputError
from pancancer_assets.methods.networks.weights import pack, unpack
from pancancer_assets.study.mortality import Inputs

Group = tuple[str, str]
"""A cohort and a cancer type."""

ALL_PATIENTS: Group = ("", "")
_ROWS_AT_ONCE = 32
_LEAST_SPREAD = 1e-3


@dataclass(frozen=True)
class Scaler:
    """Subtracts a group's mean from each gene, and divides by the spread that is left in all groups.

    Sharing the spread keeps a gene that is nearly silent in one type from becoming loud noise there.
    `centres` always has `ALL_PATIENTS`, which is used for a group that it lacks.
    """

    columns: np.ndarray
    centres: dict[Group, np.ndarray]
    spread: np.ndarray
    within_type: bool
    clip: float | None

    def transform(self, cohort: Cohort) -> np.ndarray:
        x = cohort.expression.take(self.columns, axis=1)
        for group, rows in groups_of(cohort.patients, self.within_type).items():
            centre = self.centres.get(group, self.centres[ALL_PATIENTS])
            for block in _blocks(rows):
                x[block] = self.scale(x[block], centre)
        return x

    def scale(self, values: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Values of the kept genes. One that was not measured sits at its centre."""
        scaled = (values - centre) / self.spread
        scaled[np.isnan(scaled)] = 0
        return scaled if self.clip is None else scaled.clip(-self.clip, self.clip, out=scaled)

    def to_bytes(self) -> bytes:
        arrays = {
            "columns": self.columns,
            "centres": np.stack([*self.centres.values()]),
            "spread": self.spread,
        }
        return pack(arrays, {"groups": [*self.centres], "within_type": self.within_type, "clip": self.clip})

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        tensors, about = unpack(blob)
        centres = dict(zip(map(tuple, about["groups"]), tensors["centres"].numpy(), strict=True))
        columns, spread = tensors["columns"].numpy(), tensors["spread"].numpy()
        return cls(columns, centres, spread, about["within_type"], about["clip"])


def groups_of(patients: pd.DataFrame, within_type: bool = True) -> dict[Group, np.ndarray]:
    """The rows that are centred together. Cohorts are kept apart, which removes their batch offsets too."""
    if not within_type:
        return {ALL_PATIENTS: np.arange(len(patients))}
    return dict(patients.groupby(["cohort", "cancer_type"]).indices)


def gene_means(expression: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each gene's mean over those of the rows that measured it. NaN if none did."""
    return gene_moments(expression, rows)[1].astype(np.float32)


def fit_scaler(cohort: Cohort, training: np.ndarray, settings: Inputs) -> Scaler:
    """The scaler of the patients in the `training` mask. No outcome is read."""
    counts, totals, squares = np.zeros((3, len(cohort.genes)))
    centres = {}
    for group, rows in groups_of(cohort.patients, settings.within_type).items():
        if training[rows].any():
            count, centres[group], square = gene_moments(cohort.expression, rows[training[rows]])
            counts += count
            totals += count * np.nan_to_num(centres[group])
            squares += square
    measured = np.maximum(counts, 1)
    centres[ALL_PATIENTS] = totals / measured
    spread = np.sqrt(squares / measured)
    # By total variation, so a gene that few cohorts measured must vary more to be kept.
    ranked = np.argsort(-squares, kind="stable")
    columns = np.sort(ranked[spread[ranked] > _LEAST_SPREAD][: settings.max_genes])
    if not len(columns):
        raise InputError(
            "mortality.cohorts: no gene varies between training patients of the same cancer type. "
            "Check that the `cancer_type` column holds types, and that each has several patients."
        )
    kept = {group: centre[columns].astype(np.float32) for group, centre in centres.items()}
    return Scaler(columns, kept, spread[columns].astype(np.float32), settings.within_type, settings.clip)


def gene_moments(expression: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each gene's count, mean and sum of squares about that mean, without copying the whole matrix."""
    count, total, square = np.zeros((3, expression.shape[1]))
    # About one patient's values, float32 sums lose little, and a constant gene's are exactly zero.
    origin = np.full(expression.shape[1], np.nan, np.float32)
    for block in _blocks(rows):
        values = expression[block]
        if len(block) and (unseen := np.isnan(origin)).any():
            origin[unseen] = np.fmax.reduce(values[:, unseen])
        values -= origin
        count += len(block)
        if (missing := np.isnan(values)).any():
            values[missing] = 0
            count -= missing.sum(axis=0)
        total += values.sum(axis=0)
        square += np.einsum("ij,ij->j", values, values)
    shift = total / np.where(count > 0, count, np.nan)
    return count, origin + shift, np.nan_to_num(square - total * shift).clip(min=0)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))

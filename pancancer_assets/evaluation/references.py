"""The stored expression of groups of training patients, against which each new sample is judged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

UNKNOWN_TYPE = "unknown"
_LEAST_GENES = 10
_EXPRESSED_LEVEL, _EXPRESSED_SPREADS = 2.0, 3.0
"""A gene is reliably expressed if its centre is this high in log2(x+1), and this many spreads above zero."""
_MOST_SILENT = 0.25
_MOST_DEVIATION = 6.0
"""In standard deviations. A few genes that were nearly constant in training must not decide."""
_TELLING_SHARE = 0.03
_FITS, _BETTER_RATIO, _BETTER_BY = 3.0, 0.2, 4.0
"""A sample is clearly another type if it fits that overall, and this much better on the telling genes."""
_MANY, _MANY_SHARE = 3, 0.2
_COHORT, _COHORT_RATIO = 8, 0.5
"""On another platform nothing fits, and it takes most of a cohort to tell."""


@dataclass(frozen=True)
class References:
    """`centres` and `spreads` have a row for each group, with NaN for a gene that it lacks.

    With `across_platforms`, a cohort's type is judged even where it fits no group. That needs groups that
    differ by type and not by laboratory.
    """

    centres: np.ndarray
    spreads: np.ndarray
    cancer_types: Sequence[Sequence[str]]
    across_platforms: bool = False

    def of_type(self, cancer_type: str) -> list[int]:
        """The groups that had this type, in any letter case."""
        wanted = cancer_type.casefold()
        return [row for row, own in enumerate(self.cancer_types) if wanted in map(str.casefold, own)]

    def deviations(self, values: np.ndarray, group: int | np.ndarray) -> np.ndarray:
        """In standard deviations, from one group or from a group for each sample."""
        return ((values - self.centres[group]) / self.spreads[group]).clip(-_MOST_DEVIATION, _MOST_DEVIATION)

    def nearest(self, values: np.ndarray, groups: Sequence[int]) -> np.ndarray:
        """For each sample, the one of these groups from which its median gene is least far."""
        distances = [row_medians(np.abs(self.deviations(values, group))) for group in groups]
        return np.array(groups)[np.nan_to_num(distances, nan=np.inf).argmin(axis=0)]

    def objections(self, values: np.ndarray, cancer_types: pd.Series) -> np.ndarray:
        """Why each sample cannot be scored, or None."""
        found = np.full(len(values), None, object)
        for name, rows in cancer_types.groupby(cancer_types.to_numpy()).indices.items():
            found[rows] = self._other_types(values[rows], name)
        found[self._silent_share(values) > _MOST_SILENT] = (
            f"over {_MOST_SILENT:.0%} of the genes that tumours reliably express are undetected, as in a "
            "failed library"
        )
        return found

    def _silent_share(self, values: np.ndarray) -> np.ndarray:
        """Undetected is a sample's own lowest value, since some pipelines write a floor in place of zero."""
        high = (self.centres >= _EXPRESSED_LEVEL) & (self.centres >= _EXPRESSED_SPREADS * self.spreads)
        expressed = high.sum(axis=0) > np.isfinite(self.centres).sum(axis=0) / 2
        silent = values[:, expressed] <= np.fmin.reduce(values, axis=1, keepdims=True)
        return silent.sum(axis=1) / np.maximum(np.isfinite(values[:, expressed]).sum(axis=1), _LEAST_GENES)

    def _other_types(self, values: np.ndarray, stated: str) -> np.ndarray:
        """A sample from another laboratory fits every group badly, which is no sign of another type.

        Where many are clearly of one other type, the label is not to be trusted, and being nearer is enough.
        """
        found, own = np.full(len(values), None, object), self.of_type(stated)
        others = [
            (row, names[0])
            for row, names in enumerate(self.cancer_types)
            if len(names) == 1 and row not in own and UNKNOWN_TYPE not in (stated, *names)
        ]
        best = np.full(len(values), np.inf)
        for other, name in others if own else ():
            overall, there, here = np.stack([self._misfits(values, other, group) for group in own], axis=1)
            nearer = ((overall < _FITS) & (there < here)).all(axis=0)
            wrong = nearer & ((there < _BETTER_RATIO * here) & (there < here - _BETTER_BY)).all(axis=0)
            if wrong.sum() >= max(_MANY, _MANY_SHARE * len(values)):
                wrong = nearer
            foreign = (
                (overall >= _FITS) & (there < np.minimum(_COHORT_RATIO * here, here - _BETTER_BY))
            ).all(axis=0)
            if self.across_platforms and foreign.sum() >= max(_COHORT, len(values) / 2):
                wrong |= (there < here).all(axis=0)
            wrong &= overall[0] < best
            best[wrong] = overall[0, wrong]
            found[wrong] = f"its expression is that of {name}, not {stated}. Check its cancer type"
        return found

    def _misfits(self, values: np.ndarray, other: int, own: int) -> np.ndarray:
        """Mean squared deviations: from `other`, then from each on the genes that best tell the two apart.

        A sample's level is matched to each group's first, so that a unit cannot pass for a type.
        """
        shared = np.isfinite(self.centres[[other, own]]).all(axis=0)
        centres, spreads = (each[[other, own]][:, shared] for each in (self.centres, self.spreads))
        values, variance = values[:, shared], (spreads**2).mean(axis=0)
        apart = np.argsort(-((centres[0] - centres[1]) ** 2) / variance, kind="stable")
        telling = apart[: max(_LEAST_GENES, int(_TELLING_SHARE * len(apart)))]

        def squares(centre: np.ndarray) -> np.ndarray:
            gaps = values - centre
            return np.minimum((gaps - row_means(gaps)[:, None]) ** 2 / variance, _MOST_DEVIATION**2)

        there, here = map(squares, centres)
        return np.array([row_means(each) for each in (there, there[:, telling], here[:, telling])])


def row_means(values: np.ndarray) -> np.ndarray:
    """Of the values that are present. NaN for a row with none."""
    count = np.isfinite(values).sum(axis=1, dtype=values.dtype)
    return np.nansum(values, axis=1) / np.where(count > 0, count, np.nan)


def row_medians(values: np.ndarray) -> np.ndarray:
    """Of the values that are present. NaN for a row with none."""
    ordered, count = np.sort(values, axis=1), np.isfinite(values).sum(axis=1)
    rows = np.arange(len(values))
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2

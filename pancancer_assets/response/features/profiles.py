"""Patients' expression and mutation features, from which a fold picks its own."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY, Cohort

_COUNTS = ["burden", "oncogenic"]


@dataclass(frozen=True)
class Profiles:
    """A cohort with the rows of `response_mutation_features` and `response_variant_scores`."""

    cohort: Cohort
    summaries: pd.DataFrame
    scores: pd.DataFrame

    @property
    def patients(self) -> pd.DataFrame:
        return self.cohort.patients

    def take(self, rows: np.ndarray) -> Self:
        """These patients, with nothing left of the others."""
        cohort = self.cohort.take(rows)
        kept = cohort.patients[PATIENT_KEY]
        return type(self)(cohort, self.summaries.merge(kept), self.scores.merge(kept))

    def matrix(self, features: pd.DataFrame) -> np.ndarray:
        """The unscaled values of these features, with counts as logs and NaN for what is missing."""
        group = features["feature_group"].to_numpy()
        values = expression_of(self.cohort, features)

        def fill(table: pd.DataFrame, key: str, value: str, wanted: np.ndarray) -> None:
            found = pd.Index(features.loc[wanted, key]).get_indexer(table[key])
            table = table[found >= 0]
            values[self.cohort.rows_of(table), np.flatnonzero(wanted)[found[found >= 0]]] = table[value]

        scored = group == "variant_score"
        values[np.ix_(self.patients["has_mutations"].to_numpy(bool), scored)] = 0
        fill(self.scores, "gene", "score", scored)
        fill(self.summaries, "feature", "value", ~scored & (group != "expression"))
        counts = np.isin(group, _COUNTS)
        values[:, counts] = np.log1p(values[:, counts])
        return values


def expression_of(cohort: Cohort, features: pd.DataFrame) -> np.ndarray:
    """A column for each feature, which is NaN unless it is the expression of a measured gene."""
    columns = pd.Index(cohort.genes["gene"]).get_indexer(features["gene"])
    found = (columns >= 0) & (features["feature_group"] == "expression").to_numpy()
    values = np.full((len(cohort.patients), len(features)), np.nan, np.float32)
    values[:, found] = cohort.expression[:, columns[found]]
    return values

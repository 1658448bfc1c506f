"""One fold's patients, as every model and analysis of the line sees them."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.split import Split
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.mortality.scaling import Scaler, fit_scaler
from pancancer_assets.study.mortality import Endpoint, Inputs

_LEAST_PATIENTS = 5


@dataclass(frozen=True)
class SurvivalSplit(Split):
    """A split of patients who are followed for one endpoint."""

    endpoint: Endpoint

    @cached_property
    def outcome(self) -> Outcome:
        return Outcome.of(self.patients, self.endpoint)

    @property
    def other_outcome(self) -> Outcome:
        """The endpoint that is not predicted."""
        return Outcome.of(self.patients, "pfi" if self.endpoint == "os" else "os")

    @property
    def labelled(self) -> np.ndarray:
        return self.outcome.known

    def centred(self, risk: np.ndarray) -> np.ndarray:
        """The training patients' risks about their type's mean, so that no type's death rate is left."""
        values = pd.Series(risk[self.training])
        return (values - values.groupby(self.outcome.types[self.training]).transform("mean")).to_numpy()


@dataclass(frozen=True)
class Fold(SurvivalSplit):
    """A split with `x`, each patient's scaled expression of `genes`."""

    genes: np.ndarray
    x: np.ndarray

    MATRICES: ClassVar[tuple[str, ...]] = ("x",)

    @classmethod
    def scaled(cls, cohort: Cohort, split: np.ndarray, scaler: Scaler, endpoint: Endpoint) -> Self:
        genes = cohort.genes["gene"].to_numpy(object)[scaler.columns]
        fold = cls(cohort.patients, split, endpoint, genes, scaler.transform(cohort))
        if len(fold.training) < _LEAST_PATIENTS:
            raise InputError(
                f"mortality.endpoint: only {len(fold.training)} training patients have {endpoint}_time and "
                f"{endpoint}_event. Name those columns under the cohort's `columns`, or add patients."
            )
        return fold

    @classmethod
    def fitted(cls, cohort: Cohort, split: np.ndarray, inputs: Inputs, endpoint: Endpoint) -> Self:
        """The fold, with a scaler fitted on all but its `test` patients."""
        return cls.scaled(cohort, split, fit_scaler(cohort, split != "test", inputs), endpoint)

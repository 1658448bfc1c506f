"""The risk that age, sex and stage carry within a cancer type."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pancancer_assets.methods.cox import cox_loss, ridge
from pancancer_assets.mortality.outcomes import Outcome

STAGES = ("I", "II", "III", "IV")


def covariates(patients: pd.DataFrame) -> pd.DataFrame:
    """Age in decades, sex, and a step for each stage reached. NaN where unknown."""
    known = patients.reindex(columns=["age", "sex", "stage"])
    stage = known["stage"].map({name: order for order, name in enumerate(STAGES)}).astype(float)
    steps = {name: (stage >= order).where(stage.notna()) for order, name in enumerate(STAGES) if order}
    male = known["sex"].map({"female": 0.0, "male": 1.0})
    return pd.DataFrame({"age": known["age"].astype(float) / 10, "male": male, **steps}).astype(float)


@dataclass(frozen=True)
class ClinicalModel:
    """A Cox model stratified by type. What is unknown of a patient counts as average for the type."""

    coefficients: list[float]
    centres: dict[str, list[float]]
    overall: list[float]

    def risk(self, patients: pd.DataFrame) -> np.ndarray:
        return self.design(patients) @ np.array(self.coefficients)

    def design(self, patients: pd.DataFrame) -> np.ndarray:
        return _centred(patients, self.centres, self.overall)


def fit_clinical(patients: pd.DataFrame, outcome: Outcome, rows: np.ndarray) -> ClinicalModel:
    rows = rows[outcome.known[rows]]
    patients, outcome = patients.iloc[rows], outcome[rows]
    values = covariates(patients)
    overall = values.mean().fillna(0)
    means = values.groupby(outcome.types).mean().fillna(overall)
    centres = {str(name): mean.tolist() for name, mean in means.iterrows()}
    x = _centred(patients, centres, overall.tolist())
    # A standard normal prior on each log hazard ratio keeps a level with no events finite.
    coefficients = ridge(x, cox_loss(outcome.time, outcome.event, outcome.types), 1)
    return ClinicalModel(coefficients.tolist(), centres, overall.tolist())


def _centred(patients: pd.DataFrame, centres: dict[str, list[float]], overall: list[float]) -> np.ndarray:
    values = covariates(patients).to_numpy()
    centre = np.array([centres.get(name, overall) for name in patients["cancer_type"]])
    return np.nan_to_num(values - centre.reshape(values.shape))

"""Held-out predictions of the network and of its controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.methods.resampling import permutations
from pancancer_assets.mortality.clinical import fit_clinical
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.hazards import Hazards, fit_hazards
from pancancer_assets.mortality.model.network import Dann
from pancancer_assets.mortality.model.selection import cox_slope
from pancancer_assets.mortality.model.training import trained
from pancancer_assets.study.mortality import Control, Recipe

MAIN = "dann"
_LABELS = ["os_time", "os_event", "pfi_time", "pfi_event", "age", "sex", "stage"]


@dataclass(frozen=True)
class Choice:
    """A fold's row of `dann_selected_epochs`. The slope is NaN when no inner split gave one."""

    epoch: int
    slope: float

    @classmethod
    def of(cls, selected: pd.DataFrame) -> Self:
        return cls(int(selected["epoch"].item()), selected["slope"].astype(float).item())

    def hazards(self, fold: Fold, output: np.ndarray) -> Hazards:
        output, outcome = output[fold.training], fold.outcome[fold.training]
        return fit_hazards(
            output, outcome, cox_slope(output, outcome) if np.isnan(self.slope) else self.slope
        )


def predicted(
    patients: pd.DataFrame, output: np.ndarray, hazards: Hazards, is_logit: bool = False
) -> pd.DataFrame:
    """One model's predictions. A logit of vital status is its own risk: it has no arbitrary offset."""
    frame = hazards.predict(output, patients["cancer_type"].to_numpy())
    frame["death_probability"] = expit(output) if is_logit else np.nan
    if is_logit:
        frame["risk"] = output
    return frame.join(patients[PATIENT_KEY].reset_index(drop=True))


def held_out(fold: Fold, output: np.ndarray, hazards: Hazards, is_logit: bool = False) -> pd.DataFrame:
    """The test patients' predictions, from every patient's output."""
    return predicted(fold.patients.iloc[fold.test], output[fold.test], hazards, is_logit)


def predict_dann(fold: Fold, network: Dann, choice: Choice, is_logit: bool) -> pd.DataFrame:
    """The main model, and its variant in which the real clinical risk replaces the network's estimate."""
    parts = network.read(fold.x)["parts"].astype(float)
    output = parts.sum(axis=1)
    frames = [held_out(fold, output, choice.hazards(fold, output), is_logit).assign(model=MAIN, role="main")]
    if not is_logit:
        output = parts[:, 0] + fit_clinical(fold.patients, fold.outcome, fold.training).risk(fold.patients)
        hazards = fit_hazards(output[fold.training], fold.outcome[fold.training])
        frames.append(held_out(fold, output, hazards).assign(model="dann_clinical", role="variant"))
    return pd.concat(frames, ignore_index=True)


def predict_controls(
    fold: Fold, recipe: Recipe, choice: Choice, controls: Sequence[Control], seed: int
) -> pd.DataFrame:
    """Each control is trained for as many epochs as the main model."""
    frames = []
    for control in dict.fromkeys(controls):
        seen = with_permuted_labels(fold, seed) if control == "permuted_labels" else fold
        used = recipe.with_adversary(0.0) if control == "lambda_0" else recipe
        output = trained(seen, used, seed, choice.epoch, label=control).risk(fold.x)
        frame = held_out(fold, output, choice.hazards(seen, output), recipe.training.loss == "vital_status")
        frames.append(frame.assign(model=control, role="control"))
    return pd.concat(frames, ignore_index=True)


def with_permuted_labels(fold: Fold, seed: int) -> Fold:
    """Training patients swap all that the network is taught, age and stage too, within their type."""
    rows, source = fold.training, np.arange(len(fold.patients))
    source[rows] = rows[permutations(len(rows), 1, seed, fold.outcome.types[rows])[0]]
    labels = fold.patients.columns.intersection(_LABELS)
    return replace(
        fold, patients=fold.patients.assign(**fold.patients[labels].iloc[source].reset_index(drop=True))
    )

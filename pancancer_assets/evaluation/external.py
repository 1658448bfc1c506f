"""Score new samples with a line's saved model, and validate it on their outcomes. Nothing is refitted."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.harmonize import Samples
from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.predictor import Fitted, Predictor, predict_each
from pancancer_assets.evaluation.split import Split
from pancancer_assets.study.base import FINAL_FOLD

EXTERNAL = "external"


class Prepared(NamedTuple):
    """New samples as a line's models read them. A sample's note says how it was scaled, or why it was not."""

    data: Split
    usable: np.ndarray
    notes: np.ndarray


class SavedModel(ABC):
    """What a line keeps of its final fold."""

    LINE: ClassVar[str]
    LEAST_COVERAGE: ClassVar[float]

    @abstractmethod
    def coverage(self, samples: Samples) -> np.ndarray:
        """The share of the model's genes that each sample has."""

    @abstractmethod
    def prepare(self, samples: Samples) -> Prepared:
        """Align and scale samples that have enough of its genes."""

    @abstractmethod
    def describe(self, data: Any) -> pd.DataFrame:
        """The columns that `predict` gives for each prepared sample."""

    @abstractmethod
    def models(self) -> dict[Predictor, Fitted]:
        """The main model, and those that a validation shows beside it."""

    @abstractmethod
    def score(self, predictions: pd.DataFrame, patients: pd.DataFrame, seed: int) -> pd.DataFrame:
        """The rows of the line's scores table."""


def score_samples(saved: SavedModel, samples: Samples) -> tuple[pd.DataFrame, Split]:
    """A row for each sample, and the data of those that were scored.

    A sample that cannot be scored gets a note that says why. InputError is raised if none can be.
    """
    coverage, needed = saved.coverage(samples), f"{saved.LEAST_COVERAGE:.0%}"
    lacking = (
        f"{needed} of the model's genes are needed, and the best sample has {coverage.max():.0%}"
        if coverage.max() < saved.LEAST_COVERAGE
        else f"under {needed} of the model's genes"
    )
    notes = np.full(
        len(coverage), f"{lacking}. Give the whole matrix, with gene ids that the study can map", object
    )
    scored = covered = np.flatnonzero(coverage >= saved.LEAST_COVERAGE)
    if len(covered):
        data, usable, notes[covered] = saved.prepare(replace(samples, cohort=samples.cohort.take(covered)))
        scored = covered[usable]
    if not len(scored):
        raise InputError(". ".join(pd.unique(notes)[:3]) + ".")
    data = data.take(np.flatnonzero(usable))
    table = saved.describe(data).set_axis(scored).reindex(range(len(coverage)))
    notes = np.where(table.index.isin(scored), notes, "not scored: " + notes)
    return table.assign(**{f"{saved.LINE}_coverage": coverage.round(6), f"{saved.LINE}_note": notes}), data


def validate(saved: SavedModel, data: Split, seed: int) -> pd.DataFrame | None:
    """Rows like those of the line's scores table, or None if no scored sample has the line's outcome."""
    if not data.labelled.any():
        return None
    labelled = data.take(np.flatnonzero(data.labelled))
    predictions = predict_each(saved.models(), labelled).assign(scheme=EXTERNAL, fold=FINAL_FOLD)
    scores = saved.score(predictions, labelled.patients, seed).assign(line=saved.LINE)
    first = ["line", "model", "role", "scheme", "subset", "metric"]
    return scores[[*first, *scores.columns.drop(first)]]

"""Score new samples with a saved model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import ValidationError

from pancancer_assets.cohorts.clinical.joining import NO_CLINICAL_ROW
from pancancer_assets.cohorts.clinical.vocabulary import is_untreated
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.harmonize import Samples, read_samples
from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.model_file import ModelFile
from pancancer_assets.mortality.saved import scoring as mortality
from pancancer_assets.mortality.saved.model import LEAST_GROUP
from pancancer_assets.response.saved import model as response
from pancancer_assets.study.cohort import CohortFiles
from pancancer_assets.study.load import explain

_OUTCOMES = {"mortality": ["os_event", "pfi_event"], "response": ["responder"]}


@dataclass(frozen=True)
class Prediction:
    """`scores` has a row for each sample of the file. `validation` is None without outcomes.

    `notes` say what a reader of the scores must know, such as that a line refused the file.
    """

    scores: pd.DataFrame
    validation: pd.DataFrame | None
    notes: list[str]


class Model:
    """A study's final models, with their gene mapping and preprocessing."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.about = file.about
        self._index = GeneIndex.from_table(file.gene_index)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From `model.pancancer`, which a run leaves beside its report."""
        return cls(ModelFile.read(Path(path)))

    def predict(
        self,
        expression: str | Path,
        unit: str,
        *,
        trained_on: Mapping[str, Collection[str]] | None = None,
        **keys: Any,
    ) -> Prediction:
        """Score a file's untreated tumours with each line that can, and raise InputError if none can.

        `keys` are those of a cohort in a study file, such as `clinical`, `mutations` and `cancer_type`.
        `trained_on` has, by line, the ids of samples that trained it. They make a validation in-sample.
        """
        try:
            files = CohortFiles.model_validate({"name": "new", "expression": expression, "unit": unit} | keys)
        except ValidationError as error:
            raise InputError(explain(error.errors()[0], CohortFiles)) from None
        samples = read_samples(files, self._index, responders=self.about.responders or ("CR", "PR"))
        tumours = _baseline_tumours(samples, files)
        scores, validations, refusals = _every_sample(samples), [], []
        notes = [f"Read {len(scores)} samples and {len(samples.cohort.genes)} genes as {samples.unit}."]
        for line in self.file.lines:
            try:
                scored = self._score(line, tumours)
            except InputError as error:
                refusals.append(f"No {line} scores for {files.expression}: {error}")
                continue
            scores = scores.join(scored, on="sample_id")
            notes += _line_notes(line, scored)
            if tumours.cohort.patients[_OUTCOMES[line]].notna().any(axis=None):
                validations.append(self._validate(line, tumours, (trained_on or {}).get(line, ())))
            elif files.clinical:
                notes.append(f"  Not validated: no {line} outcome was recognised in {files.clinical.name}.")
        advice = self._advice_on_unit(tumours) if refusals else []
        if len(refusals) == len(self.file.lines):
            raise InputError("\n".join(refusals + advice))
        notes += [
            f"{n} of {len(scores)} samples: {note}." for note, n in scores["note"].value_counts().items()
        ]
        scores = scores.assign(note=scores.pop("note"), trained_by=self.about.label)
        validation = pd.concat(validations).assign(trained_by=self.about.label) if validations else None
        return Prediction(scores, validation, notes + refusals + advice)

    def _advice_on_unit(self, tumours: Samples) -> list[str]:
        """`infer` reads part of a TPM matrix as normalized, so the user may have nothing to convert."""
        trained = {scale for scales in self.about.scales.values() for scale in scales}
        few = len(tumours.cohort.patients) < LEAST_GROUP
        if not few or "normalized" not in trained or tumours.scale == "normalized":
            return []
        return [
            "The study's matrix was read as normalized. If these values were made in the same way, give the "
            "unit that `pancancer check` shows for it, or state its true `unit` in the study and run again."
        ]

    def _score(self, line: str, tumours: Samples) -> pd.DataFrame:
        patients, model = tumours.cohort.patients, self.file.lines[line]
        if line == "response":
            scored = response.score(model, tumours.cohort, tumours.variants, tumours.scale)
        else:
            scored = mortality.score(model, tumours.cohort)
            self._require_same_scale(tumours, scored.pop("uses_reference"))
        return scored.drop(columns=patients.columns, errors="ignore").set_axis(patients["sample_id"])

    def _require_same_scale(self, tumours: Samples, uses_reference: pd.Series) -> None:
        """A few samples are too few to show by their values that a mortality reference suits them."""
        types, scales = tumours.cohort.patients["cancer_type"], self.about.scales["mortality"]
        few = types[uses_reference & (types.map(types.value_counts()) < LEAST_GROUP)]
        if len(few) and tumours.scale not in scales:
            raise InputError(
                f"with under {LEAST_GROUP} samples of {few.iloc[0]}, units must be comparable: these are "
                f"{tumours.scale}, and the training data is {', '.join(scales)}. Convert them, or give more."
            )

    def _validate(self, line: str, tumours: Samples, trained_on: Collection[str]) -> pd.DataFrame:
        patients, model, seed = tumours.cohort.patients, self.file.lines[line], self.about.seed
        labelled = patients[_OUTCOMES[line]].notna().any(axis=1)
        if line == "response":
            table = response.validate(model, tumours.cohort, tumours.variants, seed, tumours.scale)
        else:
            table = mortality.validate(model, tumours.cohort, seed)
        if seen := patients["sample_id"][labelled].isin(trained_on).sum():
            table = table.assign(scheme="in_sample", reason=f"{seen} of these patients trained the model")
        return table.assign(line=line)[["line", *table.columns]]


def _is_scored(patients: pd.DataFrame) -> pd.Series:
    return patients["note"].isna() | (patients["note"] == NO_CLINICAL_ROW)


def _baseline_tumours(samples: Samples, files: CohortFiles) -> Samples:
    """Normal and on-treatment samples are left out, so that they cannot shift the others' centre.

    Outcomes are kept for one sample of each patient, and responses only for treated patients.
    """
    cohort = samples.cohort.take(_is_scored(samples.cohort.patients).to_numpy())
    if cohort.patients.empty:
        reasons = ", ".join(samples.cohort.patients["note"].unique()[:3])
        raise InputError(f"{files.expression}: no sample is an untreated tumour ({reasons}).")
    patients = cohort.patients.copy()
    patients.loc[patients["person"].duplicated(), [*_OUTCOMES["mortality"], "responder"]] = None
    patients.loc[patients["therapy"].map(is_untreated, na_action="ignore").eq(True), "responder"] = None
    variants = samples.variants[samples.variants["patient_id"].isin(patients["patient_id"])]
    return replace(samples, cohort=Cohort(patients, cohort.genes, cohort.expression), variants=variants)


def _every_sample(samples: Samples) -> pd.DataFrame:
    patients = samples.cohort.patients
    read = patients[["sample_id", "person", "cancer_type", "note"]].rename(columns={"person": "patient_id"})
    read["note"] = read["note"].where(_is_scored(patients), "not scored: " + read["note"].astype(str))
    left_out = samples.exclusions.query("kind == 'sample'")
    left_out = left_out[
        ~left_out["id"].isin(read["sample_id"]) & ~left_out["reason"].str.endswith(NO_CLINICAL_ROW)
    ]
    unread = pd.DataFrame({"sample_id": left_out["id"], "note": "not scored: " + left_out["reason"]})
    return pd.concat([read, unread]).sort_values("sample_id", ignore_index=True)


def _line_notes(line: str, scored: pd.DataFrame) -> list[str]:
    counts = scored[f"{line}_note"].value_counts()
    return [
        f"{line.title()}: the samples cover {scored[f'{line}_coverage'].median():.0%} of the model's input.",
        *(f"  {count} of {len(scored)}: {note}" for note, count in counts.items()),
    ]

"""The final fold's model as one file, and its use on new patients."""

from dataclasses import asdict, dataclass, replace
from typing import Self, cast

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.cohorts.harmonize import Samples
from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.external import Prepared, SavedModel
from pancancer_assets.evaluation.predictor import Fitted, Predictor
from pancancer_assets.methods.networks.weights import pack, unpack
from pancancer_assets.response.baselines.markers import MARKER_BASELINES
from pancancer_assets.response.features.mutations import Catalog, mutation_features, variant_scores
from pancancer_assets.response.features.preprocessing import BY_ITSELF, MIN_COHORT, Preprocessing
from pancancer_assets.response.features.profiles import Profiles, expression_of
from pancancer_assets.response.fold import FoldData
from pancancer_assets.response.model.classifiers import Classifiers
from pancancer_assets.response.model.importance import feature_reliance, term_names
from pancancer_assets.response.model.markers_with_latents import Linear
from pancancer_assets.response.model.predictors import network_predictors
from pancancer_assets.response.network.checkpoint import Checkpoint
from pancancer_assets.response.scores.metrics import score_models

FORMAT = "pancancer response model 1"
MAX_DISTANCE = 1.8
"""A sample whose typical gene is further than this from the reference, in standard deviations, is refused."""

_LEADING = 3
_BOOTSTRAP = 1000


@dataclass(frozen=True)
class SavedResponse(SavedModel):
    """`terms` names each SHAP column, `reliance` weighs each gene, and `scales` has each cohort's unit."""

    preprocessing: Preprocessing
    checkpoint: Checkpoint
    classifiers: Classifiers
    catalog: Catalog
    main: str
    terms: list[str]
    reliance: np.ndarray
    scales: dict[str, str]

    LINE = "response"
    LEAST_COVERAGE = 0.5

    @classmethod
    def assemble(
        cls,
        data: FoldData,
        masks: pd.DataFrame,
        preprocessing: Preprocessing,
        checkpoint: Checkpoint,
        classifiers: Classifiers,
        catalog: Catalog,
        main: str,
        scales: dict[str, str],
    ) -> Self:
        data = data.take(data.training)
        kept = {main: classifiers.models[main], "prior_only": classifiers.models["prior_only"]}
        shap = classifiers.shap(main, data.markers, checkpoint.latents(data.inputs))
        names = term_names(masks)
        return cls(
            preprocessing,
            checkpoint,
            Classifiers(kept | {each.name: cast(Linear, each.fit(data)) for each in MARKER_BASELINES}),
            catalog,
            main,
            list(names["pathway"].fillna(names["latent"])),
            feature_reliance(np.abs(shap).mean(axis=0), data.features, masks),
            scales,
        )

    def to_bytes(self) -> bytes:
        parts = ("preprocessing", "checkpoint", "classifiers")
        arrays = {name: np.frombuffer(getattr(self, name).to_bytes(), np.uint8) for name in parts}
        about = {"main": self.main, "terms": self.terms, "scales": self.scales}
        metadata = {"format": FORMAT, "catalog": asdict(self.catalog), "about": about}
        return pack({**arrays, "reliance": self.reliance}, metadata)

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        tensors, metadata = unpack(blob)
        if metadata.get("format") != FORMAT:
            raise InputError("The response model was saved by another version. Run its study again.")
        arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
        return cls(
            Preprocessing.from_bytes(arrays["preprocessing"].tobytes()),
            Checkpoint.from_bytes(arrays["checkpoint"].tobytes()),
            Classifiers.from_bytes(arrays["classifiers"].tobytes()),
            Catalog(**metadata["catalog"]),
            reliance=arrays["reliance"],
            **metadata["about"],
        )

    def coverage(self, samples: Samples) -> np.ndarray:
        """Each gene counts by how much the model uses it."""
        return np.isfinite(expression_of(samples.cohort, self.preprocessing.features)) @ self.reliance

    def prepare(self, samples: Samples) -> Prepared:
        """A file of enough samples is centred on itself, and a smaller one on a training cohort."""
        patients, features = samples.cohort.patients, self.preprocessing.features
        variants = samples.variants.merge(patients[PATIENT_KEY])
        profiles = Profiles(
            samples.cohort, mutation_features(patients, variants, self.catalog), variant_scores(variants)
        )
        references = self.preprocessing.references
        alike = {name: each for name, each in references.items() if self.scales.get(name) == samples.scale}
        comparable = replace(self.preprocessing, references=alike or references)
        scaled = comparable.transform(profiles.matrix(features), patients)
        refusals = [
            self._refusal(cancer_type, samples.scale, by, distance) if by != BY_ITSELF else None
            for cancer_type, by, distance in zip(
                patients["cancer_type"], scaled.scaled_by, scaled.distance, strict=True
            )
        ]
        usable = pd.isna(refusals)
        notes = np.array(list(map(_note, scaled.scaled_by, np.isnan(scaled.markers[:, 0]))), object)
        notes[~usable] = list(filter(None, refusals))
        data = FoldData(patients, np.full(len(patients), "test"), features, scaled.inputs, scaled.markers)
        return Prepared(data, usable, notes)

    def _refusal(self, cancer_type: str, scale: str, reference: str, distance: float) -> str | None:
        """Why a sample cannot be scaled by a training cohort, if it cannot."""
        cohorts = self.preprocessing.cohorts_with(cancer_type)
        if not cohorts:
            known = sorted(
                {name for each in self.preprocessing.references.values() for name in each.cancer_types}
            )
            return (
                f"with under {MIN_COHORT} samples, response is scored against a training cohort of the same "
                f"cancer type, and there is none of {cancer_type!r}. Give more samples, or --cancer-type "
                f"with one of: {', '.join(known)}"
            )
        units = sorted({self.scales.get(name, "mixed units") for name in cohorts})
        if scale not in units:
            return (
                f"with under {MIN_COHORT} samples, units must be comparable: these are {scale}, and the "
                f"training cohorts of {cancer_type} are {', '.join(units)}. Convert them, or give more"
            )
        if distance > MAX_DISTANCE:
            return (
                f"its typical gene is {distance:.1f} standard deviations from {reference}, so they are not "
                f"comparable. Check the unit and cancer type, or give at least {MIN_COHORT} samples"
            )
        return None

    def describe(self, data: FoldData) -> pd.DataFrame:
        """Each patient's probability of response, with what leads it."""
        shap = pd.DataFrame(
            self.classifiers.shap(self.main, data.markers, self.checkpoint.latents(data.inputs)).T
        )
        by_term = shap.groupby(np.array(self.terms), sort=False).sum()
        return pd.DataFrame(
            {
                "response_probability": self.classifiers.on(self.checkpoint, self.main).probability(data),
                "response_pathways": [_leading(terms) for _, terms in by_term.items()],
            }
        )

    def models(self) -> dict[Predictor, Fitted]:
        saved = self.classifiers.models
        on_latents = [each for each in network_predictors(self.main) if each.name in saved]
        baselines = {
            each: model for each in MARKER_BASELINES if isinstance(model := saved.get(each.name), Linear)
        }
        return {**{each: self.classifiers.on(self.checkpoint, each.name) for each in on_latents}, **baselines}

    def score(self, predictions: pd.DataFrame, patients: pd.DataFrame, seed: int) -> pd.DataFrame:
        return score_models(predictions, patients, list(self.models()), _BOOTSTRAP, seed)


def _leading(terms: pd.Series) -> str:
    largest = terms[terms.abs().nlargest(_LEADING).index]
    return "; ".join(f"{name} ({value:+.2f})" for name, value in largest.items())


def _note(scaled_by: str, no_burden: bool) -> str:
    note = f"Scaled against the training cohort {scaled_by}, so it does not depend on other samples."
    if scaled_by == BY_ITSELF:
        note = "Centred on the samples in this file, so it depends on them."
    return note + (" No comparable mutational burden, which is taken as average." if no_burden else "")

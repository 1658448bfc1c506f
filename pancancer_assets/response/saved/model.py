"""The final fold's model as one file, and its use on new patients."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY, Cohort
from pancancer_assets.errors import InputError
from pancancer_assets.methods.networks.weights import pack, unpack
from pancancer_assets.response.baselines.markers import (
    MARKER_BASELINES,
    fit_marker_baselines,
    marker_probabilities,
)
from pancancer_assets.response.features.mutations import Catalog, mutation_features, variant_scores
from pancancer_assets.response.features.preprocessing import BY_ITSELF, MIN_COHORT, Preprocessing, Scaled
from pancancer_assets.response.features.profiles import Profiles
from pancancer_assets.response.fold import FoldData
from pancancer_assets.response.model.classifiers import Classifiers
from pancancer_assets.response.model.importance import feature_reliance, term_names
from pancancer_assets.response.model.markers_with_latents import Linear
from pancancer_assets.response.network.checkpoint import Checkpoint
from pancancer_assets.response.scores.metrics import score_models

FORMAT = "pancancer response model 1"
MIN_COVERAGE = 0.5
MAX_DISTANCE = 1.8
"""A sample whose typical gene is further than this from the reference, in standard deviations, is refused."""

_LEADING = 3
_BOOTSTRAP = 1000


@dataclass(frozen=True)
class SavedModel:
    """`terms` names each SHAP column, `reliance` weighs each gene, and `scales` has each cohort's unit."""

    preprocessing: Preprocessing
    checkpoint: Checkpoint
    classifiers: Classifiers
    catalog: Catalog
    main: str
    terms: list[str]
    reliance: np.ndarray
    scales: dict[str, str]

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
        data = data.take(data.patients.training)
        kept = {main: classifiers.models[main], "prior_only": classifiers.models["prior_only"]}
        shap = classifiers.shap(main, data.markers, checkpoint.latents(data.inputs))
        names = term_names(masks)
        return cls(
            preprocessing,
            checkpoint,
            Classifiers(kept | fit_marker_baselines(data)),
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

    def prepare(self, cohort: Cohort, variants: pd.DataFrame, scale: str | None) -> tuple[Scaled, np.ndarray]:
        """New patients' inputs and coverage, or the reason why they cannot be scored."""
        patients = cohort.patients
        variants = variants.merge(patients[PATIENT_KEY])
        profiles = Profiles(
            cohort, mutation_features(patients, variants, self.catalog), variant_scores(variants)
        )
        raw = profiles.matrix(self.preprocessing.features)
        coverage = np.isfinite(raw) @ self.reliance
        if coverage.min() < MIN_COVERAGE:
            raise InputError(
                f"sample {patients['sample_id'].iloc[coverage.argmin()]}: its genes carry "
                f"{coverage.min():.0%} of the response model's weight, and {MIN_COVERAGE:.0%} is needed. "
                "Check the gene ids, and give the whole expression matrix."
            )
        scaled = self._for_few(patients, scale).transform(raw, patients)
        if len(far := np.flatnonzero(scaled.distance > MAX_DISTANCE)):
            raise InputError(
                f"sample {patients['sample_id'].iloc[far[0]]}: its typical gene is "
                f"{scaled.distance[far[0]]:.1f} standard deviations from {scaled.scaled_by[far[0]]}, so they "
                f"are not comparable. Check the unit and cancer type, or give at least {MIN_COHORT} samples."
            )
        return scaled, coverage

    def _for_few(self, patients: pd.DataFrame, scale: str | None) -> Preprocessing:
        """The preprocessing with only the references that patients who need one may borrow."""
        references = self.preprocessing.references
        usable = {
            name: reference
            for name, reference in references.items()
            if scale in (None, self.scales.get(name))
        }
        comparable = replace(self.preprocessing, references=usable)
        few = patients[patients.groupby("cohort")["cohort"].transform("size") < MIN_COHORT]
        for cancer_type in few["cancer_type"].unique():
            lenders = self.preprocessing.lenders(cancer_type)
            if not lenders:
                known = sorted({name for reference in references.values() for name in reference.cancer_types})
                raise InputError(
                    f"With under {MIN_COHORT} samples, response is scored against a training cohort of the "
                    f"same cancer type, and there is none of {cancer_type!r}. Give more samples, or "
                    f"--cancer-type with one of: {', '.join(known)}."
                )
            if not comparable.lenders(cancer_type):
                units = sorted({self.scales.get(name, "mixed units") for name in lenders})
                raise InputError(
                    f"With under {MIN_COHORT} samples, units must be comparable: these are {scale}, and the "
                    f"training cohorts of {cancer_type} are {', '.join(units)}. Convert them, or give "
                    "more samples."
                )
        return comparable


def score(model: bytes, cohort: Cohort, variants: pd.DataFrame, scale: str | None = None) -> pd.DataFrame:
    """Each patient's probability of response, with what leads it. `scale` is as in `response_units`."""
    saved = SavedModel.from_bytes(model)
    scaled, coverage = saved.prepare(cohort, variants, scale)
    latents = saved.checkpoint.latents(scaled.inputs)
    shap = pd.DataFrame(saved.classifiers.shap(saved.main, scaled.markers, latents).T)
    by_term = shap.groupby(np.array(saved.terms), sort=False).sum()
    return cohort.patients[[*PATIENT_KEY, "sample_id", "cancer_type"]].assign(
        response_probability=saved.classifiers.probabilities(scaled.markers, latents)[saved.main],
        response_pathways=[_leading(terms) for _, terms in by_term.items()],
        response_coverage=coverage.round(6),
        response_note=list(map(_note, scaled.scaled_by, np.isnan(scaled.markers[:, 0]))),
    )


def validate(
    model: bytes, cohort: Cohort, variants: pd.DataFrame, seed: int = 0, scale: str | None = None
) -> pd.DataFrame:
    """Rows like those of `response_scores`, for the patients with a known response, beside the baselines."""
    saved = SavedModel.from_bytes(model)
    scaled, _ = saved.prepare(cohort, variants, scale)
    probabilities = saved.classifiers.probabilities(scaled.markers, saved.checkpoint.latents(scaled.inputs))
    linear = {name: each for name, each in saved.classifiers.models.items() if isinstance(each, Linear)}
    baselines = marker_probabilities({name: linear[name] for name in MARKER_BASELINES}, scaled.markers)
    roles = {saved.main: "main", "prior_only": "variant"} | dict.fromkeys(baselines, "baseline")
    patients, known = cohort.patients, cohort.patients["responder"].notna()
    if not known.any():
        raise InputError("No patient has a response to validate against. Add a `response` column.")
    predictions = pd.concat(
        patients[PATIENT_KEY].assign(
            model=name, role=role, scheme="external", probability=probabilities[name]
        )[known]
        for name, role in roles.items()
    )
    return score_models(predictions, patients, _BOOTSTRAP, seed)


def _leading(terms: pd.Series) -> str:
    largest = terms[terms.abs().nlargest(_LEADING).index]
    return "; ".join(f"{name} ({value:+.2f})" for name, value in largest.items())


def _note(scaled_by: str, no_burden: bool) -> str:
    note = f"Scaled against the training cohort {scaled_by}, so it does not depend on other samples."
    if scaled_by == BY_ITSELF:
        note = "Centred on the samples in this file, so it depends on them."
    return note + (" No comparable mutational burden, which is taken as average." if no_burden else "")

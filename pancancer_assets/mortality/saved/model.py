"""The final model with all that it needs to score new patients, as one safetensors blob."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.harmonize import Samples
from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.external import Prepared, SavedModel, leading
from pancancer_assets.evaluation.fingerprints import Fingerprints
from pancancer_assets.evaluation.predictor import Fitted, Predictor, with_names
from pancancer_assets.evaluation.references import References
from pancancer_assets.methods.networks.attribution import without_captum
from pancancer_assets.methods.networks.weights import pack, unpack
from pancancer_assets.methods.tiling import tiles
from pancancer_assets.mortality.clinical import ClinicalModel, fit_clinical
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.genes.attributions import attribute
from pancancer_assets.mortality.hazards import SURVIVAL, Hazards, RiskModel, fit_hazards
from pancancer_assets.mortality.model.network import PROGRAMS, ROWS_AT_ONCE, Dann
from pancancer_assets.mortality.model.predictors import dann
from pancancer_assets.mortality.model.selection import Choice
from pancancer_assets.mortality.predictors import BASELINES
from pancancer_assets.mortality.programs.subgroups import Subgroups
from pancancer_assets.mortality.ridge import fit_ridge
from pancancer_assets.mortality.saved.centring import references_of, scale_type
from pancancer_assets.mortality.saved.coexpression import Coexpression
from pancancer_assets.mortality.saved.disclosure import (
    shareable_clinical,
    shareable_coexpression,
    shareable_hazards,
    shareable_scaler,
    shareable_spreads,
)
from pancancer_assets.mortality.scaling import Scaler, groups_of
from pancancer_assets.mortality.scores.metrics import score_predictions
from pancancer_assets.study.mortality import Endpoint

_BOOTSTRAP = 500
_FEW_GENES = 10
_SPREAD = "spread of "
LEADING_GENES = 5


@dataclass(frozen=True)
class NewPatients(Fold):
    """A gene that is `missing` has been filled in."""

    missing: np.ndarray

    MATRICES = ("x", "missing")


@dataclass(frozen=True)
class SavedMortality(SavedModel):
    """`hazards` has an entry for the network and for each baseline that a validation shows beside it.

    `scales` are the harmonized units of its training cohorts, and `type_spread` is each gene's spread
    within cancer types. A model of format 1 has no `spreads` or `coexpression`, and scores without them.
    """

    genes: list[str]
    scaler: Scaler
    type_spread: np.ndarray
    network: Dann
    is_logit: bool
    endpoint: Endpoint
    clinical: ClinicalModel
    ridge: np.ndarray
    hazards: dict[str, Hazards]
    fingerprints: Fingerprints
    scales: Sequence[str] = ()
    subgroups: Subgroups | None = None
    spreads: dict[str, np.ndarray] = field(default_factory=dict)
    coexpression: Coexpression | None = None

    LINE = "mortality"
    LEAST_COVERAGE = 0.7

    @classmethod
    def fitted(
        cls, cohort: Cohort, fold: Fold, scaler: Scaler, network: Dann, choice: Choice, is_logit: bool
    ) -> Self:
        scaler, type_spread = shareable_scaler(scaler, cohort, fold.split != "test")
        genes, centres = fold.genes.tolist(), references_of(scaler, type_spread).centres
        fingerprints = Fingerprints.of(cohort, fold.training, genes, centres)
        fold = fold.take(fold.training)
        rows, outcome = fold.training, fold.outcome
        clinical, ridge = fit_clinical(fold.patients, outcome, rows), fit_ridge(fold)
        outputs = _baseline_outputs(clinical, ridge)
        hazards = {dann.name: choice.hazards(network.hazard(fold), outcome)}
        hazards |= {name: fit_hazards(output(fold), outcome) for name, output in outputs.items()}
        return cls(
            genes,
            scaler,
            type_spread,
            network,
            is_logit,
            fold.endpoint,
            shareable_clinical(clinical, fold.patients),
            ridge,
            {name: shareable_hazards(each, fold.patients) for name, each in hazards.items()},
            fingerprints,
            spreads=shareable_spreads(fold) if scaler.within_type else {},
            coexpression=shareable_coexpression(fold, network),
        )

    def to_bytes(self) -> bytes:
        blobs = {"scaler": self.scaler.to_bytes(), "network": self.network.to_bytes()}
        about = {
            "genes": self.genes,
            "is_logit": self.is_logit,
            "endpoint": self.endpoint,
            "clinical": asdict(self.clinical),
            "hazards": {name: asdict(each) for name, each in self.hazards.items()},
            "fingerprints": asdict(self.fingerprints),
            "subgroups": self.subgroups and asdict(self.subgroups),
        }
        return pack(
            {"ridge": self.ridge, "type_spread": self.type_spread}
            | {_SPREAD + name: spread for name, spread in self.spreads.items()}
            | (asdict(self.coexpression) if self.coexpression else {})
            | {name: np.frombuffer(blob, np.uint8) for name, blob in blobs.items()},
            about,
        )

    @classmethod
    def from_bytes(cls, blob: bytes, scales: Sequence[str] = ()) -> Self:
        tensors, about = unpack(blob)
        scaler = Scaler.from_bytes(tensors["scaler"].numpy().tobytes())
        return cls(
            about["genes"],
            scaler,
            np.asarray(tensors.get("type_spread", scaler.spread)),
            Dann.from_bytes(tensors["network"].numpy().tobytes()),
            about["is_logit"],
            about["endpoint"],
            ClinicalModel(**about["clinical"]),
            tensors["ridge"].numpy(),
            {name: Hazards(**each) for name, each in about["hazards"].items()},
            Fingerprints(**about.get("fingerprints", {})),
            scales,
            Subgroups(**about["subgroups"]) if about.get("subgroups") else None,
            {key.removeprefix(_SPREAD): tensors[key].numpy() for key in tensors if key.startswith(_SPREAD)},
            Coexpression(*(tensors[key].numpy() for key in ("loadings", "unique", "effects")))
            if "loadings" in tensors
            else None,
        )

    @property
    def references(self) -> References:
        return references_of(self.scaler, self.type_spread)

    def expression(self, samples: Samples) -> np.ndarray:
        columns = pd.Index(samples.cohort.genes["gene"]).get_indexer(self.genes)
        return np.where(columns >= 0, samples.cohort.expression.take(columns, axis=1), np.float32(np.nan))

    def coverage(self, samples: Samples) -> np.ndarray:
        return 1 - np.isnan(self.expression(samples)).mean(axis=1)

    def fidelity(self, samples: Samples) -> np.ndarray | None:
        """A handful of genes may carry the risk, but cannot show that the sample is sound."""
        missing = np.isnan(self.expression(samples))
        enough = (~missing).sum(axis=1) >= min(_FEW_GENES, len(self.genes))
        return self.coexpression.fidelity(missing) * enough if self.coexpression else None

    def prepare(self, samples: Samples) -> Prepared:
        """Centre each cancer type. A known type in another letter case must not pass for a new one."""
        samples = self._with_training_spread(samples)
        known = {name.casefold(): name for name in self.hazards[dann.name].levels}
        types = samples.cohort.patients["cancer_type"].map(lambda name: known.get(name.casefold(), name))
        patients, values = samples.cohort.patients.assign(cancer_type=types), self.expression(samples)
        x, usable, notes = np.zeros_like(values), np.zeros(len(values), bool), np.empty(len(values), object)
        other_unit = None
        if self.scales and samples.scale not in self.scales:
            other_unit = f"these are {samples.scale}, and the training data is {', '.join(self.scales)}"
        for (_, name), rows in groups_of(patients).items():
            x[rows], usable[rows], notes[rows] = scale_type(
                self.scaler, name, values[rows], other_unit, self.spreads
            )
            if name not in known.values():
                notes[rows[usable[rows]]] += (
                    f"; no survival chances, because the model has no baseline hazard for {name}"
                )
        split, missing = np.full(len(x), "test"), np.isnan(values)
        x = self.coexpression.filled(x, missing) if self.coexpression else x
        data = NewPatients(patients, split, self.endpoint, np.array(self.genes), x, missing)
        return Prepared(data, usable, notes)

    def _with_training_spread(self, samples: Samples) -> Samples:
        """Z-scores have lost each gene's spread, which the scaler divides by."""
        if samples.scale != "zscore":
            if list(self.scales) == ["zscore"]:
                raise InputError("the model was trained on z-scores. Give z-scores, with the unit zscore.")
            return samples
        spread = pd.Series(self.scaler.spread, self.genes).reindex(samples.cohort.genes["gene"]).to_numpy()
        return replace(samples, cohort=replace(samples.cohort, expression=samples.cohort.expression * spread))

    def describe(self, data: NewPatients) -> pd.DataFrame:
        """Each patient's risk within their cancer type, survival chances, leading genes and programs."""
        scores = self.models()[dann].predict(data)[["risk", *SURVIVAL]]
        scores = scores.rename(columns={"risk": "mortality_risk"})
        scores = scores.assign(mortality_genes=self._leading_genes(data))
        if self.subgroups is None:
            return scores
        return scores.join(self.subgroups.describe(self.network.read(data, (PROGRAMS,))[PROGRAMS]))

    def models(self) -> dict[Predictor, Fitted]:
        outputs = _baseline_outputs(self.clinical, self.ridge)
        main = RiskModel(self.network.hazard, self.hazards[dann.name], self.is_logit, self.network.spread)
        saved = [each for each in BASELINES if each.name in outputs]
        return {dann: main} | {each: RiskModel(outputs[each.name], self.hazards[each.name]) for each in saved}

    def score(
        self, predictions: pd.DataFrame, patients: pd.DataFrame, predictors: Sequence[Predictor], seed: int
    ) -> pd.DataFrame:
        predictors = with_names(predictors, self.clinical.coding.covariates)
        scores = score_predictions(predictions, patients, self.endpoint, predictors, _BOOTSTRAP, seed)
        return scores[scores["metric"] != "same_fold_c"]

    def _leading_genes(self, data: NewPatients) -> list[str]:
        """The measured genes that move each risk most from an average patient's, by Integrated Gradients."""
        listed, x = [], data.x
        for rows in tiles(len(x), ROWS_AT_ONCE):
            some = data.take(np.arange(len(x))[rows])
            effects = attribute(self.network, some, np.zeros(x.shape[1]), without_captum)
            listed += leading(np.array(self.genes), x[rows], effects * ~data.missing[rows], LEADING_GENES)
        return listed


def _baseline_outputs(clinical: ClinicalModel, ridge: np.ndarray) -> dict[str, Callable[[Fold], np.ndarray]]:
    """The baselines that the model file holds."""
    return {
        "cancer_type": lambda data: np.zeros(len(data.x)),
        "clinical": lambda data: clinical.risk(data.patients),
        "residualized": lambda data: (data.x @ ridge).astype(float),
    }

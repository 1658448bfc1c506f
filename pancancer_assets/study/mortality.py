"""Settings of the mortality line. The defaults are the `rigorous` preset."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from pancancer_assets.study.analysis import Leiden, Precision, Surrogate, Umap
from pancancer_assets.study.base import FINAL_FOLD, InputFile, Settings
from pancancer_assets.study.cohort import CohortFiles
from pancancer_assets.study.hypotheses import UserPredictors
from pancancer_assets.study.question import STANDARD_COVARIATES, Covariates, EndpointName, Question

Endpoint = str
EpochRule = Literal["concordance", "plateau", "last"]

_KEPT_OF_ALL = [1, 5, 10, 50, 70, 100, 300]
"""The epochs of the paper's maps."""


class Inputs(Settings):
    """How expression is prepared for the network, inside each fold."""

    within_type: bool = True
    """Centre each gene within each cohort's cancer type, which removes most tissue signal beforehand."""
    max_genes: int | None = Field(4000, ge=1)
    """Keep the genes that vary most about their centres. `null` keeps all that vary."""
    clip: float | None = Field(4.0, gt=0)
    """Limit scaled values to this many standard deviations. `null` does not."""


class Stem(Settings):
    """Between the genes and the feature layer: a hidden layer and a linear path, summed in a bottleneck."""

    units: int = Field(64, ge=1, le=10_000)
    """Units of the hidden layer."""
    rank: int = Field(4, ge=1, le=1000)
    """Width of the bottleneck, in a network without `programs`. With them it holds just the risk's parts."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Dropout on the hidden layer."""
    gradient_penalty: float = Field(2.0, ge=0)
    """The penalty on the risk's squared gradient with respect to the genes: a network's ridge penalty."""
    weight_penalty: float = Field(0.2, ge=0)
    """The penalty on squared gene weights. Both penalties are scaled by the ratio of genes to events."""


class Network(Settings):
    """The domain-adversarial network."""

    stem: Stem | None = Stem()
    """With `null`, the feature layer reads the genes directly and every layer has batch normalization and
    He initialization, as in the paper."""
    programs: bool = True
    """Fill the feature layer with programs of co-expressed genes beside the learned risk, and align it within
    each cancer type. It needs a stem and the Cox loss."""
    features: int = Field(16, ge=1, le=10_000)
    """Units of the feature layer."""
    head_units: int = Field(32, ge=1, le=10_000)
    """Units of each hidden layer of the label predictor and the domain classifier."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """Dropout on the feature layer and the heads' hidden layers."""


class Training(Settings):
    """How the network is trained."""

    loss: Literal["cox", "vital_status"] = "cox"
    """A Cox loss stratified by cancer type, or binary cross-entropy on vital status."""
    clinical_weight: float = Field(4.0, ge=0)
    """The weight of a second task: predicting, from expression, the risk that age, sex and stage carry.
    They are never inputs. 0 trains without them. Cox loss only."""
    other_endpoint_weight: float = Field(0.5, ge=0)
    """The weight of the endpoint that is not predicted (PFI beside OS, or else OS) in the loss.
    Cox loss only."""
    adversary_weight: float = Field(0.1, ge=0)
    """Lambda, the scale of the reversed gradient."""
    learning_rate: float = Field(0.003, gt=0)
    """AdamW's learning rate."""
    weight_decay: float = Field(3.0, ge=0)
    """AdamW's weight decay."""
    batch_size: int = Field(512, ge=2)
    """The most patients in a batch."""
    min_batches: int = Field(6, ge=1)
    """Batches shrink until an epoch has this many, so that a small study takes enough steps."""
    averaging_epochs: float = Field(3.0, ge=0)
    """The network that is kept is a moving average of the weights over this many epochs. 0 is none."""
    precision: Precision = "auto"
    """The arithmetic of training. `auto` is bfloat16 where the processor has it; with a stem, only for the
    products with the genes. Predictions are always in float32."""


@dataclass(frozen=True)
class Lessons:
    """The network's side targets and its ridge penalty, which its linear baseline shares."""

    clinical_weight: float
    other_endpoint_weight: float
    penalty: float


@dataclass(frozen=True)
class Recipe:
    """All that decides a network's weights, besides its patients and the seed."""

    network: Network
    training: Training

    @property
    def has_programs(self) -> bool:
        return self.network.programs and self.network.stem is not None and self.training.loss == "cox"

    @property
    def lessons(self) -> Lessons:
        stem = self.network.stem or Stem()
        penalty = stem.gradient_penalty + stem.weight_penalty
        return Lessons(self.training.clinical_weight, self.training.other_endpoint_weight, penalty)

    def with_adversary(self, weight: float) -> Recipe:
        return Recipe(self.network, self.training.model_copy(update={"adversary_weight": weight}))


class Explainer(Surrogate):
    """The XGBoost model whose TreeSHAP values explain a layer."""

    target: Literal["risk", "vital_status"] = "risk"
    """What it predicts: the network's risk, or vital status, which also reflects each type's death rate."""
    depth: int = Field(4, ge=1, le=12)
    """The depth of each tree."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    """The shrinkage of each tree. A few strong trees give SHAP values in steps, which pass for clusters."""
    bins: int = Field(64, ge=2, le=256)
    """Candidate thresholds for each unit."""
    features_per_tree: int = Field(4, ge=1)
    """Units sampled for each tree. Never under a tenth of them are used."""


class Maps(Settings):
    """The two-dimensional maps, and their scores."""

    umap: Umap = Umap()
    """The UMAP settings of every map."""
    score_full_space: bool = True
    """Also score each layer's separation before it is mapped."""


class Clusters(Settings):
    """Subpopulations in the feature layer's SHAP values."""

    space: Literal["shap", "map"] = "shap"
    """Cluster the SHAP values themselves, or their two-dimensional map."""
    leiden: Leiden = Leiden()
    """The graph and the resolution."""


class ClusterGenes(Surrogate):
    """The classifier from expression to cluster, whose SHAP values give each cluster's genes."""

    trees: int = Field(40, ge=1, le=5000)
    """Boosting rounds."""
    depth: int = Field(3, ge=1, le=12)
    """The depth of each tree."""
    training_share: float | None = Field(None, gt=0, lt=1)
    """Fit it once on this share of patients. `null` cross-validates it in three folds."""


class Mortality(Settings):
    """Survival across cancer types, from a domain-adversarial network."""

    cohorts: list[CohortFiles] = Field(min_length=1)
    """The cohorts, which are pooled."""
    validation_cohorts: list[CohortFiles] = []
    """Cohorts that the final model and every baseline are scored on. Nothing is trained or chosen on them."""
    folds: int = Field(5, ge=2, le=20)
    """Cross-validation folds."""
    validation_share: float = Field(0.2, gt=0, le=0.5)
    """The share of a fold's training patients that forms its inner split."""
    final_test_share: float = Field(0.0, ge=0, le=0.5)
    """The share of patients that the `final` fold holds out."""
    gene_sets: list[InputFile] = []
    """GMT files for the clusters' gene-set enrichment."""
    prognostic_genes: InputFile | None = None
    """The Human Protein Atlas's prognostic calls."""
    endpoint: EndpointName = "os"
    """What is predicted: `os`, or any endpoint that the clinical table has, such as `dss`, `pfi` or `rfs`."""
    covariates: Covariates = []
    """The clinical columns of the clinical baseline and of every adjusted estimate. Default: age, sex and
    stage. A list replaces those three, so name them too if you want them."""
    signatures: list[InputFile] = []
    """GMT files or tables of gene weights. Each set is scored and tested: see `docs/your-hypothesis.md`."""
    predictors: UserPredictors = []
    """Your own estimators, which are trained on the same folds."""
    inputs: Inputs = Inputs()
    """The gene filter and the scaling."""
    network: Network = Network()
    """The network's sizes."""
    training: Training = Training()
    """Its losses and optimizer."""
    epochs: int = Field(16, ge=1, le=9999)
    """Passes over the training patients."""
    select_epoch: EpochRule = "concordance"
    """Which snapshot predicts. `concordance` takes the latest whose within-type C on the inner split is not
    clearly below the best. `plateau` takes the one where the SHAP map's silhouette there levels off."""
    snapshots: list[PositiveInt] | Literal["all"] | None = None
    """The epochs that get maps and scores, with the last one. Default: 1, 2, 4, 8 and so on."""
    keep_epochs: list[PositiveInt] | None = None
    """The snapshots whose checkpoints, activations and SHAP values stay on disk, with the last one.
    Default: every snapshot, or with `snapshots: all` the paper's: 1, 5, 10, 50, 70, 100 and 300."""
    map_folds: list[str] = Field(["0"], min_length=1)
    """The folds that get SHAP values, maps and probes at every snapshot."""
    surrogate: Explainer = Explainer()
    """The XGBoost model that explains a layer."""
    maps: Maps = Maps()
    """The maps."""
    attributed_patients: int = Field(1000, ge=10)
    """The most patients in a fold that get gene attributions."""
    clusters: Clusters = Clusters()
    """The clustering."""
    cluster_genes: ClusterGenes = ClusterGenes()
    """The clusters' genes."""
    leading_genes: int = Field(30, ge=1, le=100)
    """Genes of each cluster that are looked up in the gene sets and in the Protein Atlas."""
    baselines: list[str] | None = None
    """Simple models on the same folds, as named in `mortality_baseline_predictions`. Default: all."""
    controls: list[str] = ["lambda_0", "permuted_labels"]
    """The network without its adversary, and with outcomes shuffled within type. Both run in every fold."""
    lambda_sweep: list[NonNegativeFloat] = []
    """Adversary weights to train the mapped folds with, for survival signal against tissue signal."""
    leave_type_out: bool = False
    """Also predict each cancer type from models that never saw it."""
    bootstrap_samples: int = Field(500, ge=20, le=10_000)
    """Resamples behind each interval."""

    @property
    def question(self) -> Question:
        return Question(self.endpoint, tuple(self.covariates or STANDARD_COVARIATES))

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.network, self.training)

    @property
    def layer_maps(self) -> Maps:
        """The layers' maps. umap-learn would take days over every epoch."""
        umap = self.maps.umap.model_copy(update={"engine": "builtin"} if self.snapshots == "all" else {})
        return self.maps.model_copy(update={"umap": umap})

    @property
    def snapshot_epochs(self) -> list[int]:
        if self.snapshots == "all":
            return list(range(1, self.epochs + 1))
        doubling = [2**power for power in range(self.epochs.bit_length())]
        return self._reached([*(self.snapshots or doubling), *(self.keep_epochs or [])])

    @property
    def kept_epochs(self) -> list[int]:
        if self.keep_epochs is not None:
            return self._reached(self.keep_epochs)
        return self._reached(_KEPT_OF_ALL) if self.snapshots == "all" else self.snapshot_epochs

    def _reached(self, epochs: list[int]) -> list[int]:
        return sorted({epoch for epoch in epochs if epoch < self.epochs} | {self.epochs})

    @model_validator(mode="after")
    def _maps_known_folds(self) -> Self:
        known = [*map(str, range(self.folds)), FINAL_FOLD]
        if unknown := set(self.map_folds) - set(known):
            raise ValueError(f"map_folds has {min(unknown)!r}, which is not a fold: use {', '.join(known)}")
        return self


PAPER: dict[str, Any] = {
    "final_test_share": 0.2,
    "inputs": {"within_type": False, "max_genes": None, "clip": None},
    "network": {"stem": None, "programs": False, "features": 1000, "head_units": 1000, "dropout": 0.1},
    "training": {
        "loss": "vital_status",
        "adversary_weight": 0.01,
        "learning_rate": 0.01,
        "weight_decay": 0.01,
        "batch_size": 128,
        "min_batches": 1,
        "averaging_epochs": 0,
    },
    "epochs": 499,
    "select_epoch": "last",
    "snapshots": "all",
    "map_folds": [FINAL_FOLD],
    "surrogate": {
        "target": "vital_status",
        "depth": 6,
        "learning_rate": 0.3,
        "bins": 32,
        "features_per_tree": 128,
    },
    "maps": {"score_full_space": False, "umap": {"engine": "umap-learn"}},
    "clusters": {"space": "map", "leiden": {"neighbours": 400, "resolution": 0.3, "stability_repeats": 0}},
    "cluster_genes": {"trees": 100, "depth": 6, "training_share": 0.3},
    "controls": [],
}

"""Settings of the analyses that both lines use. Each line nests them in its own section."""

from typing import Literal

from pydantic import Field

from pancancer_assets.study.base import Settings

Precision = Literal["auto", "float32", "bfloat16"]
"""A network's arithmetic. `auto` is bfloat16 where the processor has it, and float32 elsewhere."""


class Umap(Settings):
    """A two-dimensional UMAP."""

    neighbours: int = Field(30, ge=2, le=500)
    """Neighbours of each patient, capped by the number of patients."""
    min_dist: float = Field(0.3, ge=0, le=1)
    """How tightly similar patients may be packed."""
    iterations: int = Field(200, ge=10, le=5000)
    """Passes of the layout over the neighbour graph."""
    engine: Literal["builtin", "umap-learn"] = "builtin"
    """What lays out the neighbours. `builtin` is several times quicker, and always maps the layers
    where every epoch is mapped."""


class Surrogate(Settings):
    """The XGBoost model whose TreeSHAP values explain a layer or a clustering."""

    trees: int = Field(100, ge=1, le=5000)
    """Boosting rounds."""
    depth: int = Field(6, ge=1, le=12)
    """The depth of each tree."""
    learning_rate: float = Field(0.3, gt=0, le=1)
    """The shrinkage of each tree."""
    bins: int = Field(32, ge=2, le=256)
    """Candidate thresholds for each feature."""
    features_per_tree: int = Field(128, ge=1)
    """Features that each tree can split on. Never under a tenth of them are used."""
    max_features: int = Field(2000, ge=1)
    """Of a wider input, the trees see only this many: those most correlated with the training target."""


class Leiden(Settings):
    """Leiden clusters of a nearest-neighbour graph."""

    neighbours: int | None = Field(None, ge=2, le=2000)
    """Neighbours of each patient, capped by their number. Default: its square root, from 10 to 50."""
    resolution: float | None = Field(None, gt=0, le=100)
    """Higher gives more clusters. Default: 0.5, halved up to three times while there are over five."""
    stability_repeats: int = Field(5, ge=0, le=1000)
    """Subsamples that are clustered again, to measure the stability of the final model's clusters."""

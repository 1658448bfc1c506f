"""The final mortality model, as it is saved."""

from typing import TYPE_CHECKING

import pandas as pd

from pancancer_assets.engine.step import step
from pancancer_assets.evaluation.grids import FINAL
from pancancer_assets.lake.declare import (
    EPOCH,
    FOLD,
    Table,
    blob,
    integer,
)
from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.mortality.parameters import NETWORK, Data, Loss

if TYPE_CHECKING:
    pass


MORTALITY_MODEL = Table(
    "mortality_model",
    "The final fold's model with its preprocessing, for `pancancer predict`. It holds no patient's data.",
    [FOLD],
    [
        EPOCH,
        integer("genes", "Genes that it reads."),
        integer("cancer_types", "Types that it has reference distributions for."),
        blob("model", "Safetensors, with JSON metadata."),
    ],
    summary="SELECT epoch, genes, cancer_types FROM mortality_model",
)


@step(MORTALITY_MODEL, group=NETWORK, over=FINAL)
def mortality_model(
    data: Data,
    dann_scalers: pd.DataFrame,
    dann_checkpoints: Partitions,
    dann_selected_epochs: pd.DataFrame,
    loss: Loss,
) -> pd.DataFrame:
    """Save the final network with its scaling, baseline hazards and simple baselines."""
    from pancancer_assets.mortality.model.network import checkpoint
    from pancancer_assets.mortality.model.selection import Choice
    from pancancer_assets.mortality.saved.model import SavedMortality
    from pancancer_assets.mortality.scaling import Scaler

    scaler, choice = Scaler.from_bytes(dann_scalers["scaler"].item()), Choice.of(dann_selected_epochs)
    saved = SavedMortality.fitted(
        data, scaler, checkpoint(dann_checkpoints, choice.epoch), choice, loss == "vital_status"
    )
    sizes = {"genes": len(saved.genes), "cancer_types": len(saved.hazards["dann"].levels)}
    return pd.DataFrame([{"epoch": choice.epoch, **sizes, "model": saved.to_bytes()}])

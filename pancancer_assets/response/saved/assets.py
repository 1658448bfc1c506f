"""The final response model, as it is saved."""

import pandas as pd

from pancancer_assets.engine.step import step
from pancancer_assets.lake.declare import (
    FOLD,
    Table,
    blob,
)
from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.response.features.assets import Data
from pancancer_assets.response.parameters import FINAL, MainModel, Signatures

SAVED_MODEL = Table(
    "response_model",
    "The final fold's main model with its preprocessing, for `predict`. It holds no patient's data.",
    [FOLD],
    [blob("model", "Safetensors with JSON metadata.")],
    summary="SELECT octet_length(model) AS bytes FROM response_model",
)


@step(SAVED_MODEL, group="response_prediction", over=FINAL)
def response_model(
    data: Data,
    pathway_masks: pd.DataFrame,
    response_preprocessing: pd.DataFrame,
    bdvae_checkpoints: Partitions,
    response_classifiers: pd.DataFrame,
    response_gene_sets: pd.DataFrame,
    response_units: pd.DataFrame,
    signatures: Signatures,
    main: MainModel,
) -> pd.DataFrame:
    """Save the final model with its scaling and the marker baselines."""
    from pancancer_assets.response.features.mutations import Catalog
    from pancancer_assets.response.features.preprocessing import Preprocessing
    from pancancer_assets.response.model.classifiers import Classifiers
    from pancancer_assets.response.network.checkpoint import Checkpoint
    from pancancer_assets.response.saved.model import SavedResponse

    model = SavedResponse.assemble(
        data,
        pathway_masks,
        Preprocessing.from_bytes(response_preprocessing["preprocessing"].iloc[0]),
        Checkpoint.last(bdvae_checkpoints),
        Classifiers.from_table(response_classifiers),
        Catalog.read(response_gene_sets, signatures),
        main,
        dict(response_units[["cohort", "scale"]].to_numpy()),
    )
    return pd.DataFrame({"model": [model.to_bytes()]})

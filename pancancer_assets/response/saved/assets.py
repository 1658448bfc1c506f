"""The final response model, as it is saved."""

import pandas as pd

from pancancer_assets.cohorts.assets import ResponseCohort
from pancancer_assets.engine.step import Seed, step
from pancancer_assets.lake.declare import (
    FOLD,
    REASON,
    Table,
    blob,
)
from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.response.features.assets import Data
from pancancer_assets.response.parameters import FINAL, MainModel, Signatures, Trees

SAVED_MODEL = Table(
    "response_model",
    "The final fold's main model with its preprocessing, for `predict`. It holds no patient's data.",
    [FOLD],
    [
        blob("model", "Safetensors with JSON metadata. NULL where too few patients had either outcome."),
        REASON,
    ],
    summary="SELECT octet_length(model) AS bytes, reason FROM response_model",
)


@step(SAVED_MODEL, group="response_prediction", over=FINAL)
def response_model(
    cohort: ResponseCohort,
    data: Data,
    pathway_masks: pd.DataFrame,
    response_preprocessing: pd.DataFrame,
    bdvae_checkpoints: Partitions,
    response_classifiers: pd.DataFrame,
    response_gene_sets: pd.DataFrame,
    response_units: pd.DataFrame,
    signatures: Signatures,
    main: MainModel,
    boosting: Trees,
    seed: Seed,
) -> pd.DataFrame:
    """Save the final model with its scaling and the marker baselines."""
    from pancancer_assets.evaluation.external import LEAST_OUTCOMES
    from pancancer_assets.response.features.mutations import Catalog
    from pancancer_assets.response.features.preprocessing import Preprocessing
    from pancancer_assets.response.model.classifiers import Classifiers
    from pancancer_assets.response.network.checkpoint import Checkpoint
    from pancancer_assets.response.saved.model import SavedResponse

    responders, others = ((data.labels[data.training] == label).sum() for label in (1, 0))
    if min(responders, others) < LEAST_OUTCOMES:
        reason = (
            f"its training patients were {responders} responders and {others} non-responders, and a model "
            f"needs {LEAST_OUTCOMES} of each"
        )
        return pd.DataFrame({"model": [None], "reason": [reason]})
    model = SavedResponse.assemble(
        cohort,
        data,
        pathway_masks,
        Preprocessing.from_bytes(response_preprocessing["preprocessing"].iloc[0]),
        Checkpoint.last(bdvae_checkpoints),
        Classifiers.from_table(response_classifiers),
        Catalog.read(response_gene_sets, signatures),
        main,
        dict(response_units[["cohort", "scale"]].to_numpy()),
        boosting,
        seed,
    )
    return pd.DataFrame({"model": [model.to_bytes()], "reason": [None]})

"""The BDVAE for a notebook, with AnnData in and out."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.errors import InputError
from pancancer_assets.response.features.masks import build_masks
from pancancer_assets.response.features.preprocessing import prepare_fold
from pancancer_assets.response.features.profiles import Profiles
from pancancer_assets.response.fold import FoldData, latent_names
from pancancer_assets.response.network.training import Recipe
from pancancer_assets.study.response import Features, Masks, Network, Training

_SPLITS = ["train", "validation", "test"]


def embed(
    adata: AnnData,
    gene_sets: Mapping[str, Collection[str]],
    *,
    features: Features | None = None,
    masks: Masks | None = None,
    network: Network | None = None,
    training: Training | None = None,
    epochs: int = 2,
    seed: int = 0,
) -> AnnData:
    """Train the BDVAE on `adata`, and encode every sample.

    Args:
        adata: `X` is log2(x+1) expression, dense or sparse, and `var_names` are symbols. `obs` needs
            `responder` (0 or 1), and may have `cohort`, `cancer_type` and `split`. `test` samples inform
            nothing.
        gene_sets: The genes of each pathway, by its name.
        features, masks, network, training: Those sections of a study file's `response`.
        epochs: Passes over the training samples.
        seed: Seeds the network.

    Returns:
        Samples by latents, with each latent's pathway in `var`.

    Raises:
        InputError: `obs` or the names do not meet the above.
    """
    patients = _patients(adata)
    genes = pd.DataFrame({"gene": adata.var_names, "protein_coding": True})
    profiles = Profiles(
        Cohort(patients, genes, adata.to_df().to_numpy(np.float32)),
        pd.DataFrame(columns=["cohort", "patient_id", "feature", "feature_group", "value"]),
        pd.DataFrame(columns=["cohort", "patient_id", "gene", "score"]),
    )
    preprocessing, inputs = prepare_fold(profiles, patients, features or Features())
    data = FoldData.from_tables(inputs, preprocessing.features)
    members = [("gene_sets", "given", name, gene) for name, own in gene_sets.items() for gene in own]
    sets = pd.DataFrame(members, columns=["collection", "source", "gene_set", "gene"])
    encoders, _ = build_masks(data, sets, masks or Masks())
    checkpoint = Recipe(network or Network(), training or Training(), seed).fit(data, encoders, epochs)
    var = latent_names(encoders).set_index("latent")[["pathway"]]
    return AnnData(checkpoint.latents(data.inputs), adata.obs.copy(), var)


def _patients(adata: AnnData) -> pd.DataFrame:
    defaults = {"cohort": "cohort", "cancer_type": "unknown", "split": "train"}
    obs = pd.DataFrame(adata.obs).reset_index(drop=True)
    patients = pd.DataFrame(
        {name: obs[name].astype(str) if name in obs else value for name, value in defaults.items()}, obs.index
    )
    if "responder" not in obs or not obs["responder"].isin([0, 1]).all():
        raise InputError("AnnData: obs needs a `responder` column that is 0 or 1 for every sample.")
    if not patients["split"].isin(_SPLITS).all() or "train" not in set(patients["split"]):
        raise InputError(f"AnnData: obs['split'] needs `train` samples, and only the values {_SPLITS}.")
    if not (adata.var_names.is_unique and adata.obs_names.is_unique):
        raise InputError(
            "AnnData: var_names and obs_names must be unique. Sum repeated genes before the log."
        )
    return patients.assign(
        patient_id=adata.obs_names,
        responder=obs["responder"].astype(int),
        scheme="final",
        has_mutations=False,
        mutation_assay=None,
    )

"""A network's layers as a table, and back."""

import numpy as np
import pandas as pd

from pancancer_assets.lake.vectors import to_matrix, to_vectors
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.network import LAYERS, Dann

Layers = dict[str, np.ndarray]
"""A matrix for each layer, with a row for each patient."""


def activations_of(network: Dann, data: Fold) -> Layers:
    read = network.read(data, LAYERS)
    return {layer: read[layer] for layer in LAYERS}


def layers_to_table(keys: pd.DataFrame, layers: Layers, column: str) -> pd.DataFrame:
    parts = [keys.assign(layer=layer, **{column: to_vectors(values)}) for layer, values in layers.items()]
    return pd.concat(parts, ignore_index=True)


def layers_from_table(table: pd.DataFrame, column: str) -> Layers:
    """From one partition, in which each layer's rows are together."""
    spans = table.groupby("layer", sort=False).indices
    return {layer: to_matrix(table[column].iloc[rows[0] : rows[-1] + 1]) for layer, rows in spans.items()}

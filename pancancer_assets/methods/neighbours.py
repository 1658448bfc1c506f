"""Euclidean nearest neighbours."""

import numpy as np

from pancancer_assets.methods.kernels.nearest import search

_PLACING_NEIGHBOURS = 5


def nearest(points: np.ndarray, k: int, queries: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers and distances of each query's `k` nearest points, nearest first.

    Without queries, each point's nearest *other* points. `k` is capped by how many there are.
    """
    k, count = min(k, len(points) - (queries is None)), len(points if queries is None else queries)
    if k < 1 or not count:
        return np.zeros((count, max(k, 0)), np.int64), np.zeros((count, max(k, 0)), np.float32)
    return search(points, k, queries)


def with_the_rest(values: np.ndarray, mapped: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Every row's place in a map of the `mapped` rows. The others go among their nearest, and move nobody."""
    placed = np.empty((len(values), 2), np.float32)
    others = np.setdiff1d(np.arange(len(values)), mapped)
    found, _ = nearest(values[mapped], _PLACING_NEIGHBOURS, values[others])
    # A mean would land between islands when the neighbours are on two.
    placed[mapped], placed[others] = position, np.median(position[found], axis=1)
    return placed

"""Maps of patients, and how well a labelling separates them."""

import warnings
from collections.abc import Mapping

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import smacof
from sklearn.metrics import calinski_harabasz_score, pairwise_distances

from pancancer_assets.methods.kernels.umap_layout import fuzzy_graph, lay_out
from pancancer_assets.methods.neighbours import nearest, with_the_rest
from pancancer_assets.methods.resampling import at_most
from pancancer_assets.study.analysis import Umap

WIDE, WIDE_COMPONENTS = 4096, 100
MDS_PATIENTS = 1000
SILHOUETTE_PATIENTS = 1500


def pca(x: np.ndarray, k: int, seed: int = 0) -> np.ndarray:
    """Scores on the first `k` principal components. Those that the data lack are zero."""
    scores = np.zeros((len(x), k), np.float32)
    if len(x) > 1 and x.size:
        x = _centred(x)
        rank = min(k, *x.shape)
        if x.any():
            scores[:, :rank] = PCA(rank, copy=False, iterated_power=4, random_state=seed).fit_transform(x)
    return scores


def _centred(x: np.ndarray) -> np.ndarray:
    """A float32 copy about the mean, where products lose least. A constant column becomes exactly zero."""
    centred = np.subtract(x, x[0], dtype=np.float32)
    centred -= centred.mean(axis=0)
    return centred


def umap(x: np.ndarray, settings: Umap, seed: int, anchor: np.ndarray | None = None) -> np.ndarray:
    """A two-dimensional map of the rows.

    The layout starts from the projection of `x` that best matches `anchor`, any fixed map of the same
    patients. So maps that share an anchor lie the same way up, yet none depends on another. Over `WIDE`
    columns are first reduced to their principal components.
    """
    if len(x) < 4:
        return pca(x, 2, seed)
    x = _centred(x)
    if x.shape[1] > WIDE:
        x = pca(x, WIDE_COMPONENTS, seed)
    found, distances = nearest(x, settings.neighbours - 1)  # UMAP counts a patient as its own neighbour.
    start = _start(x, pca(x, 2, seed) if anchor is None else anchor, found, seed)
    if settings.engine == "umap-learn":
        return _by_umap_learn(x, found, distances, start, settings, seed)
    return lay_out(fuzzy_graph(found, distances), start, settings.min_dist, settings.iterations, seed)


def _start(x: np.ndarray, anchor: np.ndarray, found: np.ndarray, seed: int) -> np.ndarray:
    left, _, right = np.linalg.svd(x.T @ (anchor - anchor.mean(axis=0)).astype(x.dtype), full_matrices=False)
    start = x @ (left @ right)
    for _ in range(3):  # Neighbours that start together are not torn apart later.
        start = (start + start[found].mean(axis=1)) / 2
    return 3 * start / (start.std() or 1) + np.random.default_rng(seed).normal(0, 0.01, start.shape)


def _by_umap_learn(
    x: np.ndarray, found: np.ndarray, distances: np.ndarray, start: np.ndarray, settings: Umap, seed: int
) -> np.ndarray:
    from umap import UMAP

    graph = np.column_stack([np.arange(len(x)), found]), np.pad(distances, ((0, 0), (1, 0)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # That it cannot `transform`.
        return UMAP(
            n_neighbors=graph[0].shape[1],
            min_dist=settings.min_dist,
            n_epochs=settings.iterations,
            init=start.astype(np.float32),
            precomputed_knn=graph,
            compatibility_layout=True,
            random_state=seed,
        ).fit_transform(x)


def mds(x: np.ndarray) -> np.ndarray:
    """Metric scaling to two dimensions, from the principal components, of at most `MDS_PATIENTS` rows."""
    rows = at_most(np.arange(len(x)), MDS_PATIENTS, 0)
    position = pca(x[rows], 2)
    if len(rows) > 3 and position.any():
        position, _ = smacof(pairwise_distances(x[rows].astype(float)), init=position.astype(float), n_init=1)
    return with_the_rest(x, rows, position)


def separation_scores(x: np.ndarray, groupings: Mapping[str, np.ndarray]) -> dict[str, tuple[float, float]]:
    """Each grouping's mean silhouette, on at most `SILHOUETTE_PATIENTS` rows, and Calinski-Harabasz score.

    Both are NaN without two groups, or where the rows do not vary.
    """
    rows = at_most(np.arange(len(x)), SILHOUETTE_PATIENTS, 0)
    scores = dict.fromkeys(groupings, (np.nan, np.nan))
    if len(rows) > 2 and (distances := pairwise_distances(x[rows] - x.mean(axis=0))).any():
        for name, labels in groupings.items():
            codes = np.unique(labels, return_inverse=True)[1]
            if 1 < len(np.unique(codes[rows])) < len(rows):
                scores[name] = silhouette(distances, codes[rows]), float(calinski_harabasz_score(x, codes))
    return scores


def silhouette(distances: np.ndarray, labels: np.ndarray) -> float:
    """One product gives all distances to all groups, where scikit-learn goes patient by patient."""
    own = labels[:, None] == np.unique(labels)
    sizes = own.sum(axis=0)
    means = (distances @ own.astype(distances.dtype)) / np.maximum(sizes - own, 1)
    within, nearest_other = means[own], np.where(own, np.inf, means).min(axis=1)
    widths = (nearest_other - within) / np.maximum(np.maximum(within, nearest_other), 1e-30)
    return float(np.mean(widths * (own @ sizes > 1)))

"""Maps of patients, and how well a labelling separates them. Nothing here holds an n x n matrix."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from pancancer_assets.methods.kernels.neighbours import centred, distance_blocks, nearest
from pancancer_assets.methods.kernels.umap_layout import fuzzy_graph, lay_out
from pancancer_assets.methods.resampling import members
from pancancer_assets.study.analysis import Umap

WIDE, WIDE_COMPONENTS = 4096, 100
MDS_LANDMARKS = 500
SILHOUETTE_PATIENTS = 4096


def pca(x: np.ndarray, k: int, seed: int = 0) -> np.ndarray:
    """Scores on the first `k` principal components. Those that the data lack are zero."""
    from sklearn.decomposition import PCA

    scores = np.zeros((len(x), k), np.float32)
    if len(x) > 1 and x.size:
        x, _ = centred(x)
        rank = min(k, *x.shape)
        if x.any():
            scores[:, :rank] = PCA(rank, copy=False, iterated_power=4, random_state=seed).fit_transform(x)
    return scores


def umap(x: np.ndarray, settings: Umap, seed: int, anchor: np.ndarray | None = None) -> np.ndarray:
    """A two-dimensional map of the rows.

    The layout starts from the projection of `x` that best matches `anchor`, any fixed map of the same
    patients. So maps that share an anchor lie the same way up, yet none depends on another. Over `WIDE`
    columns are first reduced to their principal components.
    """
    if len(x) < 4:
        return pca(x, 2, seed)
    x, _ = centred(x)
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
    """Metric scaling to two dimensions, by stress majorization from the principal components.

    Beyond `MDS_LANDMARKS` patients, that many are scaled and everyone is placed against them.
    """
    position = pca(x, 2).astype(float)
    if len(x) < 4:
        return position.astype(np.float32)
    x, _ = centred(x)
    chosen = _sample(len(x), MDS_LANDMARKS)
    wanted = np.concatenate([block for _, block in distance_blocks(x[chosen], x[chosen])])
    landmarks = position[chosen]
    for _ in range(100):
        landmarks = _majorize(landmarks, landmarks, wanted)
    if len(chosen) == len(x):
        return landmarks.astype(np.float32)
    for rows, wanted in distance_blocks(x, x[chosen]):
        for _ in range(30):
            position[rows] = _majorize(position[rows], landmarks, wanted)
    return position.astype(np.float32)


def _majorize(position: np.ndarray, landmarks: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    actual = cdist(position, landmarks)
    stretch = np.divide(wanted, actual, out=np.zeros_like(actual), where=actual > 0)
    return (stretch.sum(axis=1)[:, None] * position - stretch @ landmarks) / len(landmarks)


def _sample(n: int, size: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(n)[:size])


def silhouette(x: np.ndarray, labels: ArrayLike) -> float:
    """The mean silhouette; NaN without two groups. Beyond `SILHOUETTE_PATIENTS`, that of a fixed sample."""
    chosen = _sample(len(x), SILHOUETTE_PATIENTS)
    groups = members(np.asarray(labels)[chosen], len(chosen))
    if not 1 < len(groups) < len(chosen):
        return np.nan
    x, _ = centred(x[chosen[np.concatenate(groups)]])
    sizes = np.array([len(rows) for rows in groups])
    own = np.repeat(np.arange(len(groups)), sizes)
    blocks = distance_blocks(x, x)
    totals = np.concatenate([np.add.reduceat(block, sizes.cumsum() - sizes, axis=1) for _, block in blocks])
    is_own = own[:, None] == np.arange(len(groups))
    within = totals[is_own] / np.maximum(sizes[own] - 1, 1)
    between = np.where(is_own, np.inf, totals / sizes).min(axis=1)
    widths = (between - within) / np.maximum(np.maximum(between, within), 1e-30)
    return float(np.mean(widths * (sizes[own] > 1)))


def calinski_harabasz(x: np.ndarray, labels: ArrayLike) -> float:
    """Variance between groups over variance within; NaN without two groups or any spread within them."""
    groups = members(labels, len(x))
    if not 1 < len(groups) < len(x):
        return np.nan
    centre, between, within = x.mean(axis=0, dtype=float), 0.0, 0.0
    for rows in groups:
        mean = x[rows].mean(axis=0, dtype=float)
        between += len(rows) * np.square(mean - centre).sum()
        within += np.square(x[rows] - mean).sum()
    return float(between * (len(x) - len(groups)) / (within * (len(groups) - 1))) if within else np.nan

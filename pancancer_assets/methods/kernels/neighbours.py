"""Euclidean nearest neighbours by matrix products, a tile at a time."""

from collections.abc import Iterator

import numba
import numpy as np
from scipy.spatial import KDTree

from pancancer_assets.methods.tiling import tiles

TILE = 1024
TREE_DIMENSIONS = 5
EXACT_POINTS = 16_384
CELL_POINTS = 256
CELLS_SEARCHED = 32


def nearest(points: np.ndarray, k: int, queries: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers and distances of each query's `k` nearest points, nearest first.

    Without queries, each point's nearest *other* points. `k` is capped by how many there are. The search
    is exact up to `EXACT_POINTS`. Above that, a query looks only in the cells of points nearest to it,
    which keeps the time about linear.
    """
    own = queries is None
    k = max(min(k, len(points) - own), 0)
    count = len(points if queries is None else queries)
    if not k or not count:
        return np.zeros((count, k), np.int64), np.zeros((count, k), np.float32)
    points, queries = centred(points, queries)
    if points.shape[1] <= TREE_DIMENSIONS:
        distances, found = KDTree(points).query(queries, np.arange(1, k + own + 1))
    else:
        search = _in_near_cells if len(points) > EXACT_POINTS and k < CELL_POINTS else _exhaustively
        found, squares = search(points, queries, k + own)
        distances = np.sqrt(np.maximum(squares, 0))
    if own:
        # Among duplicates, a point need not come first in its own list, or be in it at all.
        itself = found == np.arange(count)[:, None]
        itself[:, -1] |= ~itself.any(axis=1)
        found, distances = found[~itself].reshape(count, k), distances[~itself].reshape(count, k)
    return found, distances.astype(np.float32)


def centred(points: np.ndarray, queries: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Both about the points' mean, where float32 products lose least, without columns that never vary."""
    sets = [np.asarray(points)] if queries is None else [np.asarray(points), np.asarray(queries)]
    if not all(np.isfinite(each).all() for each in sets):
        raise ValueError("distances need finite values")
    varies = np.any([(each != sets[0][0]).any(axis=0) for each in sets], axis=0)
    varies[0] |= not varies.any()
    mean = sets[0].mean(axis=0)[varies]
    moved = [np.empty((len(each), len(mean)), np.float32) for each in sets]
    for each, out in zip(sets, moved, strict=True):
        for rows in tiles(len(each), 256):
            np.subtract(each[rows].compress(varies, axis=1), mean, out=out[rows])
    return moved[0], moved[-1]


def squared_norms(x: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", x, x)


def distance_blocks(queries: np.ndarray, points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Distances from a few queries at a time to all points. Both should be `centred`."""
    norms = squared_norms(points)
    for rows in tiles(len(queries), 64 if points.shape[1] < 64 else 256):
        block = (-2 * queries[rows]) @ points.T
        block += norms
        block += squared_norms(queries[rows])[:, None]
        yield rows, np.sqrt(np.maximum(block, 0, out=block), out=block)


class _Search:
    """The best points found so far for each query."""

    def __init__(self, points: np.ndarray, queries: np.ndarray, k: int) -> None:
        self.point_norms, self.query_norms = squared_norms(points), squared_norms(queries)
        self.found = np.zeros((len(queries), k), np.int64)
        self.squares = np.full((len(queries), k), np.inf, np.float32)

    def offer(self, products: np.ndarray, queries: np.ndarray, points: np.ndarray) -> None:
        norms = self.query_norms[queries], self.point_norms[points]
        _keep_nearest(np.ascontiguousarray(products), queries, points, *norms, self.found, self.squares)


def _exhaustively(points: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    search, symmetric = _Search(points, queries, k), queries is points
    ids = np.arange(max(len(points), len(queries)))
    for rows in tiles(len(queries), TILE):
        for columns in tiles(len(points), TILE):
            if symmetric and columns.start < rows.start:
                continue
            products = queries[rows] @ points[columns].T
            tile = ids[rows], ids[columns]
            search.offer(products, *tile)
            if symmetric and columns != rows:
                search.offer(products.T, *tile[::-1])
    return search.found, search.squares


def _in_near_cells(points: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    cells = _cells(points, np.arange(len(points)), np.random.default_rng(0))
    centres = np.stack([points[cell].mean(axis=0) for cell in cells])
    near, _ = _exhaustively(centres, queries, min(CELLS_SEARCHED, len(cells)))
    search = _Search(points, queries, k)
    for number, cell in enumerate(cells):
        asking, held = np.flatnonzero((near == number).any(axis=1)), points[cell]
        for rows in tiles(len(asking), TILE):
            search.offer(queries[asking[rows]] @ held.T, asking[rows], cell)
    return search.found, search.squares


def _cells(points: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Compact groups of similar size, by splitting in two again and again. Duplicates are split too."""
    if len(rows) <= 1.5 * CELL_POINTS:
        return [rows]
    sample = points[rng.choice(rows, CELL_POINTS, replace=False)]
    sample -= sample.mean(axis=0)
    direction = sample[0]
    for _ in range(8):
        direction = np.sign(sample @ direction) @ sample
    along = points[rows] @ direction
    cut = np.clip((along < along.mean()).sum(), len(rows) // 4, 3 * len(rows) // 4)
    halves = np.split(rows[np.argsort(along, kind="stable")], [cut])
    return [cell for half in halves for cell in _cells(points, half, rng)]


@numba.njit(cache=True, nogil=True)
def _keep_nearest(
    products: np.ndarray,
    queries: np.ndarray,
    points: np.ndarray,
    query_norms: np.ndarray,
    point_norms: np.ndarray,
    found: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Insert a tile's candidates into each query's sorted list. Nearly all fail the first comparison."""
    last = found.shape[1] - 1
    for row in range(len(queries)):
        query = queries[row]
        worst = squares[query, last]
        for column in range(len(points)):
            square = query_norms[row] + point_norms[column] - np.float32(2) * products[row, column]
            if square < worst:
                place = last
                while place and squares[query, place - 1] > square:
                    squares[query, place] = squares[query, place - 1]
                    found[query, place] = found[query, place - 1]
                    place -= 1
                squares[query, place] = square
                found[query, place] = points[column]
                worst = squares[query, last]

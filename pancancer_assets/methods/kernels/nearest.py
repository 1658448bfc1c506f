"""Nearest neighbours, by a full search of the products of one tile of patients with another."""

import numba
import numpy as np

from pancancer_assets.methods.tiling import tiles

TILE = 512
WIDE = 128
"""Wider points are multiplied in float32, which cannot order those within a thousandth of their spread."""


def search(points: np.ndarray, k: int, queries: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers and distances, nearest first. Without queries, one product serves both of its tiles."""
    centre, dtype = points.mean(axis=0), np.float32 if points.shape[1] > WIDE else float
    points = np.subtract(points, centre, dtype=dtype)  # Products lose least about the centre.
    asking = points if queries is None else np.subtract(queries, centre, dtype=dtype)
    asking_norms, norms = (np.einsum("ij,ij->i", each, each) for each in (asking, points))
    if not np.isfinite(asking_norms.sum() + norms.sum()):
        raise ValueError("distances need finite values")
    found, squares = np.zeros((len(asking), k), np.int64), np.full((len(asking), k), np.inf, dtype)
    for rows in tiles(len(asking), TILE):
        for columns in tiles(rows.stop if queries is None else len(points), TILE):
            products = asking[rows] @ points[columns].T
            _offer(products, rows.start, columns.start, asking_norms, norms, queries is None, found, squares)
    return found, np.sqrt(squares.clip(0), dtype=np.float32)


@numba.njit(cache=True, nogil=True)
def _offer(
    products: np.ndarray,
    first_row: int,
    first_column: int,
    asking_norms: np.ndarray,
    norms: np.ndarray,
    mutual: bool,
    found: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Offer each pair to its query's list and, if `mutual`, to its point's. Nearly all are too far."""
    own_norms = norms[first_column:]
    furthest = squares[first_column : first_column + products.shape[1], -1].copy()
    for row, query in enumerate(range(first_row, first_row + len(products))):
        limit, norm = squares[query, -1], asking_norms[query]
        for column in range(min(products.shape[1], query - first_column) if mutual else products.shape[1]):
            square = norm + own_norms[column] - np.float32(2) * products[row, column]
            if square < limit:
                limit = _insert(found, squares, query, first_column + column, square)
            if mutual and square < furthest[column]:
                furthest[column] = _insert(found, squares, first_column + column, query, square)
        if mutual and first_row == first_column:
            furthest[row] = limit


@numba.njit(inline="always")
def _insert(found: np.ndarray, squares: np.ndarray, row: int, point: int, square: float) -> float:
    """Put a point in a row's sorted list, and give the squared distance that is then the furthest."""
    place = found.shape[1] - 1
    while place > 0 and squares[row, place - 1] > square:
        squares[row, place], found[row, place] = squares[row, place - 1], found[row, place - 1]
        place -= 1
    squares[row, place], found[row, place] = square, point
    return squares[row, -1]

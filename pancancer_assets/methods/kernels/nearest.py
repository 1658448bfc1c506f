"""Exact nearest neighbours, from float32 products of one tile of patients with another."""

import numba
import numpy as np

from pancancer_assets.methods.tiling import tiles

TILE = 512


def search(points: np.ndarray, k: int, queries: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers and distances, nearest first. Without queries, one product serves both of its tiles."""
    centre = points.mean(axis=0)  # Products lose least about it.
    points = np.subtract(points, centre, dtype=np.float32)
    asking = points if queries is None else np.subtract(queries, centre, dtype=np.float32)
    asking_norms, norms = (np.einsum("ij,ij->i", each, each) for each in (asking, points))
    found, squares = np.zeros((len(asking), k), np.int64), np.full((len(asking), k), np.inf, np.float32)
    for rows in tiles(len(asking), TILE):
        for columns in tiles(rows.stop if queries is None else len(points), TILE):
            products = asking[rows] @ points[columns].T
            _offer(products, rows.start, columns.start, asking_norms, norms, queries is None, found, squares)
    return found, np.sqrt(squares.clip(0))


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
def _insert(found: np.ndarray, squares: np.ndarray, row: int, point: int, square: np.float32) -> np.float32:
    """Put a point in a row's sorted list, and give the squared distance that is then the furthest."""
    place = found.shape[1] - 1
    while place > 0 and squares[row, place - 1] > square:
        squares[row, place], found[row, place] = squares[row, place - 1], found[row, place - 1]
        place -= 1
    squares[row, place], found[row, place] = square, point
    return squares[row, -1]

"""UMAP's graph and layout (McInnes, Healy and Melville, 2018), for a given start.

umap-learn compiles for a minute or more on first use, and then follows one sampled edge at a time. This
layout has the same forces but sums them for each patient and takes an Adam step, in loops that the
processor vectorizes. It compiles in a second or two and does not depend on the number of threads.
"""

from functools import cache

import numba
import numpy as np
from scipy import sparse
from scipy.optimize import curve_fit

NEGATIVE_RATE = 5
REPELLERS = 64
F = np.float32


def fuzzy_graph(found: np.ndarray, distances: np.ndarray) -> sparse.csr_array:
    """The symmetric graph in which each patient's edges weigh about log2(neighbours) before the union."""
    n, k = found.shape
    beyond_first = distances - distances[:, :1]
    beyond_first /= np.maximum(beyond_first[:, -1:], 1e-30)
    low, high = np.full((n, 1), -12, F), np.full((n, 1), 4, F)
    for _ in range(16):
        log_width = (low + high) / 2
        weights = np.exp(np.maximum(-beyond_first / np.exp(log_width), -30))
        too_wide = weights.sum(axis=1, keepdims=True) > np.log2(k + 1)
        low, high = np.where(too_wide, low, log_width), np.where(too_wide, log_width, high)
    directed = sparse.csr_array((weights.ravel(), found.ravel(), np.arange(n + 1) * k), shape=(n, n))
    return directed + directed.T - directed * directed.T


def lay_out(graph: sparse.csr_array, start: np.ndarray, min_dist: float, steps: int, seed: int) -> np.ndarray:
    """Positions in the plane, from a start that is about ten units across."""
    rng = np.random.default_rng(seed)
    a, b = _curve(min_dist)
    edges = graph.indptr.astype(np.uint64), graph.indices.astype(np.uint32), graph.data.astype(F)
    repulsion = (NEGATIVE_RATE * graph.sum(axis=1) / REPELLERS).astype(F)
    position = np.array(start.T, F, order="C")
    force, mean, square = np.zeros((3, *position.shape), F)
    for step in range(1, steps + 1):
        crowd = position.take(np.resize(rng.permutation(len(start)), len(start) + REPELLERS), axis=1)
        _forces(position, *edges, crowd, repulsion, a, b, force)
        mean += F(0.5) * (force - mean)
        square += F(0.1) * (force * force - square)
        rate = (1 - (step - 1) / steps) * np.sqrt(1 - 0.9**step) / (1 - 0.5**step)
        position += F(rate) * mean / (np.sqrt(square) + F(1e-6))
    return np.ascontiguousarray(position.T)


@cache
def _curve(min_dist: float) -> tuple[np.float32, np.float32]:
    """a and b such that 1 / (1 + a d^2b) is level up to `min_dist` and then falls exponentially."""
    distance = np.linspace(0.01, 3, 300)
    wanted = np.minimum(np.exp(min_dist - distance), 1)
    (a, b), _ = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), distance, wanted)
    return F(a), F(b)


@numba.njit(inline="always")
def _power(x: np.float32, exponent: np.float32) -> np.float32:
    """x ** exponent to about 1%, from the float's bits. A call to `pow` would stop vectorization."""
    log = F(np.float32(x).view(np.int32)) * F(2**-23) - F(127)
    part = log - np.floor(log)
    log = (log + F(0.346) * part * (F(1) - part)) * exponent
    part = log - np.floor(log)
    return np.int32((log - F(0.340) * part * (F(1) - part) + F(127)) * F(2**23)).view(np.float32)


@numba.njit(inline="always")
def _clipped(x: np.float32) -> np.float32:
    return min(max(x, F(-4)), F(4))


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _forces(
    position: np.ndarray,
    first_edge: np.ndarray,
    neighbour: np.ndarray,
    weight: np.ndarray,
    crowd: np.ndarray,
    repulsion: np.ndarray,
    a: np.float32,
    b: np.float32,
    force: np.ndarray,
) -> None:
    """Each patient is pulled along its edges, and pushed by a window of the shuffled `crowd`."""
    for i in range(position.shape[1]):
        x, y = position[0, i], position[1, i]
        pull_x = pull_y = push_x = push_y = F(0)
        for edge in range(first_edge[i], first_edge[i + 1]):
            dx, dy = position[0, neighbour[edge]] - x, position[1, neighbour[edge]] - y
            square = dx * dx + dy * dy + F(1e-8)
            far = a * _power(square, b)
            pull = F(2) * b * far / (square * (F(1) + far))
            pull_x += weight[edge] * _clipped(pull * dx)
            pull_y += weight[edge] * _clipped(pull * dy)
        for offset in range(REPELLERS):
            other = np.uint64(i + offset)
            dx, dy = x - crowd[0, other], y - crowd[1, other]
            square = dx * dx + dy * dy + F(1e-8)
            push = F(2) * b / ((F(0.001) + square) * (F(1) + a * _power(square, b)))
            push_x += _clipped(push * dx)
            push_y += _clipped(push * dy)
        force[0, i] = F(2) * pull_x + repulsion[i] * push_x
        force[1, i] = F(2) * pull_y + repulsion[i] * push_y

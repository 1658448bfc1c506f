"""Find programs of co-expressed genes, without any outcome."""

import numpy as np

_FURTHEST = 1.5
_PASSES = 2
"""A third would move the loadings little."""
_POWER_STEPS = 5
"""With fewer in either pass, the weakest factors are not yet those of the exact solution."""
_LEAST_NOISE = 1e-6
_MOST_TURNS = 100


def factor_weights(x: np.ndarray, count: int) -> np.ndarray:
    """Programs by genes: the weights that score varimax-rotated factors.

    Programs come largest first, and each rises with its strongest genes.
    """
    # An outlying patient would otherwise become a factor, and be stored with the model.
    lengths = np.sqrt(np.einsum("ij,ij->i", x, x))[:, None].clip(1e-12)
    loadings = varimax_factors(x * np.minimum(1, _FURTHEST * np.median(lengths) / lengths), count)
    loadings = loadings * np.where((loadings**3).sum(axis=0) < 0, -1, 1)
    return np.linalg.pinv(loadings[:, np.argsort(-(loadings**2).sum(axis=0))]).astype(np.float32)


def varimax_factors(x: np.ndarray, count: int) -> np.ndarray:
    """Genes by factors: the loadings of a factor analysis. `x` is overwritten.

    With each gene in units of its noise, they are the principal axes, less the noise's unit variance.
    scikit-learn's `FactorAnalysis` gives the same, from several float64 copies of `x`.
    """
    from sklearn.utils.extmath import randomized_svd

    x -= x.mean(axis=0)
    variance = np.einsum("ij,ij->j", x, x) / len(x)
    unit = noise = np.ones_like(variance)
    for _ in range(_PASSES):
        x *= unit / noise
        unit = noise
        _, singular, axes = randomized_svd(x, count, n_iter=_POWER_STEPS, random_state=0)
        loadings = unit[:, None] * axes.T * np.sqrt((singular**2 / len(x) - 1).clip(0))
        noise = np.sqrt((variance - (loadings**2).sum(axis=1)).clip(_LEAST_NOISE))
    return _varimax(loadings.astype(float))


def _varimax(loadings: np.ndarray) -> np.ndarray:
    """The rotation under which each factor's squared loadings vary most (Kaiser, 1958)."""
    turned, reached = loadings, 0.0
    for _ in range(_MOST_TURNS):
        squares = turned**2
        left, gains, right = np.linalg.svd(loadings.T @ (turned * (squares - squares.mean(axis=0))))
        turned = loadings @ left @ right
        if gains.sum() <= reached * (1 + 1e-6):
            break
        reached = gains.sum()
    return turned

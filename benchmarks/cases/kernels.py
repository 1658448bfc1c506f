"""Each piece of numerical code that is written by hand, against the usual library used well."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.harness import Bench, Clock, Finding, at_least, duration

EARNS_ITS_PLACE = 3
Sides = tuple[Callable[[], Any], Callable[[], Any]]


def run(bench: Bench) -> Iterator[Finding]:
    for pair in PAIRS:
        theirs, ours = bench.measure(_timed, pair, bench.sized(11_093, 500)).value
        detail = f"({duration(theirs)} against {duration(ours)})"
        yield at_least(str(pair.__doc__), theirs / ours, EARNS_ITS_PLACE, "x", detail)


def _timed(clock: Clock, pair: Callable[[int], Sides], patients: int) -> list[float]:
    """Each side runs once on a few patients first, so that compiling is left out."""
    for side in pair(300):
        side()
    seconds = []
    for side in pair(patients):
        started = time.perf_counter()
        side()
        seconds.append(time.perf_counter() - started)
    return seconds


def _layer(patients: int, units: int = 1000) -> tuple[Any, Any]:
    """Simulated activations of low rank with noise, and an outcome that follows them."""
    import numpy as np

    rng = np.random.default_rng(0)
    factors = rng.normal(size=(patients, 20))
    x = (factors @ rng.normal(size=(20, units)) + rng.normal(size=(patients, units))).astype(np.float32)
    return x, factors[:, 0] + rng.normal(size=patients) > 0


def _survival(patients: int) -> tuple[Any, Any, Any, Any]:
    import numpy as np

    from pancancer_assets.methods.resampling import bootstrap_weights

    rng = np.random.default_rng(0)
    risk = rng.normal(size=patients)
    return (
        rng.exponential(np.exp(-risk)),
        rng.random(patients) < 0.3,
        risk,
        bootstrap_weights(patients, 100, 0),
    )


def tree_shap(patients: int) -> Sides:
    """TreeSHAP, against shap"""
    import shap

    from pancancer_assets.methods.surrogate import fit_surrogate
    from pancancer_assets.study.analysis import Surrogate

    x, y = _layer(patients)
    model = fit_surrogate(x, y, "binary", Surrogate(), 0)
    return (
        lambda: [
            shap.TreeExplainer(booster).shap_values(x[:, own], check_additivity=False)
            for own, booster in model.hands
        ],
        lambda: model.unit_shap(x),
    )


def boosting(patients: int) -> Sides:
    """Boosting on hands of 2,000 genes for ten clusters, against XGBoost's own sampling of columns"""
    import xgboost

    from pancancer_assets.methods.surrogate import fit_surrogate
    from pancancer_assets.study.mortality import ClusterGenes

    x, settings = _layer(patients, 2000)[0], ClusterGenes()
    y, bins = x[:, :10].argmax(axis=1), settings.bins
    parameters = {
        "objective": "multi:softprob",
        "num_class": 10,
        "max_depth": settings.depth,
        "max_bin": bins,
    }

    def plain() -> None:
        thresholds = xgboost.QuantileDMatrix(x[:1500], max_bin=bins)
        matrix = xgboost.QuantileDMatrix(x, y, max_bin=bins, ref=thresholds)
        xgboost.train(parameters | {"colsample_bytree": 0.1}, matrix, settings.trees)

    return plain, lambda: fit_surrogate(x, y, "multiclass", settings, 0)


def neighbours(patients: int) -> Sides:
    """Exact neighbours in 1,000 units, against scikit-learn"""
    from sklearn.neighbors import NearestNeighbors

    from pancancer_assets.methods.neighbours import nearest

    x, _ = _layer(patients)
    return lambda: NearestNeighbors(n_neighbors=30).fit(x).kneighbors(), lambda: nearest(x, 30)


def factors(patients: int) -> Sides:
    """Varimax factors of 4,000 genes, against scikit-learn"""
    from sklearn.decomposition import FactorAnalysis

    from pancancer_assets.mortality.programs.factors import varimax_factors

    x, _ = _layer(patients, 4000)
    model = FactorAnalysis(
        14, tol=1e300, iterated_power=5, rotation="varimax"
    )  # It stops at its second pass.
    return lambda: model.fit(x), lambda: varimax_factors(x.copy(), 14)


def silhouette(patients: int) -> Sides:
    """Twenty silhouettes from their distances, against scikit-learn"""
    from sklearn.metrics import pairwise_distances, silhouette_score

    from pancancer_assets.methods import manifolds

    x, y = _layer(min(patients, manifolds.SILHOUETTE_PATIENTS), 2)
    distances = pairwise_distances(x)
    return (
        lambda: [silhouette_score(distances, y, metric="precomputed") for _ in range(20)],
        lambda: [manifolds.silhouette(distances, y) for _ in range(20)],
    )


def trend(patients: int) -> Sides:
    """A stratified log-rank test for trend, against statsmodels"""
    import numpy as np
    from statsmodels.duration.hazard_regression import PHReg

    from pancancer_assets.methods.survival import trend_test

    (days, event, score, _), strata, zero = _survival(patients), np.arange(patients) % 33, np.zeros(1)

    def plain() -> float:
        model = PHReg(days, score[:, None], event, strata=strata)
        return model.score(zero) ** 2 / -model.hessian(zero)

    return plain, lambda: trend_test(days, event, score, strata)


def layout(patients: int) -> Sides:
    """UMAP's layout, against umap-learn with the same neighbours"""
    from pancancer_assets.methods.manifolds import umap
    from pancancer_assets.study.analysis import Umap

    x, _ = _layer(patients, 16)
    return lambda: umap(x, Umap(engine="umap-learn"), 0), lambda: umap(x, Umap(), 0)


def concordance(patients: int) -> Sides:
    """Harrell's C on 100 bootstrap samples, against lifelines"""
    import numpy as np
    from lifelines.utils import concordance_index

    from pancancer_assets.methods.kernels.concordance import harrell_c

    days, event, risk, weights = _survival(patients)
    drawn = [np.repeat(np.arange(patients), sample.astype(int)) for sample in weights]
    return (
        lambda: [concordance_index(days[rows], -risk[rows], event[rows]) for rows in drawn],
        lambda: harrell_c(days, event, risk, weights=weights),
    )


def roc_area(patients: int) -> Sides:
    """AUC, average precision and calibration slope on 100 bootstrap samples, against scikit-learn"""
    import numpy as np
    from scipy.special import expit
    from sklearn import linear_model, metrics

    from pancancer_assets.methods import statistics

    _, y, logit, weights = _survival(patients)
    slope, p = linear_model.LogisticRegression(C=np.inf), expit(logit)
    theirs = (metrics.roc_auc_score, metrics.average_precision_score)
    ours = (statistics.auc, statistics.average_precision, statistics.calibration_slope)
    return (
        lambda: [
            ([f(y, p, sample_weight=w) for f in theirs], slope.fit(logit[:, None], y, w)) for w in weights
        ],
        lambda: [f(y, p, weights) for f in ours],
    )


def ridge_cox(patients: int) -> Sides:
    """Stratified ridge Cox on 200 genes, against lifelines"""
    import numpy as np
    import pandas as pd
    from lifelines import CoxPHFitter

    from pancancer_assets.methods.cox import cox_loss, ridge

    (x, _), (days, event, *_), strata = _layer(patients, 200), _survival(patients), np.arange(patients) % 5
    frame = pd.DataFrame(x).add_prefix("g").assign(days=days, event=event, stratum=strata)
    return (
        lambda: CoxPHFitter(penalizer=1.0).fit(frame, "days", "event", strata=["stratum"]),
        lambda: ridge(x / x.std(axis=0), cox_loss(days, event, strata), patients),
    )


def wide_layer(patients: int) -> Sides:
    """Ten updates of a wide layer, against torch's fused AdamW"""
    import torch

    from pancancer_assets.methods.kernels.wide_layer import WideLinear
    from pancancer_assets.methods.networks.optimizer import AdamW

    genes = 39_979 * patients // 11_093
    x, plain, wide = torch.randn(128, genes), torch.nn.Linear(genes, 1000), WideLinear(genes, 1000)
    fused, factored = torch.optim.AdamW(plain.parameters(), fused=True), AdamW(wide, wide.parameters(), 1e-3)

    def train(layer: torch.nn.Module, *updates: Callable[[], Any]) -> None:
        for _ in range(10):
            layer(x).square().mean().backward()
            for update in updates:
                update()

    return lambda: train(plain, fused.step, fused.zero_grad), lambda: train(wide, factored.update)


PAIRS = (
    *(tree_shap, boosting, neighbours, layout, silhouette, factors),
    *(concordance, roc_area, trend, ridge_cox, wide_layer),
)

"""One layer of 11,093 x 1,000 at one epoch: XGBoost, TreeSHAP, two UMAPs and their scores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import Bench, Clock, Finding, Measured, at_most, speedup
from benchmarks.studies import PATIENTS, paper_fold, simulated

GENES, EPOCH = 2000, 2
NEIGHBOURS, JUDGED_PATIENTS = 30, 1000


class Quality(NamedTuple):
    """The surrogate's held-out AUC, and the trustworthiness of each map."""

    auc: float
    activation_map: float
    shap_map: float


def run(bench: Bench) -> Iterator[Finding]:
    theirs, ours = both_sides(bench)
    yield speedup("One layer-epoch, after compilation", theirs, ours, 2.5)
    labels = ["Held-out AUC", "Activation map's trustworthiness", "SHAP map's trustworthiness"]
    for label, expected, found in zip(labels, theirs.value, ours.value, strict=True):
        yield at_most(f"{label} lost", expected - found, 0.01, detail=f"({expected:.3f} to {found:.3f})")


def tall_study(bench: Bench) -> Path:
    return simulated(bench, bench.sized(PATIENTS, 500), GENES)


@cache
def both_sides(bench: Bench) -> tuple[Measured, Measured]:
    layer = tall_study(bench).with_name("layer.npz")
    if not layer.exists():
        bench.measure(save_activations, layer)
    theirs, ours = bench.measure(plain, layer), bench.measure(product, layer)
    quality, layers = ours.value
    return theirs, replace(ours.times(1 / layers), value=quality)


def save_activations(clock: Clock, layer: Path) -> None:
    """The feature layer of the paper's network."""
    import numpy as np

    from pancancer_assets.mortality.model.network import FEATURE_LAYER
    from pancancer_assets.mortality.model.training import trained

    fold, recipe, _ = paper_fold(layer.with_name("study.yaml"))
    np.savez(layer, x=trained(fold, recipe, 0, EPOCH).read(fold, (FEATURE_LAYER,))[FEATURE_LAYER])


def _loaded(layer: Path) -> tuple[Any, Any, Any]:
    import numpy as np

    fold, _, settings = paper_fold(layer.with_name("study.yaml"))
    return np.load(layer)["x"], fold, settings


def product(clock: Clock, layer: Path) -> tuple[Quality, int]:
    """As in a run, each thread has a layer of its own. Also gives their number."""
    from pancancer_assets.methods.manifolds import umap
    from pancancer_assets.mortality.explanation.evolution import Layer, LayerMapper
    from pancancer_assets.mortality.explanation.layer_shap import explain_layer

    x, fold, settings = _loaded(layer)
    mapper, unused_risk = LayerMapper(fold, settings.surrogate, settings.maps, 0), x[:, 0]
    shap, probability = explain_layer(fold, x, unused_risk, settings.surrogate, 0)
    umap(shap[:100], settings.maps.umap, 0)
    layers = [Layer("layer", x.copy(), risk=unused_risk) for _ in range(mapper.threads)]
    with clock():
        (table, _), *_ = mapper(layers)
    maps = [rows[["x", "y"]].to_numpy() for _, rows in table.groupby("source", sort=False)]
    return _quality(fold, probability, (x, shap), maps), len(layers)


def plain(clock: Clock, layer: Path) -> Quality:
    """The libraries' defaults with the paper's settings. UMAP is unseeded, which lets it use every core."""
    from itertools import product

    from shap import TreeExplainer
    from sklearn.metrics import calinski_harabasz_score, silhouette_score
    from umap import UMAP
    from xgboost import XGBClassifier

    x, fold, _ = _loaded(layer)
    dead, types = fold.outcome.event, fold.outcome.types
    mapper = partial(UMAP, NEIGHBOURS, min_dist=0.3, compatibility_layout=True)  # Its default, made explicit.
    mapper(n_epochs=11).fit(x[:4200])  # Enough rows to compile the approximate search too.
    with clock():
        model = XGBClassifier(n_estimators=100, max_depth=6).fit(x[fold.training], dead[fold.training])
        spaces = x, TreeExplainer(model).shap_values(x, check_additivity=False)
        maps = [mapper().fit_transform(space) for space in spaces]
        for position, rows, labels in product(maps, fold.samples.values(), (dead, types)):
            silhouette_score(position[rows], labels[rows])
            calinski_harabasz_score(position[rows], labels[rows])
    return _quality(fold, model.predict_proba(x)[:, 1], spaces, maps)


def _quality(fold: Any, probability: Any, spaces: Any, maps: Any) -> Quality:
    from sklearn.metrics import roc_auc_score

    area = roc_auc_score(fold.outcome.event[fold.scored], probability[fold.scored])
    return Quality(area, *map(trustworthiness, spaces, maps, strict=True))


def trustworthiness(x: Any, position: Any) -> float:
    """Venna and Kaski's measure for the first `JUDGED_PATIENTS`, with their neighbours among everyone."""
    import numpy as np
    from sklearn.metrics import pairwise_distances

    n, k = len(x), NEIGHBOURS
    ranks = pairwise_distances(x[:JUDGED_PATIENTS], x).argsort().argsort()
    shown = pairwise_distances(position[:JUDGED_PATIENTS], position).argsort()[:, 1 : k + 1]
    intrusion = np.maximum(np.take_along_axis(ranks, shown, axis=1) - k, 0).sum(axis=1).mean()
    return float(1 - 2 * intrusion / (k * (2 * n - 3 * k - 1)))

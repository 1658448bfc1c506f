import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.datasets import load_digits, make_blobs
from sklearn.manifold import trustworthiness

from pancancer_assets.methods import clustering, manifolds, neighbours
from pancancer_assets.methods.clustering import assign, leiden, leiden_stability
from pancancer_assets.study.analysis import Leiden, Umap

BLOBS, TRUTH = make_blobs([150, 100, 50], 12, random_state=0)
AWKWARD = [np.ones((40, 8)), np.tile(BLOBS[:3], (50, 1)), BLOBS[:, :1], *(BLOBS[:n] for n in (1, 2, 3, 4, 9))]


@pytest.mark.parametrize("width", [2, 20, 200])
def test_neighbours_are_exact(width):
    x = np.random.default_rng(0).normal(100, 1, (1100, width))
    expected = np.sort(cdist(x, x))
    found, distances = neighbours.nearest(x, 7)
    np.testing.assert_allclose(distances, expected[:, 1:8], atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(x[found] - x[:, None], axis=2), distances, atol=1e-4)
    _, distances = neighbours.nearest(x, 3, x[:50] + 0.5)
    np.testing.assert_allclose(distances, np.sort(cdist(x[:50] + 0.5, x))[:, :3], atol=1e-4)


def test_neighbours_within_tight_islands_are_exact_and_a_gap_is_refused():
    rng = np.random.default_rng(0)
    x = (rng.normal(0, 5, (6, 16)).repeat(100, axis=0) + rng.normal(0, 0.001, (600, 16))).astype(np.float32)
    np.testing.assert_allclose(neighbours.nearest(x, 15)[1], np.sort(cdist(x, x))[:, 1:16], rtol=1e-4)
    x[3, 3] = np.nan
    with pytest.raises(ValueError, match="finite"):
        neighbours.nearest(x, 15)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("x", AWKWARD)
def test_duplicates_and_tiny_inputs_get_maps_and_clusters(x):
    assert (neighbours.nearest(x, 30)[0] != np.arange(len(x))[:, None]).all()
    for position in (manifolds.umap(x, Umap(), 0), manifolds.mds(x), manifolds.pca(x, 2)):
        assert position.shape == (len(x), 2)
        assert np.isfinite(position).all()
    labels = leiden(x, Leiden(neighbours=400), 0)
    assert len(labels) == len(x)
    assert assign(x, labels, x[:1]) == labels[0]


def test_umap_keeps_neighbourhoods_and_repeats():
    x = load_digits().data
    position = manifolds.umap(x, Umap(), 0)
    assert trustworthiness(x, position, n_neighbors=15) > 0.975
    np.testing.assert_array_equal(position, manifolds.umap(x, Umap(), 0))


@pytest.mark.long
def test_umap_is_as_trustworthy_as_umap_learn():
    from umap import UMAP

    x = load_digits().data
    expected = trustworthiness(
        x, UMAP(30, min_dist=0.3, compatibility_layout=True).fit_transform(x), n_neighbors=15
    )
    for engine in ("builtin", "umap-learn"):
        assert trustworthiness(x, manifolds.umap(x, Umap(engine=engine), 0), n_neighbors=15) > expected - 0.01


def test_maps_with_one_anchor_lie_the_same_way_up():
    x = load_digits().data[:600]
    rng = np.random.default_rng(0)
    later = (x + rng.normal(0, 1, x.shape)) @ np.linalg.qr(rng.normal(size=(64, 64)))[0]
    first, second = (manifolds.umap(each, Umap(), 0, manifolds.pca(x, 2)) for each in (x, later))
    assert min(np.corrcoef(first[:, axis], second[:, axis])[0, 1] for axis in (0, 1)) > 0.9


@pytest.mark.parametrize("most", [500, 150])
def test_mds_keeps_distances_for_the_patients_that_it_places_too(monkeypatch, most):
    monkeypatch.setattr(manifolds, "MDS_PATIENTS", most)
    assert np.corrcoef(pdist(manifolds.mds(BLOBS)), pdist(BLOBS))[0, 1] > 0.98


def test_separation_is_scored_for_each_grouping():
    labels = np.array(["x", "b", "k"])[TRUTH]
    scores = manifolds.separation_scores(BLOBS, {"true": labels, "one": np.zeros(len(BLOBS))})
    expected = metrics.silhouette_score(BLOBS, labels), metrics.calinski_harabasz_score(BLOBS, labels)
    assert scores["true"] == pytest.approx(expected)
    assert np.isnan(scores["one"]).all()


def test_leiden_finds_planted_clusters_and_assigns_new_patients():
    labels = leiden(BLOBS[:250], Leiden(), 0)
    np.testing.assert_array_equal(labels, TRUTH[:250])
    np.testing.assert_array_equal(assign(BLOBS[:250], labels, BLOBS[250:]), TRUTH[250:])
    assert leiden_stability(BLOBS[:250], labels, Leiden(), 0) > 0.95


def test_more_patients_than_are_clustered_bring_no_more_clusters(monkeypatch):
    monkeypatch.setattr(clustering, "MOST_PATIENTS", 100)
    np.testing.assert_array_equal(leiden(BLOBS, Leiden(), 0), TRUTH)
    line = np.random.default_rng(0).random((3000, 1))
    few, many = (leiden(line[:count], Leiden(), 0).max() for count in (100, 3000))
    assert many <= few + 1


def test_clusters_of_noise_repeat_but_are_unstable():
    x, settings = np.random.default_rng(0).normal(size=(200, 10)), Leiden(resolution=1)
    labels = leiden(x, settings, 0)
    np.testing.assert_array_equal(labels, leiden(x, settings, 0))
    assert leiden_stability(x, labels, settings, 0) < 0.6

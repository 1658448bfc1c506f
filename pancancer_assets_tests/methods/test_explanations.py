import numpy as np
import pytest
import shap
import torch
import xgboost
from captum.attr import IntegratedGradients
from torch import nn

from pancancer_assets.methods.networks.attribution import by_captum, integrated_gradients, without_captum
from pancancer_assets.methods.statistics import auc
from pancancer_assets.methods.surrogate import fit_surrogate
from pancancer_assets.study.analysis import Surrogate

X = np.random.default_rng(0).normal(size=(300, 30)).astype(np.float32)
SIGNAL = X[:, 7] + X[:, 7] * X[:, 2] / 2
SETTINGS = Surrogate(trees=12)


def by_the_package(model, x):
    values = np.zeros(x.shape)
    for columns, booster in model.hands:
        values[:, columns] += shap.TreeExplainer(booster).shap_values(x[:, columns])
    return values


TARGETS = [("binary", SIGNAL > 0), ("regression", SIGNAL)]
WIDE = np.hstack([X, np.random.default_rng(1).normal(size=(300, 230)).astype(np.float32)])


@pytest.mark.parametrize(("kind", "target"), TARGETS)
@pytest.mark.parametrize(("x", "features_per_tree", "hands"), [(X, 30, 1), (X, 10, 1), (WIDE, 64, 5)])
def test_shap_values_match_the_shap_package(kind, target, x, features_per_tree, hands):
    model = fit_surrogate(
        x[:200], target[:200], kind, Surrogate(trees=12, features_per_tree=features_per_tree), 0
    )
    values = model.unit_shap(x)
    assert len(model.hands) == hands and sorted(model.columns) == list(range(x.shape[1]))
    np.testing.assert_allclose(values, by_the_package(model, x), atol=1e-5)
    assert np.abs(values).mean(axis=0).argmax() == 7


@pytest.mark.parametrize(("kind", "target"), TARGETS)
def test_one_hand_is_xgboosts_own_model(kind, target):
    objective = {"binary": "binary:logistic", "regression": "reg:squarederror"}[kind]
    x = X.round().clip(-2, 2)  # Any sample places these thresholds alike.
    matrix = xgboost.QuantileDMatrix(x, target, max_bin=32)
    theirs = xgboost.train({"objective": objective, "max_depth": 2, "max_bin": 32}, matrix, 8)
    ours = fit_surrogate(x, target, kind, Surrogate(trees=8, depth=2), 0)
    np.testing.assert_allclose(ours.predict(x), theirs.inplace_predict(x), atol=1e-4)


def test_classes_are_predicted_as_well_as_by_xgboosts_own_sampling_of_columns():
    def accuracies(seed):
        x = np.random.default_rng(seed).normal(size=(3000, 260)).astype(np.float32)
        y = x[:, :40].reshape(-1, 4, 10).sum(axis=2).argmax(axis=1)
        theirs = xgboost.XGBClassifier(n_estimators=40, max_depth=3, colsample_bytree=0.25).fit(
            x[:1000], y[:1000]
        )
        ours = fit_surrogate(
            x[:1000], y[:1000], "multiclass", Surrogate(trees=40, depth=3, features_per_tree=65), 0
        )
        return (ours.predict(x[1000:]).argmax(axis=1) == y[1000:]).mean(), theirs.score(x[1000:], y[1000:])

    ours, theirs = np.mean([accuracies(seed) for seed in range(6)], axis=0)
    assert ours > theirs - 0.02 > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_columns_of_different_hands_can_interact(seed):
    x = np.random.default_rng(seed).normal(size=(2000, 260)).astype(np.float32)
    y = x[:, 0] + x[:, 1] + 2 * x[:, 0] * x[:, 1] > 0
    assert (
        auc(y[1500:], fit_surrogate(x[:1500], y[:1500], "binary", Surrogate(), seed).predict(x[1500:])) > 0.98
    )


def test_hands_fit_what_the_others_leave_and_their_shap_values_sum_to_the_log_odds():
    target = WIDE[:, [3, 90, 170, 250]].argmax(axis=1)
    model = fit_surrogate(WIDE[:240], target[:240], "multiclass", Surrogate(depth=2, features_per_tree=64), 0)
    probability, values = model.predict(WIDE), model.class_shap(WIDE)
    assert (probability.argmax(axis=1) == target)[240:].mean() > 0.65
    assert model.columns[np.abs(values).mean(axis=0).argmax(axis=1)].tolist() == [3, 90, 170, 250]
    rest = np.log(probability) - values.sum(axis=2)
    assert np.ptp(rest[:, 1:] - rest[:, :1], axis=0).max() < 1e-3


@pytest.mark.parametrize("depth", [1, 5, 12])
def test_shap_values_are_exact_with_gaps_ties_and_repeated_features(depth):
    x = np.where(X[:, 10:20] > 1, np.nan, X[:, :10].round(1))
    model = fit_surrogate(x, SIGNAL, "regression", Surrogate(trees=5, depth=depth), 0)
    np.testing.assert_allclose(model.unit_shap(x), by_the_package(model, x), atol=1e-5)


def test_an_absent_class_gets_no_probability_and_no_shap():
    target = 2 * (SIGNAL > 0)
    model = fit_surrogate(X, target, "multiclass", SETTINGS, 0, classes=4)
    assert (model.predict(X).argmax(axis=1) == target).mean() > 0.95
    assert (
        model.predict(X).any(axis=0).tolist() == model.class_shap(X).any(axis=(0, 2)).tolist() == [1, 0, 1, 0]
    )


def test_a_constant_target_is_predicted_and_explained_by_nothing():
    one_cluster = fit_surrogate(X, np.zeros(300), "multiclass", SETTINGS, 0)
    np.testing.assert_array_equal(one_cluster.predict(X), np.ones((300, 1)))
    np.testing.assert_array_equal(one_cluster.unit_shap(X), np.zeros((300, 30)))
    np.testing.assert_array_equal(fit_surrogate(X, np.zeros(300), "binary", SETTINGS, 0).predict(X), 0)


def test_a_wide_input_is_screened_and_keeps_its_column_numbers():
    model = fit_surrogate(X, SIGNAL, "regression", Surrogate(trees=12, max_features=4), 0)
    assert len(model.columns) == 4
    assert np.abs(model.unit_shap(X)).mean(axis=0).argmax() == 7
    assert model.unit_shap(X[:0]).shape == (0, 30)
    assert model.predict(X[:0]).shape == (0,)


@pytest.mark.parametrize("integrate", [by_captum, without_captum])
def test_integrated_gradients_match_captum_and_sum_to_the_change(integrate):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(30, 16), nn.BatchNorm1d(16), nn.GELU(), nn.Linear(16, 1)).eval()
    x, baseline = torch.tensor(X[:20]), torch.tensor(X.mean(axis=0, keepdims=True))
    ours = integrated_gradients(
        network[0].weight, network[0].bias, network[1:], X[:20], X.mean(axis=0), integrate
    )
    np.testing.assert_allclose(ours, IntegratedGradients(network).attribute(x, baseline, 0), atol=1e-6)
    np.testing.assert_allclose(ours.sum(axis=1), (network(x) - network(baseline)).detach()[:, 0], atol=1e-5)

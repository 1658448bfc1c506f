from dataclasses import replace

import numpy as np
import pytest
import torch
from captum.attr import IntegratedGradients
from statsmodels.duration.hazard_regression import PHReg

from pancancer_assets.methods.kernels.concordance import mean_c
from pancancer_assets.methods.networks.training import Hardware
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.genes.attributions import attribute, expected_gradients
from pancancer_assets.mortality.model.losses import CoxLoss, gene_penalty
from pancancer_assets.mortality.model.network import FEATURE_LAYER, LAYERS, Dann
from pancancer_assets.mortality.model.predictors import with_permuted_labels
from pancancer_assets.mortality.model.selection import (
    cox_slope,
    latest_as_good,
    select_epoch,
    start_of_plateau,
)
from pancancer_assets.mortality.model.training import train_dann, trained
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.study.mortality import PAPER, Inputs, Network, Stem
from pancancer_assets_tests.mortality.helpers import RIGOROUS, SMALL_PAPER, toy_cohort, toy_fold

FOLD = toy_fold()
CPU = Hardware(torch.device("cpu"), bfloat16=False)


@pytest.fixture(scope="module", params=[RIGOROUS, SMALL_PAPER], ids=["rigorous", "paper"])
def network(request):
    return trained(FOLD, request.param, 0, 6).cpu()


def test_the_paper_network_is_table_1():
    with torch.device("meta"):
        network = Dann(39_979, 33, 1, Network(**PAPER["network"]))
    shapes = [tuple(m.weight.shape) for m in network.modules() if isinstance(m, torch.nn.Linear)]
    assert shapes == [
        (1000, 39_979),
        (1000, 1000),
        (1000, 1000),
        (1, 1000),
        (1000, 1000),
        (1000, 1000),
        (33, 1000),
    ]
    assert sum(isinstance(m, torch.nn.BatchNorm1d) for m in network.modules()) == 5
    assert [m.p for m in network.modules() if isinstance(m, torch.nn.Dropout)] == [0.1] * 5


def test_lambda_reverses_the_extractors_gradient_once_and_leaves_the_adversarys(network):
    def gradients(weight):
        logits = network.outputs(
            network.project(torch.tensor(FOLD.x)), network.reference_of(FOLD.outcome.types), weight
        )[1]
        return torch.autograd.grad(
            logits.square().sum(), [network.first_layer.weight, network.domain_classifier.fc3.weight]
        )

    (plain, plain_head), (reversed_, head) = gradients(-1.0), gradients(0.01)
    torch.testing.assert_close(reversed_, -0.01 * plain)
    torch.testing.assert_close(head, plain_head)
    assert plain.abs().sum() > 0


def test_the_feature_layer_holds_all_that_the_risk_is_computed_from(network):
    restored = Dann.from_bytes(network.to_bytes())
    features = restored.read(FOLD, LAYERS)[FEATURE_LAYER]
    np.testing.assert_array_equal(restored.risk_of_features(features), network.risk(FOLD))


def test_integrated_gradients_agree_with_captum(network):
    data, baseline = FOLD.take(np.arange(20)), FOLD.x.mean(axis=0)
    captum = IntegratedGradients(lambda rows, kinds: network.risk_from(network.project(rows), kinds))
    kinds = network.reference_of(data.outcome.types)
    expected = captum.attribute(
        torch.tensor(data.x), torch.tensor(baseline[None]), additional_forward_args=kinds
    )
    np.testing.assert_allclose(attribute(network, data, baseline), expected.numpy(), atol=2e-3)


def test_input_shap_sums_to_the_change_in_risk(network, monkeypatch):
    monkeypatch.setattr("pancancer_assets.mortality.genes.attributions._SHAP_SAMPLES", 2000)
    data, background = FOLD.take(np.arange(0, 90, 3)), FOLD.take(np.arange(99, 135, 3))
    change = network.risk(data) - network.risk(background).mean()
    error = expected_gradients(network, data, background.x, 0).sum(axis=1) - change
    assert error.std() < 0.1 * change.std()


def test_the_gene_penalty_and_its_gradient_are_those_of_the_squared_gradient_at_the_genes():
    network = Dann(40, 3, 2, Network(), programs=3).eval()
    weight, x = network.first_layer.weight, torch.tensor(FOLD.x[:30], requires_grad=True)
    network.aligned.weights.normal_(std=0.1)
    first = network.project(x)
    parts = network.outputs(first, torch.zeros(30, dtype=int))[0]
    slopes = [torch.autograd.grad(part.sum(), x, create_graph=True)[0] for part in parts.T]
    expected = 100 * sum(slope.square().sum() for slope in slopes) / 30 + 0.01 * weight.square().sum()
    penalty = gene_penalty(network, first, parts, Stem(gradient_penalty=100, weight_penalty=0.01))
    assert penalty.item() == pytest.approx(expected.item(), rel=1e-4)
    ours, theirs = (torch.autograd.grad(each, weight, retain_graph=True)[0] for each in (penalty, expected))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-6)


def test_the_cox_loss_is_statsmodels_stratified_breslow_likelihood():
    outcome, risk, rows = FOLD.outcome, FOLD.x[:, 0].astype(float), np.arange(0, 240, 2)[::-1].copy()
    model = PHReg(
        outcome.time[rows], risk[rows, None], outcome.event[rows], strata=outcome.types[rows], ties="breslow"
    )
    loss = CoxLoss.of(outcome, CPU)(torch.tensor(risk[rows]), torch.tensor(rows))
    assert loss.item() == pytest.approx(-model.loglike(np.ones(1)) / outcome.event[rows].sum(), rel=1e-5)


def test_patients_without_the_endpoint_do_not_enter_the_cox_loss():
    outcome, risk, known = FOLD.outcome, torch.tensor(FOLD.x[:, 0]), np.arange(240) < 150
    partial = Outcome(np.where(known, outcome.time, np.nan), outcome.event & known, outcome.types)
    expected = CoxLoss.of(outcome, CPU)(risk[:150], torch.arange(150))
    assert CoxLoss.of(partial, CPU)(risk, torch.arange(240)).item() == pytest.approx(expected.item())


@pytest.mark.parametrize("recipe", [RIGOROUS, SMALL_PAPER], ids=["rigorous", "paper"])
def test_an_epoch_is_the_same_alone_watched_or_among_others(recipe):
    among = [snapshot.network.to_bytes() for snapshot in train_dann(FOLD, recipe, 0, [1, 3], watch=True)]
    assert among[1] == trained(FOLD, recipe, 0, 3).to_bytes()
    assert among[1] not in (among[0], trained(FOLD, recipe, 1, 3).to_bytes())


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_network_learns_a_planted_program(precision):
    recipe = replace(RIGOROUS, training=RIGOROUS.training.model_copy(update={"precision": precision}))
    outcome = FOLD.outcome[FOLD.held_out]
    risk = trained(FOLD, recipe, 0, 8).risk(FOLD.take(FOLD.held_out))
    assert mean_c(outcome.time, outcome.event, risk, outcome.types) > 0.65


def test_129_patients_train_in_batches_of_128():
    fold = Fold.fitted(toy_cohort(129), np.full(129, "train", object), Inputs(), "os")
    assert np.isfinite(trained(fold, SMALL_PAPER, 0, 2).risk(fold)).all()


def test_a_fold_without_events_uses_the_last_epoch_and_says_why():
    cohort = toy_cohort(60)
    fold = toy_fold(replace(cohort, patients=cohort.patients.assign(os_event=0)))
    chosen, scores = select_epoch(fold, RIGOROUS, 0, [1, 2], "concordance")
    assert chosen.epoch.item() == 2
    assert "too few events" in chosen.reason.item()
    assert scores.score.isna().all()


def test_an_earlier_epoch_is_chosen_only_when_it_is_clearly_better():
    rng = np.random.default_rng(0)
    good = FOLD.x[:, :8].sum(axis=1)
    assert latest_as_good([good, good + rng.normal(0, 0.3, 240)], 0, FOLD.outcome, 0) == 1
    assert latest_as_good([good, rng.normal(size=240)], 0, FOLD.outcome, 0) == 0


def test_the_plateau_starts_where_the_rise_ends():
    assert start_of_plateau(np.array([0.0, np.nan, 0.1, 0.19, 0.2, 0.18])) == 3


def test_the_slope_undoes_an_inflated_risk():
    outcome, risk = FOLD.outcome, FOLD.x[:, :8].sum(axis=1).astype(float)
    fitted = PHReg(outcome.time, risk[:, None], outcome.event, strata=outcome.types, ties="breslow").fit()
    assert cox_slope(risk, outcome) == pytest.approx(fitted.params[0], abs=0.005)


def test_permuted_labels_move_together_within_type():
    before, after = FOLD.patients, with_permuted_labels(FOLD, 0).patients
    labels = ["cancer_type", "os_time", "os_event", "age", "stage"]
    assert (before.os_time != after.os_time).mean() > 0.9
    assert sorted(before[labels].to_numpy().tolist()) == sorted(after[labels].to_numpy().tolist())

import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from pancancer_assets.methods.kernels import wide_layer as wide
from pancancer_assets.methods.kernels.wide_layer import WideLinear
from pancancer_assets.methods.networks.optimizer import AdamW
from pancancer_assets.methods.networks.training import batches, choose_hardware, seed_torch, train
from pancancer_assets.methods.networks.weights import pack, unpack


@pytest.fixture(autouse=True)
def _small_tiles(monkeypatch):
    """So that tiny layers count as wide, and end in a short tile."""
    monkeypatch.setattr(wide, "TILE", 40)


class Slot:
    state = None

    def save(self, state):
        self.state = state

    def load(self):
        return self.state


def run(epochs, resume=None, precision="float32", between=lambda: None):
    """Train a tiny network; return its weights and history at each wanted epoch, and the epochs run."""
    hardware = choose_hardware(precision)
    x = hardware.tensor(np.random.default_rng(0).normal(size=(129, 12)))
    seed_torch(1)
    model = nn.Sequential(WideLinear(12, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.1), nn.Linear(8, 1))
    optimizer = AdamW(model.to(hardware.device), model.parameters(), 0.05)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.9, patience=0, threshold=0.5)
    ran = []

    def run_epoch(epoch):
        ran.append(epoch)
        for rows in batches(len(x), 64, hardware.device):
            with hardware.autocast():
                output = model(x[rows])
            loss = (output.float()[:, 0] - x[rows, 0]).square().mean()
            loss.backward()
            optimizer.update()
        scheduler.step(loss.detach())
        return {"loss": loss}

    results = {}
    parts = [optimizer, scheduler]
    for epoch, history in train(model, parts, run_epoch, epochs=epochs, seed=3, resume=resume, save_every=0):
        results[epoch] = pack(model.state_dict()), history
        between()
    return results, ran


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_resumed_run_equals_an_unbroken_one(precision):
    slot = Slot()
    run([4], slot, precision)
    resumed, ran = run([4, 9], slot, precision)
    assert ran == [5, 6, 7, 8, 9]
    assert resumed == run([4, 9], None, precision)[0]
    losses = [row["loss"] for row in resumed[9][1]]
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize("tiles", [(40, 10**6), (10**6, 40)])
def test_a_run_resumes_on_hardware_that_treats_wide_layers_differently(tiles, monkeypatch):
    slot, expected = Slot(), unpack(run([3])[0][3][0])[0]
    for tile, epoch in zip(tiles, (2, 3), strict=True):
        monkeypatch.setattr(wide, "TILE", tile)
        results, ran = run([epoch], slot)
    assert ran == [3]
    torch.testing.assert_close(unpack(results[3][0])[0]["0.weight"], expected["0.weight"], atol=1e-3, rtol=0)


def test_a_state_past_the_first_wanted_epoch_is_ignored():
    slot = Slot()
    run([5], slot)
    assert run([2], slot) == run([2])


def test_random_draws_between_yields_change_nothing():
    assert run([1, 2, 4], between=lambda: torch.rand(5))[0][4] == run([4])[0][4]


@settings(derandomize=True, deadline=None)
@given(st.integers(2, 400), st.integers(2, 130))
def test_batches_cover_each_row_once_and_leave_none_alone(rows, size):
    parts = batches(rows, size)
    assert sorted(torch.cat(parts).tolist()) == list(range(rows))
    assert all(2 <= len(part) <= size + 1 for part in parts)


def test_weights_round_trip_to_the_same_bytes():
    state = {"w": torch.rand(3, 4).T, "columns": np.arange(5)[::-1]}
    metadata = {"genes": ["TP53", "β"], "epoch": 3}
    tensors, read = unpack(pack(state, metadata))
    assert read == metadata
    assert torch.equal(tensors["w"], state["w"])
    assert tensors["columns"].tolist() == [4, 3, 2, 1, 0]
    assert pack(tensors, read) == pack(state, metadata)


@pytest.mark.parametrize("clip", [None, 0.5])
@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 0.02)])
def test_wide_layers_learn_as_plain_ones_do_with_torch_alone(bfloat16, tolerance, clip):
    seed_torch(0)
    ours = nn.Sequential(WideLinear(23, 9), nn.Tanh(), WideLinear(9, 50), nn.Linear(50, 2))
    plain = nn.Sequential(nn.Linear(23, 9), nn.Tanh(), nn.Linear(9, 50), nn.Linear(50, 2))
    plain.load_state_dict(start := copy.deepcopy(ours.state_dict()))
    options = {"betas": (0.8, 0.9), "weight_decay": 0.3, "eps": 0.1}  # With a large eps, scale matters.
    optimizer = AdamW(ours, ours.parameters(), 0.02, clip, **options)
    reference = torch.optim.AdamW(plain.parameters(), 0.02, **options)
    for x in torch.randn(6, 11, 23):
        for model in (ours, plain):
            with torch.autocast("cpu", enabled=bfloat16):
                loss = model(x).float().square().sum() + model(2 * x).float().sin().sum()
            loss.backward()
        assert ours[0].weight.grad is None
        optimizer.update()
        nn.utils.clip_grad_norm_(plain.parameters(), clip or np.inf)
        reference.step()
        reference.zero_grad()
    for name, expected in plain.state_dict().items():
        assert (ours.state_dict()[name] - expected).norm() < tolerance * (expected - start[name]).norm(), name


def test_a_gradient_taken_in_eval_mode_trains_nothing():
    layer = WideLinear(23, 9).eval()
    optimizer, before = AdamW(layer, [layer.weight], 0.1), layer.weight.clone()
    layer(torch.randn(4, 23)).sum().backward()
    optimizer.update()
    assert torch.equal(layer.weight, before)


def test_loaded_weights_replace_the_bfloat16_copy():
    layer, other, x = WideLinear(23, 9), nn.Linear(23, 9), torch.randn(4, 23)
    assert layer.factor()
    with torch.autocast("cpu"):
        layer(x)
        layer.load_state_dict(other.state_dict())
        torch.testing.assert_close(layer(x), other(x), atol=0.02, rtol=0.02)

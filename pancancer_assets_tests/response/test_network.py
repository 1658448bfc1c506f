import copy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import IntegratedGradients
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from torch.nn import functional

from pancancer_assets.methods.networks.weights import pack_nested
from pancancer_assets.response.network.bdvae import BDVAE, mmd
from pancancer_assets.response.network.checkpoint import Checkpoint
from pancancer_assets.response.network.training import Recipe, Trainer, new_network
from pancancer_assets.response.pathways.attributions import attribute, mean_abs_attributions
from pancancer_assets.study.response import PAPER, Network, Training
from pancancer_assets_tests.response.chain import data_of

SIZES, LATENTS = [30, 4, 28, 1, 11, 7], [3, 2, 1, 1, 4, 1]
FEATURES = pd.DataFrame({"feature_group": ["expression"] * 38 + ["drug_categories"] * 2})


def masks_of(sizes, latents, features):
    rng = np.random.default_rng(0)
    positions = [rng.choice(features, size, replace=False) + 1 for size in sizes]
    return pd.DataFrame({"positions": positions, "n_latents": latents})


@pytest.fixture
def inputs():
    rng = np.random.default_rng(1)
    values = (rng.standard_normal((50, 4)) * [3, 2, 1, 0.5]) @ rng.standard_normal((4, 40))
    values[:, -2:] = values[:, -2:] > 0
    return values.astype(np.float32)


@pytest.fixture
def network(inputs):
    return new_network(FEATURES, masks_of(SIZES, LATENTS, 40), inputs, Network(start="random"), 0)


def one_by_one(encoders, inputs):
    """Each encoder as two plain layers: its means and its log variances."""
    found = {}
    for bucket in encoders:
        for i, member in enumerate(bucket.members):
            own = (inputs - encoders.centre).nan_to_num()[:, encoders.columns[member]]
            hidden = functional.linear(own, bucket.first[i, :, : own.shape[1]], bucket.first_bias[i, :, 0])
            output = functional.linear(
                functional.leaky_relu(hidden), bucket.second[i], bucket.second_bias[i, :, 0]
            )
            found[member] = [half[:, : LATENTS[member]] for half in output.chunk(2, dim=1)]
    return [
        torch.cat(parts, dim=1) for parts in zip(*(found[member] for member in sorted(found)), strict=True)
    ]


def test_batched_encoders_equal_a_loop(network, inputs):
    inputs[::3, ::4] = np.nan
    values = torch.tensor(inputs)
    torch.testing.assert_close(list(network.encoders(values)), one_by_one(network.encoders, values))


def test_attributions_equal_captums_and_add_up(network, inputs):
    encoders, values = network.encoders, torch.tensor(inputs[:6])
    method = IntegratedGradients(lambda x: one_by_one(encoders, x)[0])
    expected = np.stack(
        [
            method.attribute(
                values, encoders.centre[None], latent, n_steps=1000, method="riemann_middle"
            ).detach()
            for latent in range(sum(LATENTS))
        ]
    )
    weights = np.linspace(-1, 1, sum(LATENTS))
    change = (encoders(values)[0] - encoders(encoders.centre[None])[0]).detach().numpy()
    summed, sizes = attribute(encoders, inputs[:6], weights), mean_abs_attributions(encoders, inputs[:6])
    for member, own in enumerate(np.split(np.arange(sum(LATENTS)), np.cumsum(LATENTS)[:-1])):
        theirs = expected[own][:, :, encoders.columns[member]]
        np.testing.assert_allclose(summed[member], np.tensordot(weights[own], theirs, 1), atol=1e-3)
        np.testing.assert_allclose(summed[member].sum(axis=1), change[:, own] @ weights[own], atol=1e-5)
        np.testing.assert_allclose(sizes[member], np.abs(theirs).mean(axis=1), atol=1e-3)


def test_encoders_start_as_pca_and_their_own_loss_is_its_error(inputs):
    masks = masks_of(SIZES, [2, 2, 1, 1, 3, 1], 40)
    network = new_network(FEATURES, masks, inputs, Network(), 0).eval()
    means = network.encoders(torch.tensor(inputs))[0].detach().split(list(masks["n_latents"]), dim=1)
    errors = []
    for columns, mean in zip(network.encoders.columns, means, strict=True):
        pca = PCA(mean.shape[1]).fit(own := inputs[:, columns])
        scores = pca.transform(own)
        np.testing.assert_allclose(mean.abs(), np.abs(scores) / scores.std(axis=0), atol=1e-2)
        errors.append(((own - pca.inverse_transform(scores)) ** 2).mean())
    losses, _ = network(torch.tensor(inputs), torch.zeros(50), Training())
    assert losses.own_reconstruction.item() == pytest.approx(np.mean(errors), rel=1e-3)


def test_reconstruction_is_by_feature_type_over_what_was_measured(network, inputs):
    inputs[:, :20] = np.nan
    values = torch.tensor(inputs)
    decoded = network.eval().decoder(network.encoders(values)[0])
    squared = functional.mse_loss(decoded[:, 20:38], values[:, 20:38], reduction="sum")
    entropy = functional.binary_cross_entropy(decoded[:, 38:].sigmoid(), values[:, 38:], reduction="sum")
    losses, _ = network(values, torch.zeros(50), Training())
    torch.testing.assert_close(losses.reconstruction, (squared + entropy) / (50 * 20))


def test_the_printed_output_cannot_reach_below_one_half(inputs):
    network = new_network(FEATURES[:38], masks_of([9], [2], 38), inputs[:, :38], Network(output="printed"), 0)
    torch.nn.init.constant_(network.decoder[-1].bias, -1e4)
    losses, _ = network(torch.zeros(5, 38), torch.zeros(5), Training())
    assert losses.reconstruction.item() == pytest.approx(0.25)


def test_mmd_matches_its_definition():
    first, second = np.random.default_rng(0).normal([[[0]], [[1]]], 1, (2, 20, 5))
    expected = [
        rbf_kernel(first, gamma=g).mean()
        + rbf_kernel(second, gamma=g).mean()
        - 2 * rbf_kernel(first, second, g).mean()
        for g in 1 / (10 * np.array([0.25, 0.5, 1, 2, 4]))
    ]
    assert mmd(torch.tensor(first), torch.tensor(second)).item() == pytest.approx(np.mean(expected))


def test_a_step_equals_clipping_and_plain_adamw(network, inputs):
    settings = Training(response_weight=1, clip=0.05)
    plain, trainer = copy.deepcopy(network), Trainer(network, settings)
    if trainer.hardware.device.type != "cpu":
        pytest.skip("the two networks would draw different noise")
    body = [value for name, value in plain.named_parameters() if not name.startswith("head.")]
    groups = [(body, settings.weight_decay), (list(plain.head.parameters()), settings.head_weight_decay)]
    optimizers = [
        torch.optim.AdamW(group, settings.learning_rate, weight_decay=decay) for group, decay in groups
    ]
    for step in range(4):
        batch = torch.tensor(inputs * 0.3**step), torch.arange(50.0) % 2
        torch.manual_seed(step)
        trainer.step(*batch)
        torch.manual_seed(step)
        plain(*batch, settings)[0].total(settings).backward()
        for (group, _), optimizer in zip(groups, optimizers, strict=True):
            torch.nn.utils.clip_grad_norm_(group, settings.clip)
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(network.state_dict(), plain.state_dict(), atol=2e-5, rtol=0)


def test_bfloat16_trains_like_float32_and_resumes_exactly(inputs):
    masks, splits = masks_of(SIZES, LATENTS, 40), {"train": (inputs, np.arange(50.0) % 2)}

    def trainer(precision):
        settings = Training(precision=precision, batch_size=16, response_weight=1)
        return Trainer(new_network(FEATURES, masks, inputs, Network(), 0), settings)

    exact = dict(trainer("float32").run(splits, [4], 0, "test"))[4]
    rounded = dict(trainer("bfloat16").run(splits, [4], 0, "test"))[4]
    assert rounded[-1]["train loss"] == pytest.approx(exact[-1]["train loss"], rel=0.02)

    stopped = trainer("float32")
    history = dict(stopped.run(splits, [2], 0, "test"))[2]
    states = [part.state_dict() for part in (stopped.network, *stopped.optimizers, *stopped.schedules)]
    slot = SimpleNamespace(load=lambda: pack_nested({"history": history, "states": states}), save=id)
    assert dict(trainer("float32").run(splits, [4], 0, "test", slot))[4] == exact


def test_the_paper_preset_has_the_papers_size():
    features = pd.DataFrame({"feature_group": ["expression"] * 10_659})
    masks = masks_of([100] * 321, [7] * 74 + [6] * 247, 10_659)
    with torch.device("meta"):
        network = BDVAE(features, masks, Network(**PAPER["network"]))
    assert sum(each.numel() for each in network.decoder.parameters()) == pytest.approx(80.1e6, abs=0.05e6)
    assert sum(each.numel() for each in network.head.parameters()) == pytest.approx(2.0e6, abs=0.05e6)


def test_any_snapshot_can_be_rebuilt_alone(small_build):
    line, data = small_build.study.response, data_of(small_build, "0")
    stored = Checkpoint.from_bytes(small_build.read("bdvae_checkpoints", "0", line.epochs)["weights"].item())
    alone = Recipe(line.network, line.training, 0).fit(
        data, small_build.read("pathway_masks", "0"), line.epochs
    )
    assert alone.to_bytes() == stored.to_bytes()
    np.testing.assert_array_equal(alone.latents(data.inputs), stored.latents(data.inputs))

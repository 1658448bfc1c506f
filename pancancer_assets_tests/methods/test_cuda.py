"""On a GPU, training waits for the device once an epoch and never in a step."""

import warnings

import numpy as np
import pytest
import torch

from pancancer_assets.mortality.model.training import train_dann
from pancancer_assets.response.network.training import Trainer, new_network
from pancancer_assets.study import response
from pancancer_assets.study.mortality import Recipe
from pancancer_assets_tests.mortality.helpers import RIGOROUS, SMALL_PAPER, toy_fold
from pancancer_assets_tests.response.test_network import FEATURES, LATENTS, SIZES, masks_of

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def waits_in_second_epoch(epochs):
    next(epochs)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            next(epochs)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("recipe", [RIGOROUS, SMALL_PAPER], ids=["rigorous", "paper"])
def test_more_dann_steps_bring_no_more_waits(recipe):
    def waits(batch_size):
        training = recipe.training.model_copy(update={"batch_size": batch_size, "precision": "auto"})
        return waits_in_second_epoch(train_dann(toy_fold(), Recipe(recipe.network, training), 0, [1, 2]))

    assert waits(8) == waits(32) > 0


@pytest.mark.parametrize(
    "preset", [{"network": {}, "training": {}}, response.PAPER], ids=["rigorous", "paper"]
)
def test_more_bdvae_steps_bring_no_more_waits(preset):
    inputs = np.random.default_rng(0).random((64, 40), np.float32)
    masks, splits = masks_of(SIZES, LATENTS, 40), {"train": (inputs, np.arange(64.0) % 2)}

    def waits(batch_size):
        network = new_network(FEATURES, masks, inputs, response.Network(**preset["network"]), 0)
        trainer = Trainer(network, response.Training(**preset["training"] | {"batch_size": batch_size}))
        return waits_in_second_epoch(trainer.run(splits, [1, 2], 0, "test"))

    assert waits(8) == waits(32) > 0

"""Integrated Gradients for networks whose first layer is linear.

A straight path through the genes is a straight path through that layer's output. So Captum integrates
there, where the network is narrow, and the result is projected to the genes once, not at every step.
"""

from collections.abc import Callable

import numpy as np
import torch

from pancancer_assets.methods.tiling import tiles

PATIENTS_AT_ONCE = 512
VALUES_AT_ONCE = 2**19

Network = Callable[[torch.Tensor], torch.Tensor]


@torch.no_grad()
def integrated_gradients(
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    rest: Network,
    x: np.ndarray,
    baseline: np.ndarray,
    steps: int = 50,
) -> np.ndarray:
    """Each input's share of the change in `rest(x @ weight.T + bias)` from one `baseline` row."""
    from captum.attr import IntegratedGradients

    origin = torch.tensor(np.asarray(baseline), dtype=weight.dtype, device=weight.device)
    start = torch.nn.functional.linear(origin, weight, bias)
    explainer = IntegratedGradients(rest, multiply_by_inputs=False)
    attributions = np.empty(x.shape, np.float32)
    for rows in tiles(len(x), PATIENTS_AT_ONCE):
        change = torch.tensor(np.ascontiguousarray(x[rows]), dtype=weight.dtype, device=weight.device).sub_(
            origin
        )
        hidden = start + change @ weight.T
        at_once = max(len(hidden), VALUES_AT_ONCE // len(start))
        gradients = explainer.attribute(hidden, start[None], n_steps=steps, internal_batch_size=at_once).to(
            weight
        )
        attributions[rows] = change.mul_(gradients @ weight).cpu().numpy()
    return attributions

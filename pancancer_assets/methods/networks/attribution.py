"""Integrated Gradients for networks whose first layer is linear.

A straight path through the genes is a straight path through that layer's output. So the integral is taken
there, where the network is narrow, and projected back to the genes once instead of at every step.
"""

from collections.abc import Callable

import numpy as np
import torch

from pancancer_assets.methods.tiling import tiles

PATIENTS_AT_ONCE = 512

Network = Callable[[torch.Tensor], torch.Tensor]


def hidden_gradients(rest: Network, start: torch.Tensor, end: torch.Tensor, steps: int = 50) -> torch.Tensor:
    """The mean gradient of `rest(hidden).sum()` on the line from `start` to `end`, shaped like `end`.

    `rest` must treat each patient alone, as a network in eval mode does. Outputs that read separate hidden
    units, such as independent encoders, can share one call. The nodes are Gauss-Legendre, as in Captum.
    """
    start, end = start.detach(), end.detach()
    change, mean = end - start, torch.zeros_like(end)
    with torch.enable_grad():
        for node, weight in zip(*np.polynomial.legendre.leggauss(steps), strict=True):
            hidden = torch.add(start, change, alpha=(node + 1) / 2).requires_grad_()
            (gradient,) = torch.autograd.grad(rest(hidden).sum(), hidden)
            mean.add_(gradient, alpha=weight / 2)
    return mean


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
    origin = torch.tensor(np.asarray(baseline), dtype=weight.dtype, device=weight.device)
    start = torch.nn.functional.linear(origin, weight, bias)
    attributions = np.empty(x.shape, np.float32)
    for rows in tiles(len(x), PATIENTS_AT_ONCE):
        change = torch.tensor(np.ascontiguousarray(x[rows]), dtype=weight.dtype, device=weight.device).sub_(
            origin
        )
        gradients = hidden_gradients(rest, start, start + change @ weight.T, steps)
        attributions[rows] = change.mul_(gradients @ weight).cpu().numpy()
    return attributions

"""Integrated Gradients for networks whose first layer is linear.

A straight path through the genes is a straight path through that layer's output. So Captum integrates
there, where the network is narrow, and the result is projected to the genes once, not at every step.
"""

from collections.abc import Callable

import numpy as np
import torch

from pancancer_assets.methods.tiling import tiles

STEPS = 50
PATIENTS_AT_ONCE = 512
VALUES_AT_ONCE = 2**19

type Network = Callable[[torch.Tensor], torch.Tensor]
type Integrator = Callable[[Network, torch.Tensor, torch.Tensor], torch.Tensor]


def by_captum(rest: Network, start: torch.Tensor, moved: torch.Tensor) -> torch.Tensor:
    """The mean gradient on the way from `start` to each row of `start + moved`."""
    from captum.attr import IntegratedGradients

    at_once = max(len(moved), VALUES_AT_ONCE // len(start))
    explainer = IntegratedGradients(rest, multiply_by_inputs=False)
    return explainer.attribute(start + moved, start[None], n_steps=STEPS, internal_batch_size=at_once).to(
        moved
    )


def without_captum(rest: Network, start: torch.Tensor, moved: torch.Tensor) -> torch.Tensor:
    """The same Gauss-Legendre sum, for scoring new patients, which takes less time than loading Captum."""
    nodes, shares = (torch.tensor(each / 2).to(moved) for each in np.polynomial.legendre.leggauss(STEPS))
    gradients = torch.zeros_like(moved)
    for some in tiles(STEPS, max(1, VALUES_AT_ONCE // moved.numel())):
        path = (start + (nodes[some, None, None] + 0.5) * moved).requires_grad_()
        with torch.enable_grad():
            (slopes,) = torch.autograd.grad(rest(path.flatten(0, 1)).sum(), path)
        gradients += torch.tensordot(shares[some], slopes, 1)
    return gradients


@torch.no_grad()
def integrated_gradients(
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    rest: Network,
    x: np.ndarray,
    baseline: np.ndarray,
    integrate: Integrator = by_captum,
) -> np.ndarray:
    """Each input's share of the change in `rest(x @ weight.T + bias)` from one `baseline` row."""
    origin = torch.tensor(np.asarray(baseline), dtype=weight.dtype, device=weight.device)
    start = torch.nn.functional.linear(origin, weight, bias)
    attributions = np.empty(x.shape, np.float32)
    for rows in tiles(len(x), PATIENTS_AT_ONCE):
        change = torch.tensor(np.ascontiguousarray(x[rows]), dtype=weight.dtype, device=weight.device)
        gradients = integrate(rest, start, change.sub_(origin) @ weight.T)
        attributions[rows] = change.mul_(gradients @ weight).cpu().numpy()
    return attributions

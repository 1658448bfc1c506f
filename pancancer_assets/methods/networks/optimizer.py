"""The optimizer of both networks."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.optim.adamw import adamw

from pancancer_assets.methods.kernels.wide_layer import WideLinear, by_input


class AdamW(torch.optim.AdamW):
    """Fused AdamW that also clips, and updates wide layers from their factors in one pass over memory.

    `parameters` are those of `model`, or some of them. Move it to its device first. `clip` limits the
    norm of all their gradients together.
    """

    def __init__(
        self,
        model: nn.Module,
        parameters: Iterable[Any],
        lr: float,
        clip: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(parameters, lr, fused=True, **options)
        self.clip = clip
        layers = {layer.weight: layer for layer in model.modules() if isinstance(layer, WideLinear)}
        self.wide = {own: layers[own] for own in self._parameters() if own in layers and layers[own].factor()}

    def _parameters(self) -> list[nn.Parameter]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    @torch.no_grad()
    def update(self) -> None:
        """Take a step and forget the gradients. Nothing here waits for a GPU."""
        excess: torch.Tensor | float = 1.0
        if self.clip:
            gradients = [own.grad for own in self._parameters() if own.grad is not None]
            gradients += [layer.gradient_norm() for layer in self.wide.values() if layer.factors]
            # The fused step divides by `grad_scale` as it goes, which clips without another pass.
            excess = self.grad_scale = (nn.utils.get_total_norm(gradients) / self.clip).clamp(min=1)
        self.step()
        self.zero_grad()
        for group in self.param_groups:
            for own in group["params"]:
                if own in self.wide and self.wide[own].factors:
                    self._update_wide(self.wide[own], group, excess)

    def _update_wide(self, layer: WideLinear, group: dict[str, Any], excess: torch.Tensor | float) -> None:
        state = self.state[layer.weight]
        state["step"] = state.get("step", torch.zeros(())) + 1
        for name in ("exp_avg", "exp_avg_sq"):
            # The shape is the weight's, as on a GPU. Loading a state loses the order in memory.
            state[name] = by_input(state[name]) if name in state else torch.zeros_like(layer.weight)
        weight, mean, square = layer.weight.T, state["exp_avg"].T, state["exp_avg_sq"].T
        for rows, gradient in layer.gradient_tiles(excess):
            adamw(
                [weight[rows]],
                [gradient],
                [mean[rows]],
                [square[rows]],
                [],
                [state["step"] - 1],  # It counts the step itself.
                fused=True,
                lr=group["lr"],
                beta1=group["betas"][0],
                beta2=group["betas"][1],
                weight_decay=group["weight_decay"],
                eps=group["eps"],
                amsgrad=False,
                maximize=False,
            )

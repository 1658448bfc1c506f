"""A linear layer with tens of millions of weights, for which a CPU mostly waits on memory."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from pancancer_assets.methods.tiling import tiles

TILE = 2**19
"""Weights that are updated at once: few enough for the cache, and enough for an efficient product."""


def by_input(weight: torch.Tensor) -> torch.Tensor:
    """The same values, stored so that a tile is one stretch of memory and needs few columns of the batch."""
    return weight.T.contiguous().T


class WideLinear(nn.Linear):
    """`nn.Linear`, until an optimizer calls `factor`. Then it leaves `weight.grad` empty.

    A batch's gradient is the product of two thin matrices, the layer's inputs and its outputs' gradient.
    The layer keeps those, and the optimizer multiplies them out a tile at a time as it updates the weights.
    Second derivatives are not supported.
    """

    factored = False

    def factor(self) -> bool:
        """Start keeping factors, if that is quicker: not on a GPU, nor for a small layer."""
        if self.weight.device.type == "cpu" and self.weight.numel() > TILE:
            self.weight.data = by_input(self.weight.data)
            self.factored = True
            self.factors: list[tuple[torch.Tensor, torch.Tensor]] = []
            self._rounded = torch.empty(0)
            self._rounded_from: tuple[int, int] | None = None
        return self.factored

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not self.factored:
            return super().forward(input)
        weight = self._in_bfloat16() if torch.is_autocast_enabled("cpu") else self.weight.detach()
        return _Factored.apply(
            input.to(weight.dtype), self.bias, weight, self.factors if self.training else []
        )

    def _in_bfloat16(self) -> torch.Tensor:
        if self._rounded_from != self._version_of_weight():
            self._rounded, self._rounded_from = self.weight.detach().bfloat16(), self._version_of_weight()
        return self._rounded

    def _version_of_weight(self) -> tuple[int, int]:
        return self.weight.data_ptr(), self.weight._version

    def _joined(self) -> tuple[torch.Tensor, torch.Tensor]:
        inputs, upstream = (
            torch.cat(side) if len(side) > 1 else side[0] for side in zip(*self.factors, strict=True)
        )
        return inputs, upstream

    def gradient_norm(self) -> torch.Tensor:
        """From the factors' Gram matrices, which have a row for each patient."""
        inputs, upstream = (factor.float() for factor in self._joined())
        return ((inputs @ inputs.T) * (upstream @ upstream.T)).sum().clamp(min=0).sqrt()

    def gradient_tiles(self, divisor: torch.Tensor | float) -> Iterator[tuple[slice, torch.Tensor]]:
        """Rows of `weight.T` with their gradient. The caller updates each before it asks for the next."""
        inputs, upstream = self._joined()
        upstream = upstream / divisor
        self.factors.clear()
        rounded = inputs.dtype == torch.bfloat16
        buffer = torch.empty(max(TILE // self.out_features, 1), self.out_features)
        for rows in tiles(self.in_features, len(buffer)):
            gradient = buffer[: rows.stop - rows.start]
            if rounded:
                yield rows, gradient.copy_(inputs[:, rows].T.contiguous() @ upstream)
                self._rounded.T[rows] = self.weight.T[rows]
            else:
                yield rows, torch.mm(inputs[:, rows].T, upstream, out=gradient)
        self._rounded_from = self._version_of_weight() if rounded else None


class _Factored(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, input: torch.Tensor, bias: torch.Tensor, weight: torch.Tensor, factors: list[Any]
    ) -> torch.Tensor:
        ctx.save_for_backward(input, weight)
        ctx.factors = factors
        return _times(input, weight.T) + bias.to(weight.dtype)

    @staticmethod
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, torch.Tensor, None, None]:
        input, weight = ctx.saved_tensors
        ctx.factors.append((input.detach(), upstream.contiguous()))
        downstream = _times(upstream, weight) if ctx.needs_input_grad[0] else None
        return downstream, upstream.sum(dim=0, dtype=torch.float32), None, None


def _times(batch: torch.Tensor, matrix: torch.Tensor) -> torch.Tensor:
    """`batch @ matrix`. In float32, BLAS is up to twice as quick with the large operand first."""
    return (matrix.T @ batch.T).T.contiguous() if batch.dtype == torch.float32 else batch @ matrix

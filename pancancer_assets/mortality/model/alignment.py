"""Give every cancer type the same distribution: types differ in covariance and shape, not only in mean."""

from typing import Any, Self

import numpy as np
import torch
from scipy import fft, special
from torch import nn

from pancancer_assets.methods.resampling import members

_SHARES = (np.arange(15) + 0.5) / 15
_NORMAL = special.ndtri(_SHARES)
_TAIL_SLOPE = 0.5
_COVARIANCE_PRIOR, _SHAPE_PRIOR = 8, 20
"""As many patients' worth of the pooled covariance, and of a normal shape, steady a small type's own."""
_LEAST_VARIANCE = 1e-4
_ROUNDS = 3
_LEAST_REST = 10


class Normalizer(nn.Module):
    """For each reference: a linear map, and then a monotone one from each column's quantiles to normal ones.

    Reference 0 is all patients together. It also serves any type that has none of its own.
    """

    centres: torch.Tensor
    maps: torch.Tensor
    knots: torch.Tensor
    normal: torch.Tensor

    def __init__(self, references: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(references, inputs))
        self.register_buffer("maps", torch.eye(inputs, outputs).repeat(references, 1, 1))
        self.register_buffer("normal", torch.tensor(_NORMAL, dtype=torch.float32))
        self.register_buffer("knots", self.normal.repeat(references, outputs, 1))

    def forward(self, values: torch.Tensor, references: torch.Tensor) -> torch.Tensor:
        centres, maps, knots = (
            each.index_select(0, references) for each in (self.centres, self.maps, self.knots)
        )
        white = ((values - centres)[:, None] @ maps).mT
        inside = white.clamp(knots[..., :1], knots[..., -1:])
        above = (knots < inside).sum(dim=2, keepdim=True, dtype=torch.uint8).clamp(min=1).long()
        low, high = knots.gather(2, above - 1), knots.gather(2, above)
        scores = torch.lerp(
            self.normal.take(above - 1), self.normal.take(above), (inside - low) / (high - low)
        )
        return (scores + _TAIL_SLOPE * (white - inside))[..., 0]

    def fit(self, values: torch.Tensor, references: torch.Tensor) -> Self:
        """Whiten each reference's rows symmetrically, so that a column keeps its meaning.

        Where there are more inputs than outputs, the first ones are regressed out of the others.
        """
        data, codes = values.double().cpu().numpy(), references.cpu().numpy()
        if 0 < (codes == 0).sum() < _LEAST_REST and codes.any():
            # Everyone's moments less the types' own would be those of these few.
            data, codes = data[codes > 0], codes[codes > 0]
        given = self.maps.shape[1] - self.maps.shape[2]
        own = {codes[rows[0]]: rows for rows in members(codes, len(codes))} | {0: np.arange(len(codes))}
        centres, maps, knots = (each.cpu().numpy().copy() for each in (self.centres, self.maps, self.knots))
        scale, groups = np.maximum(data.std(axis=0), 1e-12), [data[rows] for rows in own.values()]
        counts = np.array([len(group) for group in groups])[:, None, None]
        covariances = np.stack([_covariance(group / scale) for group in groups])
        pooled, sizes = covariances[list(own).index(0)], covariances.trace(axis1=1, axis2=2)[:, None, None]
        covariances = counts * covariances + _COVARIANCE_PRIOR * pooled * sizes / np.trace(pooled)
        covariances /= counts + _COVARIANCE_PRIOR
        slopes = np.linalg.solve(covariances[:, :given, :given], covariances[:, :given, given:])
        rest = np.concatenate([-slopes, np.tile(np.eye(len(scale) - given), (len(own), 1, 1))], axis=1)
        variances, axes = np.linalg.eigh(rest.mT @ covariances @ rest)
        maps[list(own)] = rest @ (axes / np.sqrt(variances)[:, None]) @ axes.mT / scale[:, None]
        for code, group in zip(own, groups, strict=True):
            centres[code] = group.mean(axis=0)
            quantiles = _quantiles(maps[code].T @ (group - centres[code]).T)
            knots[code] = (len(group) * quantiles + _SHAPE_PRIOR * _NORMAL) / (len(group) + _SHAPE_PRIOR)
        for buffer, fitted in ((self.centres, centres), (self.maps, maps), (self.knots, knots)):
            buffer.copy_(torch.from_numpy(fitted))
        return self


def _quantiles(rows: np.ndarray) -> np.ndarray:
    """Each row's quantiles at `_SHARES`. For so many, one sort is far quicker than `np.quantile`."""
    ordered, (part, below) = np.sort(rows), np.modf(_SHARES * (rows.shape[1] - 1))
    low, high = (ordered.take(below.astype(int) + step, axis=1, mode="clip") for step in (0, 1))
    return low + part * (high - low)


def _covariance(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    return centred.T @ centred / len(values) + _LEAST_VARIANCE * np.eye(values.shape[1])


class AlignedLayer(nn.Module):
    """A feature layer of expression programs and of the learned parts of the risk, alike in every type.

    The risk is made normal within each type first, which keeps its order of patients exactly. The rest is
    made independent of it, and is whitened and made normal along three sets of axes in turn. One
    rotation, the same for all types, then brings the first units back to the programs, and leaves to the last
    ones the risk that the programs do not carry.
    """

    weights: torch.Tensor
    mixing: torch.Tensor
    rotation: torch.Tensor
    readout: torch.Tensor
    slopes: torch.Tensor

    def __init__(self, genes: int, programs: int, parts: int, references: int) -> None:
        super().__init__()
        units = programs + parts
        self.programs = Normalizer(references, programs, programs)
        self.risk = Normalizer(references, 1, 1)
        self.rest = nn.ModuleList(Normalizer(references, units, units - 1) for _ in range(_ROUNDS))
        self.register_buffer("weights", torch.zeros(programs, genes))
        self.register_buffer(
            "mixing", torch.tensor(fft.dct(np.eye(units - 1), norm="ortho"), dtype=torch.float32)
        )
        self.register_buffer("rotation", torch.eye(units))
        self.register_buffer("slopes", torch.zeros(units, units))
        self.register_buffer("readout", torch.zeros(units, parts))

    def forward(self, parts: torch.Tensor, factors: torch.Tensor, references: torch.Tensor) -> torch.Tensor:
        """Training follows the gradient of the layer's linear fit, which is smooth and far cheaper."""
        if not self.training:
            return self._whitened(parts, factors, references) @ self.rotation
        linear = torch.cat([parts, factors], dim=1) @ self.slopes
        exact = self._whitened(parts.detach(), factors.detach(), references) @ self.rotation
        return exact + linear - linear.detach()

    def _whitened(
        self, parts: torch.Tensor, factors: torch.Tensor, references: torch.Tensor, fitting: bool = False
    ) -> torch.Tensor:
        def through(stage: Any, values: torch.Tensor) -> torch.Tensor:
            return (stage.fit(values, references) if fitting else stage)(values, references)

        total = parts.sum(dim=1, keepdim=True)
        risk, others = through(self.risk, total), torch.cat([parts[:, :-1], factors], dim=1)
        # Regressing out the normal score would leave the bends of each type's own map in the others.
        for stage in self.rest:
            others = through(stage, torch.cat([total, others], dim=1)) @ self.mixing
        return torch.cat([risk, others], dim=1)

    @torch.no_grad()
    def fit(self, parts: torch.Tensor, factors: torch.Tensor, references: torch.Tensor) -> None:
        """Fit to the training patients' present parts. `readout` then gives those back, on one scale."""
        white = self._whitened(parts, factors, references, fitting=True)
        programs, centred = self.programs(factors, references), parts - parts.mean(dim=0)
        left = centred - programs @ _least_squares(programs, centred)
        wanted = torch.cat([programs, left / left.std(dim=0).clamp(min=1e-12)], dim=1)
        before, _, after = torch.linalg.svd(white.T @ wanted)
        self.rotation.copy_(before @ after)
        readout = _least_squares(white, centred)
        readout[:, -1] = -readout[:, :-1].sum(dim=1)
        readout[0, -1] += _least_squares(white[:, :1], centred).sum()
        self.readout.copy_(self.rotation.T @ readout)
        self.slopes.copy_(_least_squares(torch.cat([centred, factors], dim=1), white @ self.rotation))


def _least_squares(design: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    ridge = 1e-3 * torch.eye(design.shape[1], device=design.device)
    return torch.linalg.solve(design.T @ design + ridge, design.T @ targets)

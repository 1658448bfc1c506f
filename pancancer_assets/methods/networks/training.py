"""The epoch loop of both networks, and the hardware that it runs on."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

from pancancer_assets.lake.partitions import ResumeSlot
from pancancer_assets.methods.networks.weights import pack_nested, unpack_nested
from pancancer_assets.study.analysis import Precision

log = logging.getLogger(__name__)

History = list[dict[str, float]]
"""One row for each epoch so far: `epoch`, and the figures that the epoch function returned."""


class Stateful(Protocol):
    """An optimizer, a scheduler, or anything else that changes as training goes on."""

    def state_dict(self) -> Mapping[str, Any]: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


@dataclass(frozen=True)
class Hardware:
    """Where a network trains, and in which arithmetic."""

    device: torch.device
    bfloat16: bool

    def autocast(self) -> torch.autocast:
        """The context for a forward pass. Take losses from `output.float()`."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """The array on the device, with floats as float32. Call it once, before the epochs."""
        dtype = np.float32 if array.dtype.kind == "f" else None
        return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(self.device)


def choose_hardware(precision: Precision = "auto") -> Hardware:
    """CUDA when present. bfloat16 only where it is native, since emulating it is slower than float32."""
    if torch.cuda.is_available():
        device, native = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, native = "cpu", any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return Hardware(torch.device(device), native if precision == "auto" else precision == "bfloat16")


def seed_torch(seed: int, *stream: int) -> None:
    """Seed torch for one purpose, such as `seed_torch(seed, member)` before building a network."""
    torch.manual_seed(int(np.random.SeedSequence(seed, spawn_key=stream).generate_state(1)[0]))


def batches(rows: int, size: int, device: torch.device | str = "cpu") -> Sequence[torch.Tensor]:
    """Shuffled row numbers, in batches. A lone last row, which batch norm refuses, joins the one before."""
    edges = [edge for edge in range(size, rows, size) if edge < rows - 1]
    return torch.randperm(rows, device=device).tensor_split(edges)


def train(
    model: nn.Module,
    parts: Sequence[Stateful],
    run_epoch: Callable[[int], Mapping[str, float | torch.Tensor]],
    *,
    epochs: Iterable[int],
    seed: int,
    resume: ResumeSlot | None = None,
    label: str = "training",
    save_every: float = 30.0,
) -> Iterator[tuple[int, History]]:
    """Call `run_epoch(1)`, `run_epoch(2)`, ..., and yield `(epoch, history)` after each of `epochs`.

    `run_epoch` starts with the model in training mode and returns the epoch's figures. It should sum
    them as tensors, so that a GPU is waited for once an epoch. At a yield the model is in eval mode.

    All that changes between epochs must be in `model` or `parts` (optimizers and schedulers), which go
    to `resume` about every `save_every` seconds. Torch is seeded anew from `(seed, epoch)`, so a resumed
    run equals an unbroken one bit for bit, whatever the caller does between yields.
    """
    wanted = sorted(set(epochs))
    if not wanted:
        return
    stateful: list[Stateful] = [model, *parts]
    history = _restore(stateful, resume, wanted[0])
    if history:
        log.info("%s: resuming after epoch %d", label, len(history))
    save_at = time.monotonic() + save_every
    for stop in wanted:
        for epoch in range(len(history) + 1, stop + 1):
            seed_torch(seed, epoch, 0)
            model.train()
            with _flushing_denormals():
                figures = {name: _number(value) for name, value in run_epoch(epoch).items()}
            history.append({"epoch": epoch, **figures})
            if epoch % math.ceil(wanted[-1] / 10) == 0 or epoch == wanted[-1]:
                shown = "".join(f", {name} {value:.3g}" for name, value in list(figures.items())[:4])
                log.info("%s: epoch %d of %d%s", label, epoch, wanted[-1], shown)
            if resume is not None and (started := time.monotonic()) >= save_at:
                resume.save(pack_nested({"history": history, "states": [s.state_dict() for s in stateful]}))
                # A paper-sized state is half a gigabyte: keep saving to a small share of the time.
                save_at = time.monotonic() + save_every * max(1.0, time.monotonic() - started)
        model.eval()
        yield stop, list(history)


def _number(value: float | torch.Tensor) -> float:
    return float(value.detach() if isinstance(value, torch.Tensor) else value)


def _restore(stateful: Sequence[Stateful], resume: ResumeSlot | None, first_wanted: int) -> History:
    blob = resume.load() if resume is not None else None
    if blob is None:
        return []
    saved = unpack_nested(blob)
    if len(saved["history"]) > first_wanted:
        return []
    for part, state in zip(stateful, saved["states"], strict=True):
        part.load_state_dict(state)
    return saved["history"]


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Decaying optimizer moments become denormal, which some processors handle a hundred times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)

"""Tensors and JSON metadata as safetensors bytes: loading them runs no code."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.torch
import torch


def pack(tensors: Mapping[str, torch.Tensor | np.ndarray], metadata: Any = None) -> bytes:
    """Named tensors or numeric arrays, such as a `state_dict`. Equal input gives equal bytes."""
    flat = {
        name: torch.tensor(np.array(value, order="C"))
        if isinstance(value, np.ndarray)
        else value.detach().cpu().contiguous()
        for name, value in tensors.items()
    }
    # One entry, because safetensors writes several in a random order.
    return safetensors.torch.save(flat, {"json": json.dumps(metadata)})


def unpack(blob: bytes) -> tuple[dict[str, torch.Tensor], Any]:
    """The tensors, on the CPU, and the metadata that `pack` was given."""
    return safetensors.torch.load(blob), read_metadata(blob)


def read_metadata(blob: bytes) -> Any:
    """The metadata alone. safetensors itself reads it only from a file."""
    length = int.from_bytes(blob[:8], "little")
    return json.loads(json.loads(blob[8 : 8 + length])["__metadata__"]["json"])


def pack_nested(state: Any) -> bytes:
    """Dicts, lists and tuples with tensors anywhere in them, such as an optimizer's state."""
    tensors: dict[str, torch.Tensor] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            name = str(len(tensors))
            tensors[name] = value
            return {"tensor": name}
        if isinstance(value, Mapping):
            return {"dict": [[key, encode(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return {"list" if isinstance(value, list) else "tuple": [encode(item) for item in value]}
        return value.item() if isinstance(value, np.generic) else value

    skeleton = encode(state)
    return pack(tensors, skeleton)


def unpack_nested(blob: bytes) -> Any:
    """What `pack_nested` was given."""
    tensors, skeleton = unpack(blob)

    def decode(value: Any) -> Any:
        match value:
            case {"tensor": name}:
                return tensors[name]
            case {"dict": pairs}:
                return {key: decode(item) for key, item in pairs}
            case {"list": items}:
                return [decode(item) for item in items]
            case {"tuple": items}:
                return tuple(decode(item) for item in items)
        return value

    return decode(skeleton)

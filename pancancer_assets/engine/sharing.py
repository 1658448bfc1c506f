"""One copy in memory of a large matrix that many workers read, such as a cohort's expression."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from filelock import FileLock

SHARED_ABOVE_BYTES = 2**27


def shared(file: Path, rows: int, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """The first worker to ask writes the float32 blocks to the file. All map it, read-only."""
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            with (draft := file.with_suffix(".draft")).open("wb") as stream:
                stream.writelines(block.data for block in blocks)
            draft.replace(file)
    return np.asarray(np.memmap(file, np.float32, "r")).reshape(rows, -1)

"""A table's partitions, read on demand."""

import shutil
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import pandas as pd


class Cell(NamedTuple):
    """One partition. A dimension that the table lacks is None."""

    fold: str | None = None
    epoch: int | None = None
    sample: str | None = None

    @property
    def key(self) -> str | None:
        """Its fold or its sample. No table has both."""
        return self.fold or self.sample

    def overlaps(self, other: Cell) -> bool:
        return all(a is None or b is None or a == b for a, b in zip(self, other, strict=True))

    def __str__(self) -> str:
        return "/".join(f"{key}={value}" for key, value in self._asdict().items() if value is not None)


@dataclass(frozen=True)
class Partitions:
    """For tables too large to read whole, such as checkpoints and activations."""

    files: dict[Cell, str]
    reader: Callable[[Sequence[str], Sequence[str] | None], pd.DataFrame]

    @property
    def folds(self) -> list[str]:
        return list(dict.fromkeys(cell.fold for cell in self.files if cell.fold is not None))

    @property
    def epochs(self) -> list[int]:
        return sorted({cell.epoch for cell in self.files if cell.epoch is not None})

    def read(
        self,
        fold: str | None = None,
        epoch: int | None = None,
        columns: Sequence[str] | None = None,
        sample: str | None = None,
    ) -> pd.DataFrame:
        wanted = Cell(fold, epoch, sample)
        return self.reader([file for cell, file in self.files.items() if cell.overlaps(wanted)], columns)


@dataclass(frozen=True)
class Workplace:
    """For a step that runs outside programs.

    `folder` is this partition's own. It outlasts a crash, and is removed once the step has returned.
    What is put in `shared`, its parent, stays. `versions` and `commands` are for `provenance`.
    """

    folder: Path
    versions: dict[str, str] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)

    @property
    def shared(self) -> Path:
        return self.folder.parent

    def clear(self) -> None:
        """Renamed first, so that a crash cannot leave half of the folder to be resumed from."""
        if self.folder.exists():
            aside = self.folder.rename(self.shared / uuid.uuid4().hex[: len(self.folder.name)])
            shutil.rmtree(aside, ignore_errors=True)


class ResumeSlot(Protocol):
    """Holds the latest state of unfinished work. Only work with the same fingerprint finds it."""

    def save(self, state: bytes) -> None: ...

    def load(self) -> bytes | None: ...

"""Compute the partitions that a plan finds missing. Assets call this, and so can a notebook."""

import copy
import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from pancancer_assets.engine import sharing
from pancancer_assets.engine.catalogue import Catalogue
from pancancer_assets.engine.plan import Plan, fingerprint
from pancancer_assets.engine.step import Assembled, IfPresent, Matrix, Setting, Step
from pancancer_assets.engine.tasks import Task, due
from pancancer_assets.errors import InputError
from pancancer_assets.lake.declare import Table
from pancancer_assets.lake.layout import WORK
from pancancer_assets.lake.parquet import checked, read_parquet, row_groups, to_frame
from pancancer_assets.lake.partitions import Cell, Partitions, Workplace
from pancancer_assets.lake.receipts import Receipt, ResumeFile, save_receipt, store_partition
from pancancer_assets.lake.vectors import to_matrix
from pancancer_assets.methods.threads import scipy_on_one_thread
from pancancer_assets.study.schema import Study
from pancancer_assets.study.sources import download_for

log = logging.getLogger(__name__)


class Build(Plan):
    """A plan that can act. `computed` lists what it had to compute, in order.

    It computes in this process, unless a pool has made itself the `delegate`.
    """

    def __init__(self, study: Study, lake: str | Path, catalogue: Catalogue) -> None:
        super().__init__(study, lake, catalogue)
        self.run_id: str | None = None
        self.computed: list[tuple[Step, Cell]] = []
        self.delegate: Callable[[Step, Sequence[Cell]], list[tuple[Step, Cell]]] | None = None
        self.commons: Path | None = None
        """Where workers keep the large matrices that they share."""
        self._assembled: dict[Assembled, tuple[list[tuple[Cell, str]], Any]] = {}

    def copy(self) -> Self:
        """One that knows what this does, for another thread or process."""
        other = copy.copy(self)
        other._inputs, other._receipts = dict(self._inputs), dict(self._receipts)
        other.computed, other.delegate, other._assembled = [], None, {}
        return other

    def read(self, table: str, fold: str | None = None, epoch: int | None = None) -> pd.DataFrame:
        """A table or some of its partitions, computed first if need be."""
        within = Cell(fold, epoch)
        self.ensure(self.graph.makers[table], self.graph.cells_of(table, within))
        return self._partitions(table, [within]).read()

    def ensure(self, step: Step, cells: Sequence[Cell]) -> None:
        """Make these partitions fresh, and first whatever they read."""
        if self.delegate:
            self.computed += self.delegate(step, cells)
            self.look_again()
            return
        tasks = due(self, {step: cells})
        self.gather({task.step for task in tasks})
        for task in tasks:
            self.look_again()
            if missing := tuple(cell for cell in task.cells if not self.receipt(task.step, cell)):
                self.computed += [(task.step, made.cell) for made in self.compute(Task(task.step, missing))]
        self.look_again()

    def check_inputs(self, steps: Iterable[Step], refresh: bool = False) -> None:
        """Download and hash first, so that a wrong path fails now and not after hours of training."""
        for path in self.graph.inputs(steps):
            if refresh or not path.exists():
                self.download(path, refresh=refresh)
            self.input_digest(path)

    def gather(self, steps: Iterable[Step]) -> None:
        """Download the public sources that these steps read and the machine lacks."""
        for path in self.graph.inputs(steps):
            if not path.exists():
                self.download(path)

    def download(self, path: Path, refresh: bool = False) -> None:
        """Fetch an input that is a public source."""
        if download := download_for(path):
            from pancancer_assets.downloads.fetch import fetch

            fetch(download, refresh=refresh)

    @scipy_on_one_thread()
    def compute(self, task: Task) -> list[Receipt]:
        """Call a step whose tables are fresh, and store what it gives."""
        step, made = task.step, []
        log.debug("Computing %s", task)
        wanted = {cell: self.ingredients(step, cell) or {} for cell in task.cells}
        resume = ResumeFile(self.store, fingerprint(wanted[task.cells[-1]]))
        work = Workplace(self.store.local / WORK / resume.fingerprint)
        started = time.perf_counter()
        for cell, result in self._call(step, list(task.cells), resume, work):
            work.clear()  # First, since it may be from an input that changed.
            self._refuse_changed_inputs(step, cell)
            made.append(self._store(step, cell, wanted.pop(cell), result, started, work))
            started = time.perf_counter()
        if wanted:
            raise ValueError(f"{step.name} gave nothing for {', '.join(map(str, wanted))}")
        if "resume" in step.provided:
            resume.clear()
        self.trust(made)
        return made

    def _call(
        self, step: Step, cells: list[Cell], resume: ResumeFile, work: Workplace
    ) -> Iterator[tuple[Cell, Any]]:
        fold, epoch, _ = cells[0]
        provided: dict[str, Any] = {
            "fold": fold,
            "epoch": epoch,
            "epochs": [cell.epoch for cell in cells],
            "resume": resume,
        }
        provided |= {"work": work, **self.graph.own_settings(step, cells[0])}
        arguments = {key: self.graph.settings[step][key] for key in step.settings}
        arguments |= {key: provided[key] for key in step.provided}
        for name, read in step.reads.items():
            partitions = self._partitions(name, cells) if name in self.graph.makers else None
            arguments[name] = partitions if read.lazy or partitions is None else partitions.read()
        arguments |= {name: self._assemble(part, cells) for name, part in step.assembled.items()}
        if "epochs" in step.provided:
            yield from ((Cell(fold, epoch), result) for epoch, result in step.function(**arguments))
        else:
            yield cells[0], step.function(**arguments)

    def _assemble(self, part: Table | Matrix | IfPresent | Setting | Assembled, cells: list[Cell]) -> Any:
        """An object of the whole study is kept while its files stay the same. A fold's is made anew."""
        if isinstance(part, Table):
            return self._partitions(part.name, cells).read()
        if isinstance(part, Matrix):
            return self._matrix(part)
        if isinstance(part, Setting):
            return part.of(self.study)
        if isinstance(part, IfPresent):
            return self._partitions(part.name, cells) if part.name in self.graph.makers else None
        names = [table.name for table in part.all_of(Table)] + [each.name for each in part.all_of(IfPresent)]
        tables = [self._partitions(name, cells) for name in names if name in self.graph.makers]
        files = [file for table in tables for file in table.files.items()]
        kept_files, value = self._assembled.get(part, (None, None))
        if kept_files != files:
            value = part.function(*(self._assemble(inner, cells) for inner in part.parts))
            if not any(cell.fold for cell, _ in files):
                self._assembled[part] = files, value
        return value

    def _matrix(self, part: Matrix) -> np.ndarray:
        (file,) = self.files(part.table.name).values()
        groups = row_groups(self.store.fs, self.store.url_of(file.name), [part.column])
        blocks = (to_matrix(to_frame(group)[part.column]) for group in groups)
        if self.commons and file.size > sharing.SHARED_ABOVE_BYTES:
            return sharing.shared(self.commons / file.digest, file.rows, blocks)
        matrix = np.concatenate(list(blocks))
        matrix.flags.writeable = False
        return matrix

    def _partitions(self, table: str, cells: Iterable[Cell]) -> Partitions:
        files = {
            at: self.store.url_of(file.name) for cell in cells for at, file in self.files(table, cell).items()
        }
        return Partitions(files, partial(self._read, table))

    def _read(self, table: str, urls: Sequence[str], columns: Sequence[str] | None) -> pd.DataFrame:
        if urls:
            return read_parquet(self.store.fs, urls, columns)
        empty = checked(self.graph.tables[table], pd.DataFrame())
        return to_frame(empty.select(columns) if columns else empty)

    def _refuse_changed_inputs(self, step: Step, cell: Cell) -> None:
        for path in self.graph.inputs([step], [cell]):
            if self.store.digests.of_input(path) != self.input_digest(path):
                raise InputError(f"{path} changed during the run. Run again once it is saved.")

    def _store(
        self,
        step: Step,
        cell: Cell,
        ingredients: dict[str, Any],
        result: Any,
        started: float,
        work: Workplace,
    ) -> Receipt:
        name = fingerprint(ingredients)
        files = {
            table.name: store_partition(self.store, table, cell, name, frame)
            for table, frame in zip(step.tables, result if len(step.tables) > 1 else [result], strict=True)
        }
        seconds = round(time.perf_counter() - started, 3)
        seed, versions = self.study.seed, packages() | work.versions
        receipt = Receipt(
            step.name, name, ingredients, files, seed, versions, self.run_id, now(), seconds, work.commands
        )
        save_receipt(self.store, receipt)
        return receipt


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@cache
def packages() -> dict[str, str]:
    """The installed versions of pancancer and of what it depends on."""
    required = [line for line in metadata.requires("pancancer") or [] if "extra ==" not in line]
    names = ["pancancer", *(re.split(r"[^\w-]", line)[0] for line in required)]
    return {name: found.version for name in names for found in metadata.distributions(name=name)}

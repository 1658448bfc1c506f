"""Run a build's tasks side by side, in worker processes on this machine.

Each worker has one thread and no GPU, so a result does not depend on how many workers there are. A step
that gains from threads runs alone instead, in a process that has every core and the GPU.
"""

import logging
import os
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from queue import Empty
from statistics import fmean, median_low
from typing import Any, Self

from pancancer_assets.engine import machine, worker
from pancancer_assets.engine.build import Build
from pancancer_assets.engine.step import Step
from pancancer_assets.engine.tasks import Task, chain_lengths, due, read_by
from pancancer_assets.engine.versions import reached
from pancancer_assets.errors import RunError
from pancancer_assets.lake.digests import files_under
from pancancer_assets.lake.partitions import Cell
from pancancer_assets.lake.receipts import Receipt

log = logging.getLogger(__name__)

_COPIES = 3
"""A task is taken to need this many times the bytes that it reads, and once those that workers share."""
_COMMONS = "shared-"
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
"""loky would take a worker's imports and cohort for a leak, and start it again."""
_RELAY_SECONDS = 0.5
_LEAST_TIMED = 0.1


@dataclass(frozen=True)
class Progress:
    """`seconds_left` is None until a tenth of the tasks have been timed."""

    done: int
    total: int
    seconds_left: float | None


class Pool:
    """Computes for a build, inside `with`. No process starts until there is work, and none outlives it.

    It works ahead on what it is told of, in a thread of its own. After a failure, what does not read the
    failed task goes on.
    """

    def __init__(self, build: Build, jobs: int | None = None) -> None:
        self.build, self.jobs = build, jobs or machine.default_jobs()
        self._memory = machine.free_memory() - self.jobs * machine.WORKER_BYTES
        self._changed = threading.Condition()
        self._closed = False
        self._waiting: dict[Task, set[Task]] = {}
        self._running: dict[Task, tuple[Future[list[Receipt]], int]] = {}
        self._ended: dict[Task, BaseException | None] = {}
        self._rank: dict[Task, tuple[bool, int]] = {}
        self._computed: list[tuple[Step, Cell]] = []
        self._seconds: dict[Step, list[float]] = defaultdict(list)
        self._executors: dict[bool, Any] = {}
        self._threads: list[threading.Thread] = []
        self.listeners: list[Callable[[Progress], None]] = []

    def start(self, wanted: Mapping[Step, Sequence[Cell]], first: Sequence[Step] = ()) -> None:
        """Begin on these partitions. `first` go before the others, and then the longest chains of tasks."""
        self._await(list(self._waiting) + list(self._running))
        self.build.look_again()
        if not (tasks := due(self.build, wanted)):
            return
        self.build.gather({task.step for task in tasks})
        urgent = set(self.build.graph.with_upstream(first))
        self._rank = {task: (task.step in urgent, length) for task, length in chain_lengths(tasks).items()}
        self._plan = self.build.copy()  # This thread's build is not safe for another to use.
        self._plan.commons = self._commons
        self._waiting, self._ended = tasks, {}
        self._threads.append(threading.Thread(target=self._schedule, daemon=True))
        self._threads[-1].start()

    def finish(self, step: Step, cells: Sequence[Cell]) -> list[tuple[Step, Cell]]:
        """Wait for these partitions. Returns what was computed for them and was not returned before."""
        if not self._tasks_of(step, cells):
            if all(self.build.receipt(step, cell) for cell in cells):
                return []
            self.start({step: cells})
        own = self._tasks_of(step, cells)
        self._await(own)
        if error := next(filter(None, map(self._ended.get, own)), None):
            raise error
        behind = set(self.build.graph.with_upstream([step]))
        with self._changed:
            computed = [each for each in self._computed if each[0] in behind]
            self._computed = [each for each in self._computed if each[0] not in behind]
        return computed

    def has_finished(self, steps: Sequence[Step]) -> bool:
        """Whether these steps had work to do, and all of it has succeeded."""
        ends = [self._ended.get(task, True) for task in self._rank if task.step in steps]
        return bool(ends) and not any(ends)

    def __enter__(self) -> Self:
        self.build.delegate = self.finish
        return self

    def __exit__(self, *_: object) -> None:
        self.build.delegate = None
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)
        for thread in self._threads:
            thread.join()
        if self._threads:
            shutil.rmtree(self._commons, ignore_errors=True)  # NFS may still hold a mapped file.

    def _tasks_of(self, step: Step, cells: Sequence[Cell]) -> list[Task]:
        """None unless they cover all that is missing."""
        tasks = [task for task in self._rank if task.step is step and not set(task.cells).isdisjoint(cells)]
        others = set(cells).difference(*(task.cells for task in tasks))
        return tasks if all(self.build.receipt(step, cell) for cell in others) else []

    def _await(self, tasks: Sequence[Task]) -> None:
        with self._changed:
            self._changed.wait_for(lambda: all(task in self._ended for task in tasks))

    def _schedule(self) -> None:
        with self._changed:
            try:
                while not self._closed and (self._waiting or self._running):
                    before = len(self._ended)
                    self._collect()
                    self._hand_out()
                    if not self._ended:
                        self._warm_up()
                    if len(self._ended) == before:
                        self._changed.wait_for(self._has_news)
                    else:
                        for listener in self.listeners:
                            listener(self._progress())
                        self._changed.notify_all()
            except BaseException as error:  # Or whoever waits would wait for ever.
                self._ended |= dict.fromkeys([*self._waiting, *self._running], error)
                self._waiting, self._running = {}, {}
                self._changed.notify_all()

    def _warm_up(self) -> None:
        """A run starts with one or two tasks. Meanwhile the idle workers import what training will need."""
        ahead = [task for task in self._waiting if self._rank[task][0] and task.cells[0].fold]
        steps = dict.fromkeys(task.step for task in ahead)
        modules = list(dict.fromkeys(each.module for step in steps for each in reached(step.code)))
        for _ in range(min(self.jobs - len(self._running), len(ahead))):
            self._executor(False).submit(worker.warm_up, modules)

    def _has_news(self) -> bool:
        return self._closed or any(future.done() for future, _ in self._running.values())

    def _collect(self) -> None:
        for task in [task for task, (future, _) in self._running.items() if future.done()]:
            future, _ = self._running[task]
            if isinstance(error := future.exception(), BrokenExecutor):
                raise RunError(
                    f"A worker died during {' or '.join(map(str, self._running))}, most likely for want of "
                    "memory. Finished work is kept: run again with fewer --jobs, or with more memory."
                )
            del self._running[task]
            self._ended[task] = error
            if error and task.cells[0].sample:  # The other samples go on, which can take days.
                log.warning("%s failed: %s", task, error)
            if not error:
                self._plan.trust(receipts := future.result())
                self._computed += [(task.step, receipt.cell) for receipt in receipts]
                self._seconds[task.step].append(sum(receipt.seconds for receipt in receipts))

    def _hand_out(self) -> None:
        ready = [task for task, before in self._waiting.items() if before <= self._ended.keys()]
        self._plan.look_again()
        for task in sorted(ready, key=self._rank.__getitem__, reverse=True):
            error = next(filter(None, map(self._ended.get, self._waiting[task])), None)
            if not error and len(self._running) == self.jobs:
                return
            missing = tuple(cell for cell in task.cells if error or not self._plan.receipt(task.step, cell))
            if error or not missing:
                self._ended[task] = error
            elif not self._submit(task, missing):
                return
            del self._waiting[task]

    def _submit(self, task: Task, cells: tuple[Cell, ...]) -> bool:
        """Unless it must wait for others to end, for their cores or their memory."""
        plan, step = self._plan, task.step
        read = [receipt for key in read_by(plan, task) if (receipt := plan.receipt(*key))]
        inputs = {path: plan.input_digest(path) for path in plan.graph.inputs([step], cells)}
        copies = dict.fromkeys(step.upstream, 1) | dict.fromkeys(step.reads, _COPIES)
        need = sum(file.size * copies.get(name, 0) for each in read for name, file in each.files.items())
        need += _COPIES * sum(file.stat().st_size for path in inputs for file in files_under(path))
        held = sum(taken for _, taken in self._running.values())
        alone = any(self._is_threaded(each) for each in (task, *self._running))
        if self._running and (alone or held + need > self._memory):
            return False
        future = self._executor(self._is_threaded(task)).submit(
            worker.work, step.name, cells, read, inputs, self.build.run_id
        )
        self._running[task] = future, need
        future.add_done_callback(self._wake)
        return True

    def _is_threaded(self, task: Task) -> bool:
        return bool(task.step.threaded and task.step.threaded(self.build.study))

    def _wake(self, _: Future[Any]) -> None:
        with self._changed:
            self._changed.notify_all()

    def _executor(self, threaded: bool) -> Any:
        from loky import ProcessPoolExecutor

        if threaded not in self._executors:
            threads = os.environ.get("OMP_NUM_THREADS", str(machine.cores())) if threaded else "1"
            self._executors[threaded] = ProcessPoolExecutor(
                1 if threaded else self.jobs,
                initializer=worker.start,
                initargs=(self._plan.copy(), self._messages, os.getpid()),
                env=dict.fromkeys(worker.THREAD_VARIABLES, threads)
                | ({} if threaded else {"CUDA_VISIBLE_DEVICES": ""})
                | _NO_RESTARTS,
            )
        return self._executors[threaded]

    @cached_property
    def _commons(self) -> Path:
        """The study's lock is held, so any such folder that is there is a killed run's."""
        scratch = self.build.store.scratch
        scratch.mkdir(parents=True, exist_ok=True)
        for left in scratch.glob(f"{_COMMONS}*"):
            shutil.rmtree(left, ignore_errors=True)
        return Path(tempfile.mkdtemp(prefix=_COMMONS, dir=scratch))

    @cached_property
    def _messages(self) -> Any:
        """What the workers log is logged again here."""
        from loky.backend import get_context

        queue = get_context().Queue()

        def relay() -> None:
            while not self._closed:
                with suppress(Empty):
                    record = queue.get(timeout=_RELAY_SECONDS)
                    if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                        logger.handle(record)

        threading.Thread(target=relay, daemon=True).start()
        return queue

    def _progress(self) -> Progress:
        """A task is expected to take as long as its step's others did, or else as the average step's."""
        left = [*self._waiting, *self._running]
        typical = {step: median_low(seconds) for step, seconds in self._seconds.items()}
        if not typical or len(self._ended) < _LEAST_TIMED * len(self._rank):
            return Progress(len(self._ended), len(self._rank), None)
        average = fmean(typical.values())
        seconds = sum(typical.get(task.step, average) for task in left) / self.jobs
        return Progress(len(self._ended), len(self._rank), seconds)

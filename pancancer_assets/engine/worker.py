"""A worker process of the pool: it holds one build, and computes the tasks that it is handed."""

import gc
import logging
import os
import pickle
import signal
import threading
import time
from contextlib import suppress
from importlib import import_module
from logging.handlers import QueueHandler
from multiprocessing.queues import Queue
from pathlib import Path
from typing import Any

import psutil
import pyarrow

from pancancer_assets.engine.build import Build
from pancancer_assets.engine.tasks import Task
from pancancer_assets.lake.partitions import Cell
from pancancer_assets.lake.receipts import Receipt

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_WATCH_SECONDS = 0.2

_build: Build


def start(build: Build, messages: Queue[Any], parent: int) -> None:
    global _build
    _build = build
    gc.set_threshold(20_000)  # By default, collecting takes a tenth of the time of the large imports.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C, and stops its workers.
    logger = logging.getLogger("pancancer_assets")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(QueueHandler(messages))
    threading.Thread(target=_die_with, args=[parent], daemon=True).start()


def warm_up(modules: list[str]) -> None:
    for module in modules:
        import_module(module)


def work(
    name: str,
    cells: tuple[Cell, ...],
    read: list[Receipt],
    inputs: dict[Path, str],
    run_id: str | None,
) -> list[Receipt]:
    """The pool has checked what the task reads, and hashed the inputs, so that is not done again."""
    (step,) = (step for step in _build.graph.steps if step.name == name)
    _build.run_id = run_id
    _build.trust(read, inputs)
    try:
        made = _build.compute(Task(step, cells))
    except Exception as error:
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:  # The pool could not read it, and would take this worker for dead.
            raise RuntimeError(f"{type(error).__name__}: {error}") from error
        raise
    pyarrow.default_memory_pool().release_unused()
    return made


def _die_with(parent: int) -> None:
    """A run that is killed outright cannot stop its workers, nor the programs that they started."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    for program in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            program.kill()
    os._exit(1)

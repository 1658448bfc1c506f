"""Time one side of a case in a process of its own, and judge what was found."""

import multiprocessing
import os
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil

GB_PER_RSS_UNIT = 1e-9 if sys.platform == "darwin" else 1024e-9


@dataclass(frozen=True)
class Measured:
    """What one side took, and the result that it returned or printed."""

    seconds: float
    cpu_seconds: float
    peak_gb: float
    value: Any = None

    def times(self, factor: float) -> Measured:
        """The time for `factor` times as much of the same work."""
        return replace(self, seconds=self.seconds * factor, cpu_seconds=self.cpu_seconds * factor)

    @classmethod
    def total(cls, parts: Sequence[Measured]) -> Measured:
        """The parts one after another."""
        seconds, cpu_seconds = sum(part.seconds for part in parts), sum(part.cpu_seconds for part in parts)
        return cls(seconds, cpu_seconds, max(part.peak_gb for part in parts))

    def __str__(self) -> str:
        return f"{duration(self.seconds)} ({duration(self.cpu_seconds)} CPU, {self.peak_gb:.1f} GB)"


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.2f} s"


class Clock:
    """Adds up the time spent inside `with clock():`, so that imports and set-up are left out."""

    seconds = cpu_seconds = 0.0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.seconds += time.perf_counter() - wall
        self.cpu_seconds += time.process_time() - cpu


@dataclass(frozen=True)
class Finding:
    """A line of the results. `met` is None where there is nothing that it must meet."""

    label: str
    shown: str
    target: str = ""
    met: bool | None = None


def at_least(label: str, value: float, must: float, unit: str = "", detail: str = "") -> Finding:
    return Finding(label, f"{value:.3g}{unit} {detail}", f"at least {must:.3g}{unit}", bool(value >= must))


def at_most(label: str, value: float, must: float, unit: str = "", detail: str = "") -> Finding:
    return Finding(label, f"{value:.3g}{unit} {detail}", f"at most {must:.3g}{unit}", bool(value <= must))


def speedup(label: str, plain: Measured, product: Measured, must: float, rival: str = "plain") -> Finding:
    detail = f"\n{rival}: {plain}\nproduct: {product}"
    return at_least(label, plain.seconds / product.seconds, must, "x", detail)


class Skipped(Exception):
    """The case cannot run here. The message says what it lacks."""


@dataclass(frozen=True)
class Bench:
    """What a case is given: a scratch folder, one for `inputs` that may outlive the run, and a size."""

    folder: Path
    inputs: Path
    scale: float = 1.0
    data: Path | None = None

    def sized(self, full: int, least: int = 1) -> int:
        return max(round(full * self.scale), least)

    def real_study(self, name: str) -> Path:
        """A study file in `studies/`, beside the folder of real data."""
        if self.data is None:
            raise Skipped("needs real cohorts: set PANCANCER_TEST_DATA")
        return self.data.resolve().parent / "studies" / f"{name}.yaml"

    def measure(self, side: Callable[..., Any], *arguments: Any) -> Measured:
        """Call `side(clock, *arguments)` in a new process.

        A child's peak memory starts from its parent's, so import large libraries only inside a side.
        """
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_clocked, side, arguments).result()

    def command(self, *arguments: object, environment: Mapping[str, str] | None = None) -> Measured:
        """Run a program to its end. The peak is that of all its processes together."""
        words, log = [str(argument) for argument in arguments], self.folder / "command.log"
        with log.open("wb") as output:
            started = time.perf_counter()
            child = subprocess.Popen(
                words,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env={**os.environ, **(environment or {})},
            )
            with _watching_memory(child.pid) as peaks:
                _, status, usage = os.wait4(child.pid, 0)
            seconds, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        printed = log.read_text(errors="replace")
        if child.returncode:
            raise RuntimeError(f"{' '.join(words)} ended with {child.returncode}:\n{printed[-3000:]}")
        peak = max([usage.ru_maxrss * GB_PER_RSS_UNIT, *peaks])
        return Measured(seconds, usage.ru_utime + usage.ru_stime, peak, printed)

    def pancancer(self, *arguments: object) -> Measured:
        return self.command(Path(sys.executable).with_name("pancancer"), *arguments)


@contextmanager
def _watching_memory(pid: int) -> Iterator[list[float]]:
    """The gigabytes of a process and its children, each second. On Linux, shared pages count once."""
    seen, ended = [], threading.Event()

    def watch() -> None:
        while not ended.wait(1):
            with suppress(psutil.Error):
                parent = psutil.Process(pid)
                family = [each.memory_full_info() for each in (parent, *parent.children(recursive=True))]
                seen.append(sum(getattr(memory, "pss", memory.rss) for memory in family) / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    yield seen
    ended.set()


def _clocked(side: Callable[..., Any], arguments: tuple[Any, ...]) -> Measured:
    clock = Clock()
    value = side(clock, *arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * GB_PER_RSS_UNIT
    return Measured(clock.seconds, clock.cpu_seconds, peak, value)

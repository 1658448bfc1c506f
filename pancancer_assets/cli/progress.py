"""A run's progress, on standard error."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from pancancer_assets.engine.messages import logging_to
from pancancer_assets.study.estimate import duration

if TYPE_CHECKING:
    from pancancer_assets.engine.pool import Progress

QUIET_SECONDS = 5


class _Display(logging.Handler):
    """A terminal gets a bar with the latest message. A log file gets a line every few seconds."""

    def __init__(self, bar: Bar, name: str) -> None:
        super().__init__()
        self.bar = bar
        self.task = bar.add_task(name, total=None, message="", left="")
        self.started = time.monotonic()
        self.printed = -QUIET_SECONDS * 1.0
        self.state = ""

    def emit(self, record: logging.LogRecord) -> None:
        message, elapsed = record.getMessage(), time.monotonic() - self.started
        self.bar.update(self.task, message=message[:50])
        if record.levelno >= logging.WARNING or (
            self.bar.disable and elapsed - self.printed >= QUIET_SECONDS
        ):
            minutes, seconds = divmod(int(elapsed), 60)
            self.bar.console.out(f"{minutes:3}:{seconds:02}  {self.state}{message}", highlight=False)
            self.printed = elapsed

    def advance(self, progress: Progress) -> None:
        left = f"about {duration(progress.seconds_left)} left" if progress.seconds_left else ""
        self.state = f"[{', '.join(filter(None, [f'{progress.done}/{progress.total}', left]))}]  "
        self.bar.update(self.task, completed=progress.done, total=progress.total, left=left)


@contextmanager
def progress(name: str) -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True)
    columns = [
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=16),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
        TextColumn("{task.fields[message]}", markup=False),
    ]
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        display = _Display(bar, name)
        with logging_to(display):
            yield display.advance

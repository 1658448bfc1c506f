"""`pancancer stack` and `pancancer worker`."""

import importlib.util
import os
import shlex
import signal
import socket
import sys
from pathlib import Path
from typing import Annotated

import typer

from pancancer_assets.errors import InputError


def stack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the servers keep their data.")],
    workers: Annotated[int, typer.Option(min=0, help="Workers to start on this machine.")] = 2,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Only this machine reaches the default.")
    ] = ("127.0.0.1"),
    postgres_port: Annotated[int, typer.Option(min=1, max=65535, help="PostgreSQL's port.")] = 54320,
    redis_port: Annotated[int, typer.Option(min=1, max=65535, help="Redis's port.")] = 63790,
) -> None:
    """Start PostgreSQL, Redis and Celery workers, and keep them running until Ctrl-C."""
    _require_extra()
    from pancancer_assets.defs.workers.stack import running_stack

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with running_stack(folder.resolve(), workers, host, postgres_port, redis_port) as settings:
        print(
            f"Ready. Before `pancancer run`, `ui` or `worker`:\n  source {shlex.quote(str(settings))}",
            flush=True,
        )
        signal.pause()


def worker() -> None:
    """Take folds from the Redis server that PANCANCER_BROKER names, one at a time."""
    _require_extra()
    from dagster_celery.tasks import create_task

    from pancancer_assets.defs.workers.celery import celery_app

    app = celery_app()
    create_task(app)
    name = f"pancancer-{os.getpid()}@{socket.gethostname()}"
    options = [
        "--concurrency=1",
        "--queues=dagster",
        "--without-gossip",
        "--without-mingle",
        "--loglevel=WARNING",
    ]
    app.worker_main(["--quiet", "worker", f"--hostname={name}", *options])


def _require_extra() -> None:
    if not importlib.util.find_spec("dagster_celery"):
        raise InputError("This needs the `cluster` extra: pip install '.[cluster]' in pancancer's folder.")

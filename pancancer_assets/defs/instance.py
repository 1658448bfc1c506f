"""The Dagster instance, and the locks that keep runs on it from harming or blocking each other."""

import os
import shutil
import socket
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import dagster as dg
import yaml
from filelock import FileLock, Timeout

from pancancer_assets.lake import DEFAULT_LAKE
from pancancer_assets.lake.store import Store, is_remote

DEFAULT_CONFIG = Path(__file__).with_name("dagster.yaml")
STUDY_TAG = "pancancer/study"
HOST_TAG = "pancancer/host"
DIED_TAG = "pancancer/died"
LOCK_TAG = "pancancer/lake"
START_SECONDS = 120
UNDER_WAY = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
UNFINISHED = [*UNDER_WAY, dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING]


def dagster_home(lake: str) -> Path:
    """`DAGSTER_HOME`; else `dagster_home` beside a lake called `data_lake`; else a folder in the lake."""
    if home := os.environ.get("DAGSTER_HOME"):
        return Path(home).expanduser().resolve()
    folder = Path(DEFAULT_LAKE if is_remote(lake) else lake).resolve()
    return folder.with_name("dagster_home") if folder.name == DEFAULT_LAKE else folder / "_dagster"


def open_instance(home: Path) -> dg.DagsterInstance:
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "open.lock"):  # Two processes that create the same databases can crash.
        config = home / "dagster.yaml"
        if not config.exists():
            shutil.copyfile(DEFAULT_CONFIG, home / "draft.yaml").replace(config)
        # Databases are created in several commits, so those of a killed first start are half made.
        if (unfinished := home / "creating").exists():
            for folder in ("history", "schedules"):
                shutil.rmtree(home / folder, ignore_errors=True)
        if not (home / "history").exists():
            unfinished.touch()
        # Whatever the instance's own settings: each process that copies a step's output reports Ctrl-C too.
        no_copies = {"compute_logs": yaml.safe_load(DEFAULT_CONFIG.read_text())["compute_logs"]}
        instance = dg.DagsterInstance.local_temp(str(home), overrides=no_copies)
        unfinished.unlink(missing_ok=True)
        return instance


@contextmanager
def quick_writes(instance: dg.DagsterInstance) -> Iterator[None]:
    """Keep Dagster's SQLite files open.

    Dagster connects anew for every event, and SQLite flushes a database whenever its last connection
    closes. An idle connection spares that flush, which is most of the cost of an event.
    """
    history = Path(instance.root_directory) / "history"
    with ExitStack() as held:
        for file in filter(Path.exists, [history / "runs.db", history / "runs" / "index.db"]):
            held.enter_context(closing(sqlite3.connect(file, timeout=60))).execute(
                "PRAGMA schema_version"
            ).fetchall()
        yield


@contextmanager
def alive(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Hold a lock for as long as a run's process lives, so that its death can be told."""
    with _life(instance, run_id), quick_writes(instance):
        instance.add_run_tags(run_id, {HOST_TAG: socket.gethostname()})
        yield


def clear_dead_runs(instance: dg.DagsterInstance) -> None:
    """Fail the runs whose process is gone. Dagster would leave them started, holding up its queue."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNDER_WAY)):
        run = record.dagster_run
        host = run.tags.get(HOST_TAG)
        never_began = host is None and time.time() - record.update_timestamp.timestamp() > START_SECONDS
        watched = host == socket.gethostname() or (never_began and STUDY_TAG in run.tags)
        if watched and _is_dead(instance, run.run_id):
            _fail(instance, run.run_id)


def clear_earlier_runs(instance: dg.DagsterInstance, store: Store) -> None:
    """For the holder of a study's lock: any other run that worked under it is dead, on whatever machine."""
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED, tags={LOCK_TAG: store.url})):
        _fail(instance, run.run_id)


def _fail(instance: dg.DagsterInstance, run_id: str) -> None:
    run = instance.get_run_by_id(run_id)
    if run and not run.is_finished:
        instance.add_run_tags(run_id, {DIED_TAG: "true"})
        instance.report_run_failed(run, "The run's process ended without finishing it.")


def _life(instance: dg.DagsterInstance, run_id: str) -> FileLock:
    return FileLock(Path(instance.root_directory) / "alive" / run_id)


def _is_dead(instance: dg.DagsterInstance, run_id: str) -> bool:
    try:
        with _life(instance, run_id).acquire(blocking=False):
            return True
    except Timeout:
        return False

"""The pool of workers, on a graph whose steps say where and when they ran."""

import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from itertools import combinations
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import psutil
import pytest

from pancancer_assets.engine import machine, sharing
from pancancer_assets.engine.build import Build
from pancancer_assets.engine.catalogue import Catalogue
from pancancer_assets.engine.pool import Pool
from pancancer_assets.engine.step import Assembled, BySample, Matrix, Seed, Setting, step
from pancancer_assets.errors import InputError, RunError
from pancancer_assets.lake.declare import FOLD, Table, number, text, vector
from pancancer_assets.lake.vectors import to_vectors
from pancancer_assets.study.load import load_study
from pancancer_assets_tests.defs import toy
from pancancer_assets_tests.defs.lab import Lab
from pancancer_assets_tests.programs import eventually

WHEN = [number("start", "Began."), number("end", "Ended."), text("threads", "Its threads.")]
FAILS, DIES, HANGS, ODD = 1, 2, 3, 4


class OddError(Exception):
    """Like many a library's, it cannot be unpickled."""

    def __init__(self, what, where):
        super().__init__(f"{what} in {where}")


def span(start):
    return pd.DataFrame([{"start": start, "end": time.time(), "threads": os.environ["OMP_NUM_THREADS"]}])


@step(Table("met", "Waits for another fold.", [FOLD], WHEN), group="training", over=toy.FOLDS)
def met(path: Annotated[Path, Setting("genes")], seed: Seed, fold: str):
    start = time.time()
    if seed == HANGS:
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    path.with_name(f"began{fold}").touch()
    if fold == "1" and seed == FAILS:
        raise InputError("fold 1 is bad")
    if seed == ODD:
        raise OddError("no luck", "fold")
    if seed == DIES:
        os.kill(os.getpid(), signal.SIGKILL)
    eventually(lambda: seed != HANGS and len(list(path.parent.glob("began*"))) > 1, pause=0.02)
    return span(start)


@step(Table("wide", "Threaded.", [FOLD], WHEN), group="training", over=toy.FOLDS, threaded=lambda _: True)
def wide(met: pd.DataFrame):
    start = time.time()
    time.sleep(0.05)
    return span(start)


def build_of(folder, seed=0):
    lab = Lab(folder, None)
    return Build(load_study(lab.study_file, [f"seed={seed}"]), lab.lake, Catalogue([met, wide]))


def overlap(rows):
    return [a.start < b.end and b.start < a.end for a, b in combinations(rows.itertuples(), 2)]


def test_folds_run_side_by_side_and_a_threaded_step_runs_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    build = build_of(tmp_path)
    with Pool(build, 2):
        alone, together = build.read("wide"), build.read("met")
    assert any(overlap(together)) and set(together["threads"]) == {"1"}
    assert sum(overlap(pd.concat([alone, together]))) == sum(overlap(together))
    assert set(alone["threads"]) == {"3"}


def test_a_task_waits_for_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 2 * machine.WORKER_BYTES + 1)
    build = build_of(tmp_path)
    for name in ("began8", "began9"):
        (tmp_path / name).touch()
    submitted = []
    with Pool(build, 2) as pool:
        pool.listeners.append(lambda _: submitted.append(len(pool._running)))
        build.read("met")
    assert max(submitted) == 1


def test_results_do_not_depend_on_the_workers(tmp_path):
    def digests(jobs):
        build = Lab(tmp_path / str(jobs), None).plan()
        with Pool(build, jobs) if jobs else nullcontext():
            build.read("total")
        return [file.digest for name in build.graph.tables for file in build.files(name).values()]

    assert digests(0) == digests(3) and len(digests(0)) == 14


def test_a_failure_keeps_the_other_folds(tmp_path):
    build = build_of(tmp_path, FAILS)
    with Pool(build, 2), pytest.raises(InputError, match="fold 1 is bad"):
        build.read("wide")
    build.look_again()
    assert [cell.fold for cell in build.files("wide")] == ["0", "2"]


def test_an_error_that_cannot_be_unpickled_keeps_its_message_and_place(tmp_path):
    build = build_of(tmp_path, ODD)
    with Pool(build, 1), pytest.raises(RuntimeError, match="OddError: no luck in fold") as raised:
        build.read("met")
    assert "in met" in str(raised.value.__cause__)


@step(
    Table("counted", "Fails.", [], [toy.VALUE]), group="training", over=BySample(lambda _: {"a": 1, "b": 2})
)
def counted(sample: int):
    raise InputError(f"bad reads {sample}")


def test_every_sample_that_fails_is_named(tmp_path, caplog):
    lab = Lab(tmp_path, None)
    build = Build(load_study(lab.study_file), lab.lake, Catalogue([counted]))
    with Pool(build, 1), pytest.raises(InputError):
        build.read("counted")
    assert "sample=a failed: bad reads 1" in caplog.text and "sample=b failed: bad reads 2" in caplog.text


def test_a_worker_that_dies_is_named(tmp_path):
    build = build_of(tmp_path, DIES)
    with Pool(build, 1), pytest.raises(RunError, match=r"died during met fold=0.*--jobs"):
        build.read("met")


def hang():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job would ignore it.
    with Pool(build := build_of(Path(sys.argv[1]), HANGS), 2):
        build.read("met")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_leaves_no_worker_and_no_program(tmp_path, how):
    code = f"from {__name__} import hang; hang()"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stderr=subprocess.DEVNULL) as run:
        eventually(lambda: len(list(tmp_path.glob("began*"))) == 2)
        family = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(how)
    assert len(family) >= 4

    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(is_gone, family)))


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_a_cgroup_limits_memory(tmp_path, line, file):
    for name, content in {
        "proc/self/cgroup": line,
        f"sys/fs/cgroup/{file}": "1000",
        "sys/fs/cgroup/memory.max": "max",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert machine.free_memory(tmp_path) == 1000


def test_slurm_and_memory_bound_the_workers(monkeypatch):
    monkeypatch.delenv(machine.JOBS_VARIABLE, raising=False)
    monkeypatch.setattr("loky.cpu_count", lambda: 32)
    monkeypatch.setattr(machine, "free_memory", lambda: 16 * 10**9)
    assert machine.default_jobs() == 8
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert machine.default_jobs() == 4


@step(Table("matrix", "Large.", [], [vector("values", "A row.")]), group="training")
def matrix():
    return pd.DataFrame({"values": to_vectors(np.ones((sharing.SHARED_ABOVE_BYTES // 4000 + 1, 1000)))})


def as_given(values):
    return values


@step(
    Table("mapped", "Seen.", [FOLD], [text("file", "Its file."), toy.VALUE]), group="training", over=toy.FOLDS
)
def mapped(values: Annotated[np.ndarray, Assembled(as_given, Matrix(matrix.tables[0], "values"))]):
    return pd.DataFrame([{"file": str(values.base.base.filename), "value": values.mean()}])


def test_workers_share_one_copy_of_a_large_matrix_which_is_gone_afterwards(tmp_path):
    lab = Lab(tmp_path, None)
    build = Build(load_study(lab.study_file), lab.lake, Catalogue([matrix, mapped]))
    with Pool(build, 2):
        ((file, value),) = build.read("mapped")[["file", "value"]].drop_duplicates().to_numpy()
    assert value == 1 and not Path(file).parent.exists()

"""PostgreSQL, Redis and Celery workers on one machine, each behind a generated password."""

import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from pancancer_assets.defs.instance import DEFAULT_CONFIG, open_instance
from pancancer_assets.defs.workers import BROKER_VARIABLE
from pancancer_assets.errors import InputError, RunError

POSTGRES_VARIABLE = "PANCANCER_POSTGRES"
START_SECONDS = 60


@contextmanager
def running_stack(
    folder: Path, workers: int, host: str, postgres_port: int, redis_port: int
) -> Iterator[Path]:
    """Yields a shell file that points commands at the stack."""
    for port in (postgres_port, redis_port):
        require_free_port(host, port)
    folder.mkdir(parents=True, exist_ok=True)
    secret = folder / "password"
    if any(folder.iterdir()) and not (secret.exists() and (folder / "dagster_home").exists()):
        raise InputError(f"{folder} is not a folder that `pancancer stack` made. Name a new or empty one.")
    password = secret.read_text() if secret.exists() else secrets.token_hex(24)
    _write_private(secret, password)
    address = socket.gethostname() if host == "0.0.0.0" else host
    environment = {
        "DAGSTER_HOME": str(_dagster_home(folder)),
        POSTGRES_VARIABLE: f"postgresql+psycopg2://pancancer:{password}@{address}:{postgres_port}/postgres",
        BROKER_VARIABLE: f"redis://:{password}@{address}:{redis_port}/0",
    }
    os.environ.update(environment)
    with ExitStack() as servers:
        servers.enter_context(_postgres(folder, host, postgres_port, password))
        servers.enter_context(_redis(folder, host, redis_port, password))
        open_instance(Path(environment["DAGSTER_HOME"])).dispose()
        threads = {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // max(1, workers)))}
        for number in range(workers):
            command = [sys.executable, "-m", "pancancer_assets.cli", "worker"]
            servers.enter_context(_process(command, folder / f"worker{number}.log", env=threads | os.environ))
        exports = "".join(f"export {key}={shlex.quote(value)}\n" for key, value in environment.items())
        yield _write_private(folder / "env.sh", exports)


def require_free_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another port.") from None


def _dagster_home(folder: Path) -> Path:
    config = folder / "dagster_home" / "dagster.yaml"
    if not config.exists():
        storage = {"storage": {"postgres": {"postgres_url": {"env": POSTGRES_VARIABLE}}}}
        config.parent.mkdir(exist_ok=True)
        config.write_text(f"{DEFAULT_CONFIG.read_text()}\n{yaml.safe_dump(storage)}")
    return config.parent


@contextmanager
def _postgres(folder: Path, host: str, port: int, password: str) -> Iterator[None]:
    data, log = folder / "postgres", folder / "postgres.log"
    owner: dict[str, Any] = (
        {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
    )  # It refuses to be root.
    if not (data / "PG_VERSION").exists():
        data.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile("w") as secret:
            print(password, file=secret, flush=True)
            for path in (data, secret.name) if owner else ():
                shutil.chown(path, owner["user"])
            options = ["-U", "pancancer", "-A", "scram-sha-256", "-E", "UTF8", f"--pwfile={secret.name}"]
            made = subprocess.run(
                [_program("initdb"), "-D", data, *options], capture_output=True, text=True, **owner
            )
        if made.returncode:
            raise RunError(f"PostgreSQL could not set up {data}: {made.stderr.strip()}")
        with (data / "pg_hba.conf").open("a") as rules:
            rules.write("host all pancancer all scram-sha-256\n")
    command = [_program("postgres"), "-D", str(data), "-h", host, "-p", str(port), "-k", ""]
    with _process(command, log, ready="ready to accept connections", **owner):
        yield


@contextmanager
def _redis(folder: Path, host: str, port: int, password: str) -> Iterator[None]:
    config = _write_private(
        folder / "redis.conf", f'bind {host}\nport {port}\nrequirepass {password}\nsave ""\n'
    )
    with _process(
        [_program("redis-server"), str(config)], folder / "redis.log", ready="ready to accept connections"
    ):
        yield


@contextmanager
def _process(command: Sequence[str], log: Path, ready: str = "", **options: Any) -> Iterator[None]:
    """A process that has logged `ready`, and that is stopped with its children afterwards."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        deadline = time.monotonic() + START_SECONDS
        while ready not in log.read_text().lower():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RunError(f"{Path(command[0]).name} did not start. See {log}")
            time.sleep(0.1)
        yield
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _program(name: str) -> str:
    """Debian and Ubuntu keep PostgreSQL's programs off the PATH."""
    folders = [
        os.environ.get("PATH", ""),
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)),
    ]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise InputError(f"{name} is not installed. The stack needs PostgreSQL and Redis on the PATH.")


def _write_private(path: Path, text: str) -> Path:
    path.touch(mode=0o600)
    path.write_text(text)
    return path

"""Keep the writers of one study out of each other's way."""

import logging
import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from typing import Literal

from filelock import FileLock, Timeout

from pancancer_assets.lake.layout import LEASES, LOCK
from pancancer_assets.lake.store import Store

log = logging.getLogger(__name__)

Work = Literal["run", "clean"]
RENEW_SECONDS = 20
EXPIRY_SECONDS = 300
RETRY_SECONDS = 3


@contextmanager
def study_lock(store: Store, work: Work = "run") -> Iterator[None]:
    """One writer to a study at a time. The system frees the lock of a process that dies.

    That lock does not reach other machines that use an object store. Their runs cannot harm each other, and
    leases in the store keep runs and `clean` apart.
    """
    store.local.mkdir(parents=True, exist_ok=True)
    lock = FileLock(store.local / LOCK, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.warning("Waiting for another run of %s to finish", store.local.name)
        lock.acquire()
    try:
        with _turn(store, work) if store.remote else nullcontext():
            yield
    finally:
        lock.release()


@contextmanager
def _turn(store: Store, work: Work) -> Iterator[None]:
    """Each side writes its lease before it looks for the other's, so both can never go ahead."""
    rival = "clean" if work == "run" else "run"
    for attempt in count():
        with _lease(store, work) as own:
            ages = _ages(store, own)
            live = [name for name, age in ages.items() if age < EXPIRY_SECONDS]
            for name in ages.keys() - live if work == "run" else ():
                store.remove(name)
            if not any(name.startswith(f"{LEASES}/{rival}-") for name in live):
                yield
                return
        if not attempt:
            log.warning("Waiting for a %s of %s to finish", rival, store.url)
        time.sleep(RETRY_SECONDS * random.uniform(0.5, 1))


@contextmanager
def _lease(store: Store, work: Work) -> Iterator[str]:
    """A file that is written again and again while its process lives."""
    name, finished = f"{LEASES}/{work}-{uuid.uuid4().hex}", threading.Event()

    def renew() -> None:
        while not finished.wait(RENEW_SECONDS):
            with suppress(Exception):  # A lease outlasts many failed renewals.
                store.fs.pipe_file(store.url_of(name), b"")

    store.fs.pipe_file(store.url_of(name), b"")
    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield name
    finally:
        finished.set()
        renewing.join()
        store.remove(name)


def _ages(store: Store, own: str) -> dict[str, float]:
    """Seconds since each lease was renewed, by the store's clock, since the machines' may differ."""
    now, ages = store.fs.modified(store.url_of(own)), {}
    for name in store.sizes(LEASES):
        with suppress(FileNotFoundError):
            ages[name] = (now - store.fs.modified(store.url_of(name))).total_seconds()
    return ages

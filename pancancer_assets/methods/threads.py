"""Use a process's threads, and keep its libraries' own from competing for the same cores."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

from threadpoolctl import ThreadpoolController, threadpool_limits


def side_by_side[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """Each call has one thread, so its result does not depend on how many there are."""
    with (
        warnings.catch_warnings(),  # Libraries that change the filters in threads restore them wrongly.
        threadpool_limits(1, "blas"),
        ThreadPoolExecutor(threads, "", threadpool_limits, (1, "openmp")) as pool,
    ):
        return list(pool.map(function, items))


@contextmanager
def scipy_on_one_thread() -> Iterator[None]:
    """NumPy's and SciPy's wheels each bring an OpenBLAS, whose idle threads spin.

    Code that calls them in turn, as L-BFGS does, is then up to five times slower. NumPy's does the large
    products, so it keeps its threads.
    """
    with _scipys_own().limit(limits=1):
        yield


@cache
def _scipys_own() -> ThreadpoolController:
    import_module("scipy.linalg")
    loaded = ThreadpoolController()
    paths = [library["filepath"] for library in loaded.info()]
    return loaded.select(filepath=[path for path in paths if Path(path).parent.name == "scipy.libs"])

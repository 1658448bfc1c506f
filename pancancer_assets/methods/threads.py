"""Keep two pools of threads from competing for the same cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

from threadpoolctl import ThreadpoolController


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
